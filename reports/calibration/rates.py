"""The judge's error rates over any selection of cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reports.calibration.schema import Confusion, Deferred, Extremes, UnscoredRange
from reports.calibration.scored_cases import ScoredCase
from stats.panel_rule import Says
from stats.patterns import Counts, Flags, numbered
from stats.rates import Rate, rate_among


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What people and the judge say of each case. One that is neither good nor bad has no label."""

    good: Flags
    bad: Flags
    says: Counts
    groups: Counts

    @classmethod
    def of(cls, cases: Iterable[ScoredCase]) -> "Outcomes":
        cases = list(cases)
        good = np.array([case.good for case in cases], dtype=np.float64)
        accepted = np.array([case.result.accepted for case in cases], dtype=np.float64)
        deferred = np.array([case.result.deferred for case in cases], dtype=np.bool_)
        says = np.select(
            [accepted == 1, accepted == 0, deferred], [Says.ACCEPT, Says.REJECT, Says.DEFER], Says.UNSCORED
        )
        return cls(good == 1, good == 0, says, numbered([case.group for case in cases]))

    def among(self, chosen: Flags | Counts) -> "Outcomes":
        return Outcomes(self.good[chosen], self.bad[chosen], self.says[chosen], self.groups[chosen])

    @cached_property
    def accepted(self) -> Flags:
        return np.equal(self.says, Says.ACCEPT)

    @cached_property
    def rejected(self) -> Flags:
        return np.equal(self.says, Says.REJECT)

    @cached_property
    def is_deferred(self) -> Flags:
        return np.equal(self.says, Says.DEFER)

    @cached_property
    def is_scored(self) -> Flags:
        """It has a label, and the judge has decided it or left it to a person."""
        return (self.good | self.bad) & np.not_equal(self.says, Says.UNSCORED)

    @property
    def confusion(self) -> Confusion:
        return Confusion(
            tp=int((self.good & self.accepted).sum()),
            fp=int((self.bad & self.accepted).sum()),
            tn=int((self.bad & self.rejected).sum()),
            fn=int((self.good & self.rejected).sum()),
        )

    @property
    def deferred(self) -> Deferred:
        return Deferred(
            good=int((self.good & self.is_deferred).sum()), bad=int((self.bad & self.is_deferred).sum())
        )

    @cached_property
    def false_accept_rate(self) -> Rate:
        """Deferred cases stay in the count, here and below: people are taken to be right on them."""
        return rate_among(self.accepted, self.is_scored & self.bad, self.groups)

    @cached_property
    def false_reject_rate(self) -> Rate:
        return rate_among(self.rejected, self.is_scored & self.good, self.groups)

    @cached_property
    def deferred_rate(self) -> Rate:
        return rate_among(self.is_deferred, self.is_scored, self.groups)

    @cached_property
    def unscored_rate(self) -> Rate:
        return rate_among(~self.is_scored, self.good | self.bad, self.groups)

    @property
    def unscored_range(self) -> UnscoredRange:
        def extremes(mistakes: Flags, counted: Flags) -> Extremes:
            best, worst = mistakes, mistakes | ~self.is_scored
            return Extremes(rate_among(best, counted, self.groups), rate_among(worst, counted, self.groups))

        return UnscoredRange(
            false_accept_rate=extremes(self.accepted, self.bad),
            false_reject_rate=extremes(self.rejected, self.good),
        )


def false_accept_rate(cases: Iterable[ScoredCase]) -> Rate:
    return Outcomes.of(cases).false_accept_rate


def false_reject_rate(cases: Iterable[ScoredCase]) -> Rate:
    return Outcomes.of(cases).false_reject_rate
