"""How many cases it takes to show that a rate is within its budget."""

from bisect import bisect_left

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
