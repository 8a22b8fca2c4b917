"""The judge's error rates over any selection of cases."""

from collections import Counter
from collections.abc import Iterable, Sequence

from reports.calibration.schema import Confusion, Deferred, Extremes, UnscoredRange
from reports.calibration.scored_cases import ScoredCase
from stats.rates import Rate, grouped_rate


def confusion(cases: Iterable[ScoredCase]) -> Confusion:
    cells = Counter(case.cell for case in cases)
    return Confusion(tp=cells["tp"], fp=cells["fp"], tn=cells["tn"], fn=cells["fn"])


def deferred(cases: Iterable[ScoredCase]) -> Deferred:
    counts = Counter(case.good for case in cases if case.is_deferred)
    return Deferred(good=counts[True], bad=counts[False])


def false_accept_rate(cases: Iterable[ScoredCase]) -> Rate:
    """Deferred cases stay in the count, here and below: people are taken to be right on them."""
    return grouped_rate((case.cell == "fp", case.group) for case in cases if case.is_scored and not case.good)


def false_reject_rate(cases: Iterable[ScoredCase]) -> Rate:
    return grouped_rate((case.cell == "fn", case.group) for case in cases if case.is_scored and case.good)


def deferred_rate(cases: Iterable[ScoredCase]) -> Rate:
    return grouped_rate((case.is_deferred, case.group) for case in cases if case.is_scored)


def unscored_rate(cases: Iterable[ScoredCase]) -> Rate:
    return grouped_rate((not case.is_scored, case.group) for case in cases if case.good is not None)


def unscored_range(cases: Sequence[ScoredCase]) -> UnscoredRange:
    def errors(good: bool, *, unscored_too: bool) -> Rate:
        return grouped_rate(
            (case.is_mistake if case.is_scored else unscored_too, case.group)
            for case in cases
            if case.good == good
        )

    bad, good = (
        Extremes(errors(kind, unscored_too=False), errors(kind, unscored_too=True)) for kind in (False, True)
    )
    return UnscoredRange(false_accept_rate=bad, false_reject_rate=good)
