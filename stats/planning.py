"""How many cases it takes to show that a rate is within its budget."""

from bisect import bisect_left
from math import ceil

from stats.rates import clopper_pearson_upper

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
