"""Seeded and quick. docs/reference/statistics.md has the figures from more trials."""

import pytest

from stats.planning import cases_needed
from tests.stats.simulation import (
    Sample,
    auc_coverage,
    kappa_coverage,
    rate_coverage,
    scale_coverage,
    wrong_passes,
)
from tests.stats.test_rates import singles


@pytest.mark.parametrize("error_rate", [0.05, 0.3])
@pytest.mark.parametrize(
    "sample", [Sample(20), Sample(100), Sample(100, 10, 1), Sample(300, 10, 1), Sample(300, 10, 0.5)], ids=str
)
class TestIntervalsHold:
    def test_the_true_rate(self, sample, error_rate):
        interval, bound = rate_coverage(sample, error_rate, trials=2000)

        assert interval >= 0.9
        assert bound >= 0.93

    @pytest.mark.parametrize("good_share", [0.5, 0.85])
    def test_the_true_kappa(self, sample, error_rate, good_share):
        assert kappa_coverage(sample, error_rate, good_share, trials=400) >= 0.9

    def test_the_true_auc(self, sample, error_rate):
        assert auc_coverage(sample, error_rate, good_share=0.85, trials=200) >= 0.9

    def test_the_true_difference_and_correlation(self, sample, error_rate):
        assert min(scale_coverage(sample, error_rate, "reversed", trials=200)) >= 0.9


@pytest.mark.parametrize("errors", range(0, 40, 3))
def test_on_single_cases_a_judge_over_budget_passes_at_most_one_exam_in_twenty(errors):
    from scipy.stats import binom

    # The chance is highest at the very sizes that allow one more error.
    n = cases_needed(0.05, errors=errors)

    assert singles(errors, n).upper_bound <= 0.05 < singles(errors + 1, n).upper_bound
    assert binom.cdf(errors, n, 0.05) <= 0.05


@pytest.mark.parametrize(
    ("shape", "groups", "sharing"),
    [
        ("Of 2", 200, 0.5),
        ("Of 10", 60, 1),
        ("Of 10", 100, 0.5),
        ("Of 10", 400, 1),
        ("Of 30", 60, 0.5),
        ("Of 100", 60, 0.5),
        ("Of 1 to 10", 200, 0.5),
        ("Of 1, and every tenth of 20", 400, 1),
    ],
)
def test_in_groups_a_judge_just_over_budget_rarely_passes(shape, groups, sharing):
    assert wrong_passes(shape, groups, sharing, budget=0.05, trials=1500) <= 0.065
