"""How a judge behaves, apart from being right: flips, changes of mind, invented quotes, cost and time."""

from collections.abc import Iterable
from operator import attrgetter
from statistics import fmean, median

import numpy as np

from judging.models import Order, Verdict
from judging.verdicts.quotes import is_quote
from labeling.rubrics.definition import PREFERENCE
from reports.calibration.case_table import CaseTable, Shape
from reports.calibration.schema import Correct, Pairwise, Usage
from reports.calibration.scored_cases import ScoredCase
from stats.patterns import Counts, Shared, numbered
from stats.rates import Rate, grouped_rate, rate_among


def flip_rate(shapes: Shared[Shape], groups: Counts) -> Rate:
    return _rate_of(shapes.mapped(lambda shape: shape.result.flipped), groups)


def pairwise(shapes: Shared[Shape], groups: Counts, flip_budget: float | None) -> Pairwise:
    """Over the labelled pairs that have a usable verdict in both orders."""
    flips = flip_rate(shapes, groups)
    right = shapes.tally(lambda shape: [] if shape.result.flipped is None else [_orders_that_agree(shape)])
    return Pairwise(
        pairs=flips.n,
        correct=Correct(
            baseline_first=sum(pairs for orders, pairs in right.items() if Order.BASELINE_FIRST in orders),
            candidate_first=sum(pairs for orders, pairs in right.items() if Order.CANDIDATE_FIRST in orders),
            both=sum(pairs for orders, pairs in right.items() if len(orders) == 2),
        ),
        consistent=flips.n - flips.count,
        flip_rate=flips,
        void=flip_budget is not None and (flips.value or 0) > flip_budget,
    )


def is_unstable(case: ScoredCase | Shape) -> bool | None:
    """None without two usable verdicts."""
    decisions = [accepted for accepted in case.result.repeats if accepted is not None]
    return len(set(decisions)) > 1 if len(decisions) > 1 else None


def instability(cases: CaseTable) -> Rate:
    return _rate_of(cases.shapes.mapped(is_unstable), cases.groups)


def quotes_of(verdicts: Iterable[Verdict]) -> list[bool]:
    """For each quote, whether it is invented."""
    items = [item for verdict in verdicts for item in verdict.evidence.values()]
    return [item["invented"] for item in items if item["places"] or is_quote(item["quote"])]


def invented_quotes(cases: CaseTable) -> Rate:
    """A panel has no quotes of its own."""
    has_own = cases.shapes.where(lambda shape: shape.result.verdicts)
    quoting = ((cases.position_of[one.case_id], one) for one in cases.verdicts if one.evidence)
    return grouped_rate(
        (invented, cases.groups.item(position))
        for position, verdict in quoting
        if has_own[position]
        for invented in quotes_of([verdict])
    )


def failed_checks(cases: CaseTable) -> dict[str, int]:
    """How many cases each deterministic check rejected."""

    def names(shape: Shape) -> list[str]:
        failures = shape.result.verdicts[0].failed_checks if shape.result.is_barred else []
        return sorted({failure["check"] for failure in failures if failure["field"] != "baseline"})

    return dict(cases.shapes.tally(names).most_common())


def usage(verdicts: Iterable[Verdict]) -> Usage | None:
    """For one case, in every order that it was judged in. A cached reply counts as when it was paid for."""
    if not (called := [verdict for verdict in verdicts if verdict.exchange_ids]):
        return None
    cases = numbered([verdict.case_id for verdict in called])

    def totals(name: str) -> list[float]:
        values = np.array(list(map(attrgetter(name), called)), dtype=np.float64)
        # A panel's function has no tokens or cost, beside a model that has.
        known = ~np.isnan(values)
        return list(np.bincount(numbered(cases[known]), weights=values[known]).tolist())

    means = {
        name: fmean(found) if (found := totals(name)) else None
        for name in ("input_tokens", "output_tokens", "cost")
    }
    return Usage(
        cases=int(cases.max()) + 1,
        seconds=median(seconds) if (seconds := totals("seconds")) else None,
        looks_cut=len({verdict.case_id for verdict in called if verdict.looks_cut and not verdict.fault}),
        **means,
    )


def _rate_of(flags: Shared[bool | None], groups: Counts) -> Rate:
    """Of the cases that have one."""
    return rate_among(flags.where(bool), flags.where(lambda flag: flag is not None), groups)


def _orders_that_agree(shape: Shape) -> frozenset[str]:
    result = shape.result
    if result.members:
        # A panel has one outcome for both.
        return frozenset(Order.values if result.accepted == shape.good and not result.flipped else ())
    return frozenset(verdict.order for verdict in result.verdicts if _agrees(shape, verdict))


def _agrees(shape: Shape, verdict: Verdict) -> bool:
    if PREFERENCE in shape.result.answers and shape.label:
        return bool(verdict.answers[PREFERENCE] == shape.label[PREFERENCE])
    return shape.result.accepted_in[verdict.order] == shape.good
