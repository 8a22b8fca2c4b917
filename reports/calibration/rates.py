"""The judge's error rates over any selection of cases."""

from collections import Counter
from collections.abc import Iterable, Sequence

from reports.calibration.schema import Confusion, Extremes, UnscoredRange
from reports.calibration.scored_cases import ScoredCase
from stats.rates import Rate, grouped_rate


def confusion(cases: Iterable[ScoredCase]) -> Confusion:
    cells = Counter(case.cell for case in cases)
    return Confusion(tp=cells["tp"], fp=cells["fp"], tn=cells["tn"], fn=cells["fn"])


def false_accept_rate(cases: Iterable[ScoredCase]) -> Rate:
    return grouped_rate((case.cell == "fp", case.group) for case in cases if case.cell in ("fp", "tn"))


def false_reject_rate(cases: Iterable[ScoredCase]) -> Rate:
    return grouped_rate((case.cell == "fn", case.group) for case in cases if case.cell in ("fn", "tp"))


def unscored_rate(cases: Iterable[ScoredCase]) -> Rate:
    return grouped_rate((case.accepted is None, case.group) for case in cases if case.good is not None)


def unscored_range(cases: Sequence[ScoredCase]) -> UnscoredRange:
    def errors(good: bool, *, unscored_too: bool) -> Rate:
        return grouped_rate(
            (unscored_too if case.accepted is None else case.accepted != good, case.group)
            for case in cases
            if case.good == good
        )

    bad, good = (
        Extremes(errors(kind, unscored_too=False), errors(kind, unscored_too=True)) for kind in (False, True)
    )
    return UnscoredRange(false_accept_rate=bad, false_reject_rate=good)
