"""Shares of cases, with intervals that allow for cases that come in groups."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from stats.patterns import Counts as Counts
from stats.patterns import Flags
from stats.patterns import numbered as numbered
from stats.undefined import Undefined

Floats = NDArray[np.float64]

Z_95 = NormalDist().inv_cdf(0.975)
RISK = 0.05

# With few errors the data cannot show how strongly groups share them, so the design effect starts
# from the worst case and gives it this much weight.
PRIOR_WEIGHT = 10


@dataclass(frozen=True)
class Rate:
    """`low` and `high` are the two-sided 95% interval; the bounds are one-sided 95%, for budgets."""

    value: float | None
    low: float | None
    high: float | None
    count: int
    n: int
    effective_n: float | None = None
    lower_bound: float | None = None
    upper_bound: float | None = None
    reason: Undefined | None = None


def grouped_rate(cases: Iterable[tuple[bool, Hashable]]) -> Rate:
    """The share of true flags among (flag, group) pairs."""
    flags, groups = [], []
    for flag, group in cases:
        flags.append(flag)
        groups.append(group)
    return rate_of_cases(np.array(flags, dtype=np.bool_), numbered(groups))


def rate_of_cases(flags: Flags, groups: Counts) -> Rate:
    """The same, from each case's flag and its group as `numbered` gives it."""
    sizes = np.bincount(groups)
    return rate_of_groups(hits=np.bincount(groups[flags], minlength=len(sizes)), sizes=sizes)


def rate_among(flags: Flags, counted: Flags, groups: Counts) -> Rate:
    """The same, of those cases that are counted."""
    return rate_of_cases(flags[counted], numbered(groups[counted]))


def rate_of_tallies(*, hits: Counts, sizes: Counts, groups: Counts) -> Rate:
    """The same, where each case gives so many flags, of which so many are true."""
    counted = sizes > 0
    numbers = numbered(groups[counted])
    hits, sizes = (np.bincount(numbers, weights=each[counted]).astype(np.int64) for each in (hits, sizes))
    return rate_of_groups(hits=hits, sizes=sizes)


def rate_of_groups(*, hits: Counts, sizes: Counts) -> Rate:
    """The same, from each group's true flags and cases."""
    n, count = int(sizes.sum()), int(hits.sum())
    if n == 0:
        return Rate(value=None, low=None, high=None, count=0, n=0, reason=Undefined.NO_CASES)

    share = count / n
    typical_size = typical_group_size(sizes)
    effective_n = effective_cases(hits=hits, sizes=sizes)
    upper_bound = clopper_pearson_upper(share, effective_n)
    if spread_can_tell(sizes):
        upper_bound = _monotone_bound(upper_bound, hits, sizes, typical_size)

    low, high = wilson_interval(share, effective_n)
    no_error_bound = 1 - RISK ** (typical_size / n)
    return Rate(
        value=share,
        low=low,
        high=high,
        count=count,
        n=n,
        effective_n=effective_n,
        lower_bound=1 - clopper_pearson_upper(1 - share, effective_n),
        upper_bound=max(upper_bound, no_error_bound),
    )


def effective_cases(*, hits: Counts, sizes: Counts) -> float:
    """How many independent cases these groups are worth."""
    n, typical_size = int(sizes.sum()), typical_group_size(sizes)
    if not spread_can_tell(sizes):
        return n / typical_size
    share = int(hits.sum()) / n
    spread = np.square(hits - share * sizes).sum()
    return float(_effective_n(np.array(share), spread, sizes, typical_size))


def typical_group_size(sizes: Counts) -> float:
    """The mean, over cases, of their group's size."""
    return int(sizes @ sizes) / int(sizes.sum())


def spread_can_tell(sizes: Counts) -> bool:
    """Single cases share nothing. Where a few large groups hold most cases, their spread is poorly known."""
    return 1 < typical_group_size(sizes) <= 2 * int(sizes.sum()) / len(sizes)


def cautious_weight(sizes: Counts) -> int:
    """A sample that missed every bad group can still hold many scattered errors.

    The larger the groups, the more of those it takes to show independence. The 2 was tuned by simulation.
    """
    return PRIOR_WEIGHT + 2 * max(0, int(sizes.max()) - PRIOR_WEIGHT)


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    """Wilson (1927), 95%."""
    pull = Z_95**2 / n
    centre = (share + pull / 2) / (1 + pull)
    half = Z_95 * sqrt(share * (1 - share) / n + pull / (4 * n)) / (1 + pull)
    return (0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half)


def clopper_pearson_upper(share: float, n: float, risk: float = RISK) -> float:
    """The one-sided exact bound, extended to a fractional number of cases."""
    # scipy takes a noticeable time to load, and most commands and pages compute no bound.
    from scipy.special import betaincinv

    if share == 1:
        return 1.0
    return float(betaincinv(share * n + 1, (1 - share) * n, 1 - risk))


def _effective_n(share: Floats, spread: Floats, sizes: Counts, typical_size: float) -> Floats:
    n = int(sizes.sum())
    independent = n * share * (1 - share)
    usual, cautious = (
        (spread + weight * typical_size) / (independent + weight)
        for weight in (PRIOR_WEIGHT, cautious_weight(sizes))
    )
    effective_n: Floats = n / np.maximum(1.0, np.maximum(usual, cautious))
    return effective_n


def _monotone_bound(bound: float, hits: Counts, sizes: Counts, typical_size: float) -> float:
    """The bound, raised to at least what it would be had some of the errors not happened.

    In large groups a new error can even out the spread, and lower the design effect by more than it
    raises the rate. Without this, a judge could pass a budget by making one more error.
    """
    from scipy.special import betaincinv

    n, count = int(sizes.sum()), int(hits.sum())
    # The design effect never exceeds the largest size. A count whose bound is lower even then cannot
    # matter, so only the last few counts are tried.
    fewest_cases = n / int(sizes.max())
    first = bisect_left(range(count), bound, key=lambda k: clopper_pearson_upper(k / n, fewest_cases))
    if first == count:
        return bound
    kept = np.arange(first, count)
    shares = kept / n
    effective_n = _effective_n(shares, _widest_spreads(kept, hits, sizes), sizes, typical_size)
    bounds = betaincinv(shares * effective_n + 1, (1 - shares) * effective_n, 1 - RISK)
    return float(bounds.max(initial=bound))


def _widest_spreads(kept: Counts, hits: Counts, sizes: Counts) -> Floats:
    """For each count in `kept`, a ceiling on Σ(y − p·m)² when a group keeps y of its x hits.

    The true maximum is a knapsack problem. With y² raised to x·y, each kept hit adds x − 2p·m, so the best
    are simply taken first. The ceiling can only rise with a new hit, so the bound can only rise too.
    """
    # Groups with the same hits and size are alike, and there are few such kinds however many groups.
    base = int(sizes.max()) + 1
    kinds, groups = np.unique((hits * base + sizes)[hits > 0], return_counts=True)
    kind_hits, kind_sizes = np.divmod(kinds, base)
    shares = kept / sizes.sum()
    gains = kind_hits - 2 * np.outer(shares, kind_sizes)
    order = np.argsort(-gains, axis=1)
    offered = (kind_hits * groups)[order]
    taken = np.clip(kept[:, None] - (offered.cumsum(axis=1) - offered), 0, offered)
    added = (taken * np.take_along_axis(gains, order, axis=1)).sum(axis=1)
    spreads: Floats = shares**2 * int(sizes @ sizes) + added
    return spreads
