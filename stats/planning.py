"""How many cases it takes to show that a rate is within its budget."""

from bisect import bisect_left
from math import ceil, sqrt

from stats.rates import (
    Counts,
    Rate,
    cautious_weight,
    clopper_pearson_upper,
    spread_can_tell,
    typical_group_size,
)

MAX_CASES = 10_000_000


def cases_needed(budget: float, *, errors: int = 0) -> int:
    """The fewest independent cases on which so many errors still pass."""
    sizes = range(errors + 1, MAX_CASES)
    return sizes[
        bisect_left(
            sizes, True, hi=len(sizes) - 1, key=lambda n: clopper_pearson_upper(errors / n, n) <= budget
        )
    ]


def plan(budget: float, *, true_rate: float, design_effect: float = 1.0, power: float = 0.8) -> int | None:
    """The cases that give a judge with this true rate that chance of passing. None when out of reach."""
    from scipy.special import bdtr

    if true_rate >= budget:
        return None

    # The chance peaks at each size that allows one more error, so only those sizes are tried.
    def likely_to_pass(errors: int) -> bool:
        return bool(bdtr(errors, cases_needed(budget, errors=errors), true_rate) >= power)

    errors = bisect_left(range(min(int(budget * MAX_CASES), MAX_CASES - 2)), True, key=likely_to_pass)
    independent = cases_needed(budget, errors=errors)
    # `cases_needed` stops at its limit, whether or not that many are enough.
    if clopper_pearson_upper(errors / independent, independent) > budget:
        return None
    cases = ceil(round(independent * design_effect, 6))
    return cases if cases <= MAX_CASES else None


def error_sharing(measured: Rate, sizes: Counts) -> float:
    """How far groups of these sizes shared their errors, from 0 to 1. It is 1 until they show otherwise."""
    if not (measured.effective_n and 0 < measured.count < measured.n and spread_can_tell(sizes)):
        return 1
    size, weight = typical_group_size(sizes), cautious_weight(sizes)
    independent = measured.count * (1 - measured.count / measured.n)
    spread = measured.n / measured.effective_n * (independent + weight) - weight * size
    return min(1, max(0, (spread / independent - 1) / (size - 1)))


def plan_in_groups(budget: float, *, true_rate: float, sizes: Counts, sharing: float) -> int | None:
    """As `plan`, for groups like these.

    The design effect is the one that a sample of the planned size will show. That of a larger sample would
    be too kind, as it has more errors to outweigh the prior with.
    """
    if (independent := plan(budget, true_rate=true_rate)) is None:
        return None
    effect = size = typical_group_size(sizes)
    variance = independent * true_rate * (1 - true_rate)
    if variance and spread_can_tell(sizes):
        # The root of d = (d·variance·shared + weight·size) / (d·variance + weight).
        weight, shared = cautious_weight(sizes), 1 + sharing * (size - 1)
        half = (shared * variance - weight) / 2
        effect = (half + sqrt(half**2 + variance * weight * size)) / variance
    cases = plan(budget, true_rate=true_rate, design_effect=effect)
    return cases and max(cases, fewest_in_groups(budget, sizes))


def fewest_in_groups(budget: float, sizes: Counts) -> int:
    """With no error, nothing shows that a group's cases are independent."""
    return ceil(round(cases_needed(budget) * typical_group_size(sizes), 6))
