"""Seeded and quick. docs/statistics.md has the figures from more trials."""

import pytest

from tests.stats.simulation import Sample, kappa_coverage, rate_coverage

pytestmark = [
    pytest.mark.parametrize("error_rate", [0.05, 0.3]),
    pytest.mark.parametrize(
        "sample",
        [Sample(20), Sample(100), Sample(100, 10, 1), Sample(300, 10, 1), Sample(300, 10, 0.5)],
        ids=str,
    ),
]


def test_the_interval_and_the_bound_hold_the_true_rate(sample, error_rate):
    interval, bound = rate_coverage(sample, error_rate, trials=2000)

    assert interval >= 0.9
    assert bound >= 0.93


@pytest.mark.parametrize("good_share", [0.5, 0.85])
def test_the_interval_holds_the_true_kappa(sample, error_rate, good_share):
    assert kappa_coverage(sample, error_rate, good_share, trials=400) >= 0.9
