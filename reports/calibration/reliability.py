"""How a judge behaves, apart from being right: flips, changes of mind, invented quotes, cost and time."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median

from judging.models import Order, Verdict
from judging.verdicts.quotes import is_quote
from labeling.rubrics.definition import PREFERENCE
from reports.calibration.schema import Correct, Pairwise, Usage
from reports.calibration.scored_cases import ScoredCase
from stats.rates import Rate, grouped_rate


def flip_rate(cases: Sequence[ScoredCase]) -> Rate:
    return grouped_rate(
        (case.result.flipped, case.group) for case in cases if case.result.flipped is not None
    )


def pairwise(cases: Sequence[ScoredCase], flip_budget: float | None) -> Pairwise:
    """Over the labelled pairs that have a usable verdict in both orders."""
    both = [case for case in cases if case.result.flipped is not None]
    right = [_orders_that_agree(case) for case in both]
    flips = flip_rate(both)
    return Pairwise(
        pairs=len(both),
        correct=Correct(
            baseline_first=sum(Order.BASELINE_FIRST in orders for orders in right),
            candidate_first=sum(Order.CANDIDATE_FIRST in orders for orders in right),
            both=sum(len(orders) == 2 for orders in right),
        ),
        consistent=flips.n - flips.count,
        flip_rate=flips,
        void=flip_budget is not None and (flips.value or 0) > flip_budget,
    )


def is_unstable(case: ScoredCase) -> bool | None:
    """None without two usable verdicts."""
    decisions = [accepted for accepted in case.result.repeats if accepted is not None]
    return len(set(decisions)) > 1 if len(decisions) > 1 else None


def instability(cases: Sequence[ScoredCase]) -> Rate:
    return grouped_rate(
        (unstable, case.group)
        for case in cases
        if case.result.repeats and (unstable := is_unstable(case)) is not None
    )


def quotes_of(case: ScoredCase) -> list[bool]:
    """For each quote, whether it is invented."""
    items = [item for verdict in case.result.verdicts for item in verdict.evidence.values()]
    return [item["invented"] for item in items if item["places"] or is_quote(item["quote"])]


def invented_quotes(cases: Sequence[ScoredCase]) -> Rate:
    quoting = {case.pk: case for case in cases for verdict in case.result.verdicts if verdict.evidence}
    return grouped_rate((invented, case.group) for case in quoting.values() for invented in quotes_of(case))


def failed_checks(cases: Sequence[ScoredCase]) -> dict[str, int]:
    """How many cases each deterministic check rejected."""
    names = (
        {
            failure["check"]
            for failure in case.result.verdicts[0].failed_checks
            if failure["field"] != "baseline"
        }
        for case in cases
        if case.result.is_barred
    )
    return dict(Counter(name for found in names for name in sorted(found)).most_common())


def usage(cases: Sequence[ScoredCase]) -> Usage | None:
    """For one case, in every order that it was judged in. A cached reply counts as when it was paid for."""
    each = ([one for one in case.result.all_verdicts if one.exchange_ids] for case in cases)
    called = list(filter(None, each))

    def totals(name: str) -> list[float]:
        # A panel's function has no tokens or cost, beside a model that has.
        values = (
            [value for one in verdicts if (value := getattr(one, name)) is not None] for verdicts in called
        )
        return [sum(found) for found in values if found]

    if not called:
        return None
    means = {
        name: fmean(found) if (found := totals(name)) else None
        for name in ("input_tokens", "output_tokens", "cost")
    }
    return Usage(
        cases=len(called),
        seconds=median(seconds) if (seconds := totals("seconds")) else None,
        looks_cut=sum(
            any(verdict.looks_cut and not verdict.fault for verdict in verdicts) for verdicts in called
        ),
        **means,
    )


def _orders_that_agree(case: ScoredCase) -> set[str]:
    if case.result.members:
        # A panel has one outcome for both.
        return set(Order.values) if case.accepted == case.good and not case.result.flipped else set()
    return {verdict.order for verdict in case.result.verdicts if _agrees(case, verdict)}


def _agrees(case: ScoredCase, verdict: Verdict) -> bool:
    if PREFERENCE in case.result.answers and case.label:
        return bool(verdict.answers[PREFERENCE] == case.label[PREFERENCE])
    return case.result.accepted_in[verdict.order] == case.good
