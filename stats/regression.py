"""Whether a candidate does worse than its baseline on the same cases."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from stats.budgets import Outcome
from stats.paired import sign_flip
from stats.rates import RISK, Counts, Rate, rate_of_cases, rate_of_groups

MOST_CASES_ADVISED = 100_000


@dataclass(frozen=True)
class Difference:
    """Gains minus losses, as a share of the cases. `low` and `high` are 95%; the bounds one-sided 95%."""

    value: float
    low: float
    high: float
    lower_bound: float
    upper_bound: float
    gains: int
    losses: int
    n: int

    @property
    def ties(self) -> int:
        return self.n - self.gains - self.losses


def paired_difference(changes: Counts, groups: Counts) -> Difference | None:
    """Each case is a gain (1), a tie (0) or a loss (-1), and its group is as `numbered` gives it.

    None without cases. The limits of the two rates are combined as by Donner and Zou (2012), so they allow
    for groups, and with no change at all they are still as wide as the number of cases demands.
    """
    return _difference_of(rate_of_cases(changes == 1, groups), rate_of_cases(changes == -1, groups))


def _difference_of(gains: Rate, losses: Rate) -> Difference | None:
    if (gain := gains.value) is None or (loss := losses.value) is None:
        return None
    # A case that is a gain is no loss, so the two rates move apart together.
    opposition = sqrt(gain * loss / ((1 - gain) * (1 - loss))) if gain and loss else 0

    def reach(gain_limit: float | None, loss_limit: float | None) -> float:
        first, second = abs((gain_limit or 0) - gain), abs((loss_limit or 0) - loss)
        return sqrt(first**2 + second**2 + 2 * opposition * first * second)

    value = (gains.count - losses.count) / gains.n
    return Difference(
        value=value,
        low=max(value - reach(gains.low, losses.high), -1.0),
        high=min(value + reach(gains.high, losses.low), 1.0),
        lower_bound=max(value - reach(gains.lower_bound, losses.upper_bound), -1.0),
        upper_bound=min(value + reach(gains.upper_bound, losses.lower_bound), 1.0),
        gains=gains.count,
        losses=losses.count,
        n=gains.n,
    )


def check_regression(difference: Difference | None, margin: float) -> Outcome:
    if difference and difference.lower_bound > -margin:
        return Outcome.PASS
    return Outcome.FAIL if difference and difference.upper_bound < -margin else Outcome.NOT_ENOUGH_EVIDENCE


def cases_to_pass(difference: Difference, margin: float) -> int | None:
    """About how many independent cases would pass at these rates. None if no likely number would."""

    def rate(count: int, n: int) -> Rate:
        hits = np.arange(n) < round(count * n / difference.n)
        return rate_of_groups(hits=hits.astype(np.int64), sizes=np.ones(n, dtype=np.int64))

    n = difference.n
    while difference.value > -margin and n <= MOST_CASES_ADVISED:
        expected = _difference_of(rate(difference.gains, n), rate(difference.losses, n))
        if check_regression(expected, margin) == Outcome.PASS:
            return n
        n += n // 20 + 1
    return None


@dataclass(frozen=True)
class LossTest:
    """`p_value` is one-sided. `groups` is how many of them had anything to lose."""

    p_value: float
    groups: int

    @property
    def shows_loss(self) -> bool:
        return self.p_value <= RISK

    @property
    def could_show_loss(self) -> bool:
        """Whether it would if all of those groups lost."""
        return bool(0.5**self.groups <= RISK)


def loss_test(cases: Sequence[tuple[int, Hashable]], at_stake: Collection[Hashable]) -> LossTest:
    """The sign-flip test of the same changes. `at_stake` are the groups in which a case could have lost."""
    p_value = None
    if any(change < 0 for change, _group in cases):
        p_value = sign_flip((-change, group) for change, group in cases).p_gain
    return LossTest(1.0 if p_value is None else p_value, len(at_stake))
