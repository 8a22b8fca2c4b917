from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stats.budgets import Outcome, check_budget, worst_outcome
from stats.rates import Rate, grouped_rate


def rate_of(groups):
    """Each group is (errors, size)."""
    return grouped_rate(
        (case < errors, group) for group, (errors, size) in enumerate(groups) for case in range(size)
    )


def singles(errors, n):
    return rate_of([(1, 1)] * errors + [(0, 1)] * (n - errors))


def part_of(largest):
    return st.integers(1, largest).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


some_groups = st.lists(part_of(10), min_size=1, max_size=40)


@given(part_of(400))
def test_single_cases_give_the_figures_of_statsmodels(counts):
    from statsmodels.stats.proportion import proportion_confint

    rate = singles(*counts)

    assert (rate.count, rate.n) == counts
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(*counts, method="wilson"))
    assert (rate.lower_bound, rate.upper_bound) == pytest.approx(proportion_confint(*counts, 0.1, "beta"))


@pytest.mark.parametrize(
    ("errors", "n", "outcome"),
    [
        (0, 58, "not_enough_evidence"),
        (0, 59, "pass"),
        (1, 92, "not_enough_evidence"),
        (1, 93, "pass"),
        (5, 100, "not_enough_evidence"),
        (6, 100, "fail"),
        (0, 0, "not_enough_evidence"),
    ],
)
def test_a_five_percent_budget(errors, n, outcome):
    assert check_budget(singles(errors, n), 0.05) == outcome


def test_with_no_error_a_group_counts_as_one_case():
    assert [check_budget(rate_of([(0, 10)] * n), 0.05) for n in (58, 59)] == ["not_enough_evidence", "pass"]


def test_the_design_effect_by_hand():
    # p = 0.2 and m = 4. The spread is 3.2² + 4 × 0.8² = 12.8, and np(1 − p) = 3.2.
    assert rate_of([(4, 4)] + [(0, 4)] * 4).effective_n == pytest.approx(20 / (52.8 / 13.2))
    # One error in each group: no spread, and np(1 − p) = 3.75.
    assert rate_of([(1, 4)] * 5).effective_n == pytest.approx(20 / (40 / 13.75))


def test_one_huge_group_sets_the_design_effect():
    assert rate_of([(9, 90)] + [(0, 1)] * 10).effective_n == pytest.approx(100 / 81.1)


def test_errors_spread_evenly_never_count_as_extra_cases_or_beat_no_errors():
    assert rate_of([(1, 2)] * 100).effective_n == 200
    assert rate_of([(1, 100)] * 5).upper_bound >= rate_of([(0, 100)] * 5).upper_bound
    assert rate_of([(0, 100)] * 5).upper_bound == pytest.approx(1 - 0.05 ** (1 / 5))


def test_a_rate_of_no_cases_is_undefined():
    assert grouped_rate([]) == Rate(None, None, None, count=0, n=0, reason="no_cases")


def test_the_worst_outcome_decides():
    assert worst_outcome([]) is None
    assert worst_outcome([Outcome.PASS, Outcome.NOT_ENOUGH_EVIDENCE]) == "not_enough_evidence"
    assert worst_outcome([Outcome.NOT_ENOUGH_EVIDENCE, Outcome.FAIL, Outcome.PASS]) == "fail"


@given(some_groups)
def test_limits_surround_the_rate_and_groups_only_widen_them(groups):
    rate = rate_of(groups)
    ungrouped = singles(rate.count, rate.n)

    assert 0 <= rate.low <= rate.value <= rate.high <= 1
    assert 0 <= rate.lower_bound <= rate.value <= rate.upper_bound <= 1
    assert rate.high >= ungrouped.high - 1e-9
    assert rate.upper_bound >= ungrouped.upper_bound - 1e-9


def with_one_more_error(groups):
    for errors, size in set(groups):
        if errors < size:
            index = groups.index((errors, size))
            yield [*groups[:index], (errors + 1, size), *groups[index + 1 :]]


@st.composite
def large_groups(draw):
    """Some all wrong and others nearly right, where a new error evens out the spread."""
    largest = draw(st.sampled_from([15, 30, 100]))
    sizes = draw(st.lists(st.integers(largest // 2, largest), min_size=2, max_size=15))
    return [(draw(st.sampled_from([0, 0, 1, 2, size])), size) for size in sizes]


@given(some_groups | large_groups())
def test_one_more_error_lowers_neither_figure_that_decides_an_outcome(groups):
    before = rate_of(groups)

    for after in map(rate_of, with_one_more_error(groups)):
        assert after.value > before.value
        assert after.upper_bound >= before.upper_bound - 1e-12


@pytest.mark.parametrize(
    ("size", "others"), [(30, [(0, 30)] * 91), (100, [(0, 10)] * 100), (60, [(0, 1)] * 4000)]
)
def test_errors_scattered_beside_one_bad_group_never_lower_the_bound(size, others):
    scattered = [[(1, others[0][1])] * errors + others[errors:] for errors in range(12)]

    bounds = [rate_of([(size, size), *groups]).upper_bound for groups in scattered]

    assert all(later >= earlier - 1e-12 for earlier, later in pairwise(bounds))


def test_in_large_groups_the_worst_case_has_more_weight():
    # There is no spread, np(1 − p) = 58, and the weight is 10 + 2 × 20.
    assert rate_of([(1, 30)] * 60).effective_n == pytest.approx(1800 / (50 * 30 / (58 + 50)))
