"""Rates from cases that were drawn with unequal chances, and an alarm that may be looked at every day."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, erfc, floor, hypot, log, sqrt
from random import Random
from typing import TypeVar

import numpy as np

from stats.rates import RISK, Rate, clopper_pearson_upper
from stats.scales import Estimate
from stats.undefined import Undefined

T = TypeVar("T")

# The escape rates that the alarm bets on, as multiples of the limit.
RISES = (1.5, 2, 3, 5)
# Half of the stake goes on a rise that begins within so many audits.
HORIZON = 1000


def draw_from_groups(groups: Sequence[Sequence[T]], wanted: float, dice: Random) -> list[tuple[T, float]]:
    """So many on average, each with its chance. Cases of one group share errors, so at most one of each."""
    wanted = min(wanted, len(groups))
    chosen = dice.sample(groups, floor(wanted + dice.random()))
    return [(dice.choice(group), wanted / len(groups) / len(group)) for group in chosen]


def alarm_point(is_bad: Sequence[bool], limit: float) -> int | None:
    """After how many of these audits the alarm sounds. They are in the order in which they were drawn.

    Each audit opens a bet that the rate has risen there. While it is within the limit the bets are fair, so
    by Ville's inequality their sum ever reaches 1/RISK with a chance of at most RISK.
    """
    bad, place = np.array(is_bad, dtype=np.bool_), np.arange(len(is_bad), dtype=np.float64)
    stakes = np.log(HORIZON / ((place + HORIZON) * (place + HORIZON + 1)))
    wealths = []
    for risen in (rise * limit for rise in RISES if rise * limit < 1):
        gains = np.where(bad, log(risen / limit), log((1 - risen) / (1 - limit)))
        so_far = np.cumsum(gains)
        # W = (W + stake) × gain, for all the audits at once. In logarithms, it cannot overflow.
        wealths.append(so_far + np.logaddexp.accumulate(stakes - (so_far - gains)))
    mean = np.logaddexp.reduce(wealths, axis=0) - log(len(wealths))
    sounding = np.flatnonzero(mean >= -log(RISK))
    return int(sounding[0]) + 1 if len(sounding) else None


def rise_point(is_bad: Sequence[bool], limit: float) -> int:
    """After how many of these audits the rate most likely rose past the limit."""
    so_far = np.cumsum([0, *(bad - RISES[0] * limit for bad in is_bad)])
    return int(np.argmin(so_far[:-1]))


def fewest_to_clear(limit: float) -> int:
    """The audits that show a rate to be within the limit, if none of them is bad."""
    return ceil(log(RISK) / log(1 - limit))


@dataclass(frozen=True)
class Tally:
    """Of cases that each stand for some of the traffic. `count` and `counted` are of those with a flag."""

    n: int = 0
    count: int = 0
    weight: float = 0
    counted: float = 0
    squares: float = 0

    @classmethod
    def of(cls, cases: Iterable[tuple[bool, float]]) -> "Tally":
        """From each case's flag and weight."""
        return sum((cls(1, flag, weight, flag * weight, weight**2) for flag, weight in cases), cls())

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.n + other.n,
            self.count + other.count,
            self.weight + other.weight,
            self.counted + other.counted,
            self.squares + other.squares,
        )

    @property
    def share(self) -> float:
        # Sums that were made in another order can differ in their last digit.
        return 1.0 if self.count == self.n else self.counted / self.weight

    @property
    def effective_n(self) -> float:
        """Kish (1965). Unequal weights make a sample worth less."""
        return self.weight**2 / self.squares

    def rate(self) -> Rate:
        """Clopper-Pearson on the effective size, after Korn and Graubard (1998)."""
        if not self.n:
            return Rate(None, None, None, count=0, n=0, reason=Undefined.NO_CASES)
        share, size = self.share, self.effective_n
        return Rate(
            share,
            low=1 - clopper_pearson_upper(1 - share, size, RISK / 2),
            high=clopper_pearson_upper(share, size, RISK / 2),
            count=self.count,
            n=self.n,
            effective_n=size,
            lower_bound=1 - clopper_pearson_upper(1 - share, size),
            upper_bound=clopper_pearson_upper(share, size),
        )


def true_rate(*, passed: Rate, good_if_passed: Rate, good_otherwise: Rate) -> Estimate:
    """The share of good answers in the traffic. Its interval allows for the error in all three rates.

    Until one of the answers that did not pass is audited, they count as bad, and could all be good.
    """
    if passed.value is None or (passed.value and not good_if_passed.n):
        return Estimate(None, None, None, Undefined.NO_CASES)
    share, less, more = _with_margins(passed)
    first, first_below, first_above = _with_margins(good_if_passed)
    second, second_below, second_above = _with_margins(good_otherwise)
    if first < second:
        less, more = more, less
    value, gap = share * first + (1 - share) * second, abs(first - second)
    below = hypot(share * first_below, (1 - share) * second_below, gap * less)
    above = hypot(share * first_above, (1 - share) * second_above, gap * more)
    return Estimate(value, max(value - below, 0.0), min(value + above, 1.0))


def have_moved(pairs: Sequence[tuple[Tally, Tally]]) -> list[bool]:
    """Whether each share differs from before by more than chance, allowing for how many are compared."""
    return [_chance_of_change(before, now) * len(pairs) < RISK for before, now in pairs]


def _with_margins(rate: Rate) -> tuple[float, float, float]:
    """Its value, and how far its interval reaches below and above."""
    if rate.value is None or rate.low is None or rate.high is None:
        return 0.0, 0.0, 1.0
    return rate.value, rate.value - rate.low, rate.high - rate.value


def _chance_of_change(before: Tally, now: Tally) -> float:
    """The two-sided test of two proportions, with Yates's correction."""
    if not (before.n and now.n):
        return 1.0
    first, second = before.effective_n, now.effective_n
    pooled = (before.share * first + now.share * second) / (first + second)
    gap = abs(before.share - now.share) - (1 / first + 1 / second) / 2
    if gap <= 0:
        return 1.0
    return erfc(gap / sqrt(2 * pooled * (1 - pooled) * (1 / first + 1 / second)))
