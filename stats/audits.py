"""The true pass rate, from people's labels on a random sample of each of the judge's verdicts."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot

from stats.rates import RISK, Rate, clopper_pearson_upper
from stats.scales import Estimate
from stats.undefined import Undefined

FEWEST_OF_A_VERDICT = 5


@dataclass(frozen=True)
class Stratum:
    """The cases with one verdict: how many there are, how many people labelled, and how many they accept."""

    size: int
    audited: int
    good: float

    def limits(self, risk: float = RISK / 2) -> tuple[float, float]:
        """On its share of good answers. Clopper-Pearson, narrowed for the part that was audited."""
        if not self.audited:
            return 0.0, 1.0
        share = self.good / self.audited
        if self.audited == self.size:
            return share, share
        n = self.effective_n
        return 1 - clopper_pearson_upper(1 - share, n, risk), clopper_pearson_upper(share, n, risk)

    def with_bad(self, count: int) -> "Stratum":
        return replace(self, audited=self.audited + count)

    @property
    def effective_n(self) -> float:
        return self.audited * (self.size - 1) / (self.size - self.audited)


def allocate(sizes: Sequence[int], total: int) -> list[int]:
    """In proportion, but at least five of each verdict, so the sum may be a little over."""
    if not (total and sum(sizes)):
        return [0] * len(sizes)
    return [min(size, max(FEWEST_OF_A_VERDICT, round(total * size / sum(sizes)))) for size in sizes]


def true_pass_rate(strata: Sequence[Stratum]) -> Estimate:
    """With a 95% interval. Undefined while a verdict has no audited case."""
    present = [stratum for stratum in strata if stratum.size]
    if not present or not all(stratum.audited for stratum in present):
        return Estimate(None, None, None, Undefined.NO_CASES)
    total = sum(stratum.size for stratum in present)
    value = sum(one.size * one.good / one.audited for one in present) / total
    below, above = (
        hypot(*(one.size / total * (one.limits()[end] - one.good / one.audited) for one in present))
        for end in (0, 1)
    )
    return Estimate(value, max(value - below, 0.0), min(value + above, 1.0))


def escape_rate(accepted: Stratum) -> Rate:
    """The share of bad answers among those that the judge accepted."""
    if not accepted.audited:
        return Rate(None, None, None, count=0, n=0, reason=Undefined.NO_CASES)
    bad = Stratum(accepted.size, accepted.audited, accepted.audited - accepted.good)
    lower_bound, upper_bound = bad.limits(RISK)
    return Rate(
        bad.good / bad.audited,
        *bad.limits(),
        count=int(bad.good),
        n=bad.audited,
        lower_bound=lower_bound,
        upper_bound=upper_bound,
    )


def cautious_pass_rate(counted: Sequence[Stratum], at_worst: Sequence[Stratum]) -> Estimate:
    """Its interval reaches down to that of `at_worst`, in which every case that was left out is bad."""
    found, worst = true_pass_rate(counted), true_pass_rate(at_worst)
    if found.low is None or worst.low is None:
        return found
    return replace(found, low=min(found.low, worst.low))


def cautious_escape_rate(counted: Stratum, at_worst: Stratum) -> Rate:
    """Likewise, upwards."""
    found, worst = escape_rate(counted), escape_rate(at_worst)
    if not found.n:
        return found
    return replace(
        found,
        high=max(found.high or 0, worst.high or 0),
        upper_bound=max(found.upper_bound or 0, worst.upper_bound or 0),
    )


def least_error_rates(accepted: Stratum, rejected: Stratum, *, deferred: int = 0) -> tuple[float, float]:
    """The lowest false accept rate, and false reject rate, that the judge may have on answers like these.

    The audit is a sample of the batch, and the batch one of all such answers. It allows for both, and for
    the `deferred` answers all being of the kind that lowers the rate.
    """

    def share(wrong: float, right: float) -> float:
        if not wrong:
            return 0.0
        return 1 - clopper_pearson_upper(right / (wrong + right), wrong + right, RISK / 2)

    accepted_good, rejected_good = accepted.limits()[1], rejected.limits()[0]
    return (
        share(accepted.size * (1 - accepted_good), rejected.size * (1 - rejected_good) + deferred),
        share(rejected.size * rejected_good, accepted.size * accepted_good + deferred),
    )


def size_for(precision: float, strata: Sequence[Stratum]) -> int:
    """The audit whose interval would reach no further than this from its estimate, at these strata's rates.

    Each rate is drawn towards a half, since a small audit with no error says little of a larger one.
    """
    sizes = [stratum.size for stratum in strata]
    shares = [(stratum.good + 0.5) / (stratum.audited + 1) for stratum in strata]

    def is_enough(total: int) -> bool:
        drawn = zip(sizes, allocate(sizes, total), shares, strict=True)
        found = true_pass_rate([Stratum(size, n, share * n) for size, n, share in drawn])
        if found.value is None or found.low is None or found.high is None:
            return False
        return max(found.value - found.low, found.high - found.value) <= precision

    return sum(allocate(sizes, bisect_left(range(sum(sizes)), True, key=is_enough)))
