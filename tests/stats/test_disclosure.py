from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stats.disclosure import Disclosure

CASES = range(12)


def row(members):
    return [case in members for case in CASES]


@given(st.lists(st.sets(st.sampled_from(CASES), min_size=2), max_size=8))
def test_no_sum_or_difference_of_the_totals_shown_is_that_of_a_few_cases(offered):
    disclosure, shown = Disclosure(CASES, fewest=3), [row(CASES)]
    for members in offered:
        if disclosure.allows(members):
            disclosure.add(members)
            shown.append(row(members))

    rank = np.linalg.matrix_rank(np.array(shown, dtype=float))
    for few in (*combinations(CASES, 1), *combinations(CASES, 2)):
        assert np.linalg.matrix_rank(np.array([*shown, row(few)], dtype=float)) > rank


def test_a_set_of_just_enough_cases_is_allowed_and_so_is_the_rest():
    disclosure = Disclosure(range(100), fewest=5)

    assert [disclosure.allows(range(size)) for size in (0, 4, 5, 95, 96)] == [True, False, True, True, False]
