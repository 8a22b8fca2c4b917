from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from stats.audits import Stratum, allocate, escape_rate, least_error_rates, size_for, true_pass_rate
from stats.rates import wilson_interval

TRIALS = 2000
estimate = cache(true_pass_rate)


def audited(draw, good, accepted, size):
    classes = [good[accepted], good[~accepted]]
    drawn = allocate([len(one) for one in classes], size)
    return tuple(
        Stratum(len(one), n, int(draw.hypergeometric(one.sum(), len(one) - one.sum(), n)))
        for one, n in zip(classes, drawn, strict=True)
    )


def coverage(true_rate, size):
    """Of the corrected interval and the raw one: 1,000 answers, and a judge that passes 20% of bad ones."""
    draw, hits = np.random.default_rng(7), np.zeros(2)
    good = np.arange(1000) < 1000 * true_rate
    for _trial in range(TRIALS):
        accepted = draw.random(1000) < np.where(good, 0.9, 0.2)
        found, raw = estimate(audited(draw, good, accepted, size)), wilson_interval(accepted.mean(), 1000)
        hits += [found.low <= true_rate <= found.high, raw[0] <= true_rate <= raw[1]]
    return hits / TRIALS


@pytest.mark.parametrize("size", [50, 200])
@pytest.mark.parametrize("true_rate", [0.6, 0.95])
def test_the_corrected_interval_covers_the_true_rate_where_the_raw_figure_does_not(true_rate, size):
    corrected, raw = coverage(true_rate, size)

    assert corrected >= 0.93
    assert raw < (0.5 if true_rate == 0.95 else 0.93)


def test_one_stratum_is_the_exact_interval_and_a_whole_audit_has_no_width():
    exact = binomtest(45, 50).proportion_ci()
    found = true_pass_rate([Stratum(10**9, 50, 45), Stratum(0, 0, 0)])

    assert (found.value, found.low, found.high) == pytest.approx((0.9, exact.low, exact.high))
    whole = true_pass_rate([Stratum(8, 8, 6), Stratum(2, 2, 1)])
    assert whole.low == whole.value == whole.high == 0.7


def test_each_verdict_counts_by_its_share_of_the_cases_not_of_the_audit():
    assert allocate([980, 20], 50) == [49, 5]
    assert true_pass_rate([Stratum(980, 49, 49), Stratum(20, 5, 0)]).value == 0.98
    assert true_pass_rate([Stratum(980, 49, 49), Stratum(20, 0, 0)]).reason == "no_cases"


@given(st.lists(st.integers(0, 300), min_size=2, max_size=2), st.integers(1, 700))
def test_an_audit_has_five_of_each_verdict_and_no_more_than_there_are(sizes, total):
    for size, drawn in zip(sizes, allocate(sizes, total), strict=True):
        assert min(size, 5) <= drawn <= size
        assert drawn == size or total < sum(sizes)


def test_the_escape_rate_is_of_the_accepted():
    rate = escape_rate(Stratum(10**9, 59, 59))

    assert (rate.count, rate.n, rate.value, rate.upper_bound < 0.05) == (0, 59, 0, True)
    assert escape_rate(Stratum(10**9, 58, 58)).upper_bound > 0.05
    assert escape_rate(Stratum(0, 0, 0)).value is None


def test_a_whole_audit_gives_the_exact_lower_limits_and_a_clean_one_proves_no_error():
    limits = [binomtest(wrong, total).proportion_ci().low for wrong, total in ((10, 25), (5, 75))]

    assert least_error_rates(Stratum(80, 80, 70), Stratum(20, 20, 5)) == pytest.approx(limits)
    assert least_error_rates(Stratum(800, 40, 40), Stratum(200, 10, 0)) == (0, 0)


def test_the_size_for_a_precision_reaches_it():
    strata = [Stratum(8000, 400, 380), Stratum(2000, 100, 20)]
    sizes = [size_for(precision, strata) for precision in (0.1, 0.05, 0.02)]

    assert sizes == sorted(set(sizes))
    accepted, rejected = allocate([8000, 2000], sizes[1])
    found = true_pass_rate(
        [Stratum(8000, accepted, accepted * 0.95), Stratum(2000, rejected, rejected * 0.2)]
    )
    assert 0.047 < found.value - found.low <= 0.05
    assert size_for(0, [Stratum(30, 5, 5), Stratum(3, 0, 0)]) == 33
