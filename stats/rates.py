"""Shares of cases, with intervals that allow for cases that come in groups."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

from stats.undefined import Undefined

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
    sizes: Counter[Hashable] = Counter()
    hits: Counter[Hashable] = Counter()
    for flag, group in cases:
        sizes[group] += 1
        hits[group] += flag
    n, count = sizes.total(), hits.total()
    if n == 0:
        return Rate(value=None, low=None, high=None, count=0, n=0, reason=Undefined.NO_CASES)

    share = count / n
    typical_size = sum(size * size for size in sizes.values()) / n
    if typical_size > 2 * n / len(sizes):
        # A few large groups hold most cases, and their spread is too poorly known to trust.
        design_effect = typical_size
    else:
        spread = sum((hits[group] - share * size) ** 2 for group, size in sizes.items())
        independent = n * share * (1 - share)
        design_effect = max(1.0, (spread + PRIOR_WEIGHT * typical_size) / (independent + PRIOR_WEIGHT))

    effective_n = n / design_effect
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
        upper_bound=max(clopper_pearson_upper(share, effective_n), no_error_bound),
    )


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
