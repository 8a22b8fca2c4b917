import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from stats.agreement import Coefficient, Kappa, cohen_kappa, kappa_of_table
from tests.stats.coefficients import gwet_ac1, krippendorff_alpha


def pairs_of(table):
    return [pair for pair, count in np.ndenumerate(table) for _ in range(count)]


def tables(least):
    return st.lists(st.integers(least, 20), min_size=9, max_size=9).map(
        lambda cells: np.reshape(cells, (3, 3))
    )


any_weights = st.sampled_from([None, "linear", "quadratic"])


@given(tables(least=2), any_weights)
def test_kappa_and_its_interval_are_those_of_statsmodels(table, weights):
    from statsmodels.stats.inter_rater import cohens_kappa

    expected = cohens_kappa(table, wt=weights)

    kappa = cohen_kappa(pairs_of(table), classes=3, weights=weights)

    assert (kappa.value, kappa.low, kappa.high) == pytest.approx(
        (expected.kappa, max(expected.kappa_low, -1), min(expected.kappa_upp, 1)), abs=1e-9
    )


@given(tables(least=0), any_weights)
@example(np.diag([0, 4, 0]), None)
def test_a_table_gives_the_same_kappa_as_its_pairs(table, weights):
    assert kappa_of_table(table, weights) == pytest.approx(
        cohen_kappa(pairs_of(table), classes=3, weights=weights).value
    )


@given(tables(least=0), any_weights, st.integers(1, 10))
def test_kappa_has_a_width_whoever_is_named_first(table, weights, group_size):
    pairs = pairs_of(table)
    options = {"classes": 3, "weights": weights, "groups": [n // group_size for n in range(len(pairs))]}
    kappa = cohen_kappa(pairs, **options)
    assume(kappa.value is not None)

    swapped = cohen_kappa([(b, a) for a, b in pairs], **options)

    assert -1 <= kappa.low < kappa.high <= 1
    assert kappa.low - 1e-9 <= kappa.value <= kappa.high + 1e-9
    assert (swapped.value, swapped.low, swapped.high) == pytest.approx((kappa.value, kappa.low, kappa.high))


def test_copies_within_a_group_do_not_narrow_kappa():
    pairs = pairs_of([[30, 8], [6, 25]])

    once = cohen_kappa(pairs, classes=2)
    copied = cohen_kappa(pairs * 10, classes=2, groups=list(range(len(pairs))) * 10)

    assert (copied.value, copied.low, copied.high) == pytest.approx((once.value, once.low, once.high))


def test_perfect_agreement_on_few_cases_is_not_certainty():
    kappa = cohen_kappa(pairs_of([[5, 0], [0, 5]]), classes=2)

    # Wilson's lower limit for 10 of 10 is 0.7225, and chance agreement is 0.5.
    assert (kappa.value, kappa.low, kappa.high) == pytest.approx((1, 0.445, 1), abs=1e-3)


def test_a_judge_that_accepts_everything_has_a_kappa_of_zero():
    kappa = cohen_kappa(pairs_of([[0, 10], [0, 90]]), classes=2)

    assert kappa.low < kappa.value == pytest.approx(0)
    assert kappa.high > 0


def test_undefined_figures_give_a_reason_and_no_number():
    assert cohen_kappa([], classes=2) == Kappa(None, None, None, 0, "no_cases")
    assert cohen_kappa([(1, 1)] * 3, classes=2) == Kappa(None, None, None, 3, "one_class")
    assert gwet_ac1([], classes=2) == Coefficient(None, 0, "no_cases")
    assert krippendorff_alpha([[0], [1], []], classes=2) == Coefficient(None, 0, "no_cases")
    assert krippendorff_alpha([[1, 1], [0]], classes=2) == Coefficient(None, 1, "one_class")


@pytest.mark.parametrize("ordered", [False, True])
def test_levels_that_nobody_chose_do_not_change_alpha(ordered):
    cases = [[0, 0], [0, 1], [1, 1, 1], [1, 1]]

    assert krippendorff_alpha(cases, classes=5, ordered=ordered).value == pytest.approx(5 / 9)
