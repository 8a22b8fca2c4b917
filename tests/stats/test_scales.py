from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from stats.rates import Z_95
from stats.scales import Estimate, mean_difference, rank_correlation
from tests.stats.test_agreement import pairs_of

some_cases = st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5), st.integers(0, 9)), min_size=1)
TABLE = np.array([[9, 4, 1], [2, 8, 6], [1, 3, 20]])


def single_cases(table):
    return [(label, judged, case) for case, (label, judged) in enumerate(pairs_of(table))]


def test_a_lenient_judge_has_a_positive_difference():
    assert mean_difference([(1, 3, "a"), (2, 2, "b"), (4, 3, "c"), (1, 2, "d")]).value == 0.5


@given(some_cases)
def test_the_difference_lies_in_an_interval_with_a_width(cases):
    difference = mean_difference(cases)

    assert difference.low <= difference.value <= difference.high
    assert difference.low < difference.high


@given(some_cases)
def test_the_correlation_is_that_of_scipy(cases):
    from scipy.stats import spearmanr

    labels, judged, _ = zip(*cases, strict=True)
    assume(len(set(labels)) > 1 and len(set(judged)) > 1)

    correlation = rank_correlation(cases)

    assert correlation.value == pytest.approx(spearmanr(labels, judged).statistic, abs=1e-12)
    assert -1 <= correlation.low < correlation.high <= 1
    assert correlation.low - 1e-12 <= correlation.value <= correlation.high + 1e-12


@pytest.mark.parametrize("figure", [mean_difference, rank_correlation])
def test_on_many_cases_the_width_is_that_of_the_jackknife(figure):
    table = TABLE * 40
    without_one = [figure(single_cases(table - cell.reshape(3, 3))).value for cell in np.eye(9, dtype=int)]
    error = np.sqrt(np.cov(without_one, fweights=table.ravel(), ddof=0) * (table.sum() - 1))

    estimate = figure(single_cases(table))

    assert estimate.high - estimate.low == pytest.approx(2 * Z_95 * error, rel=0.01)


@pytest.mark.parametrize("figure", [mean_difference, rank_correlation])
def test_copies_within_a_group_do_not_narrow_the_interval(figure):
    cases = single_cases(TABLE)

    assert astuple(figure(cases * 10))[:3] == pytest.approx(astuple(figure(cases))[:3])


def test_undefined_figures_give_a_reason_and_no_number():
    assert mean_difference([]) == rank_correlation([]) == Estimate(None, None, None, "no_cases")
    assert rank_correlation([(1, 2, "a"), (3, 2, "b")]) == Estimate(None, None, None, "one_class")
    assert rank_correlation([(2, 1, "a"), (2, 3, "b")]) == Estimate(None, None, None, "one_class")
    assert mean_difference([(2, 2, "a"), (2, 2, "b")]).value == 0
