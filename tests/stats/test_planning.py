import numpy as np
import pytest

from stats.budgets import check_budget
from stats.planning import error_sharing, fewest_in_groups, plan, plan_in_groups
from stats.rates import rate_of_groups
from tests.stats.test_rates import singles


@pytest.mark.parametrize(("true_rate", "cases"), [(0, 59), (0.01, 124), (0.02, 234)])
def test_the_cases_for_a_five_percent_budget(true_rate, cases):
    assert plan(0.05, true_rate=true_rate) == cases


@pytest.mark.parametrize("power", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("true_rate", [0.02, 0.08])
def test_the_plan_is_the_first_size_with_that_chance_of_passing(true_rate, power):
    from scipy.stats import binom

    cases = plan(0.2, true_rate=true_rate, power=power)

    allowed, chances = -1, []
    for n in range(1, cases + 1):
        allowed += check_budget(singles(allowed + 1, n), 0.2) == "pass"
        chances.append(binom.cdf(allowed, n, true_rate))
    assert max(chances[:-1]) < power <= chances[-1]


def test_groups_multiply_the_cases():
    assert plan(0.05, true_rate=0.02, design_effect=1.5) == 351
    assert plan(0.05, true_rate=0, design_effect=1.1) == 65


@pytest.mark.parametrize(
    ("budget", "true_rate", "design_effect"),
    [(0.05, 0.05, 1), (0.05, 0.2, 1), (0, 0, 1), (0.05, 0.04999, 1), (1e-9, 0, 1), (0.05, 0.0495, 10)],
)
def test_a_budget_out_of_reach_has_no_plan(budget, true_rate, design_effect):
    assert plan(budget, true_rate=true_rate, design_effect=design_effect) is None


@pytest.mark.parametrize("shared", [False, True])
def test_a_plan_from_a_large_sample_in_groups_gives_about_its_chance_of_passing(shared):
    random = np.random.default_rng(1)

    def sample(groups):
        hits = 10 * random.binomial(1, 0.02, groups) if shared else random.binomial(10, 0.02, groups)
        return rate_of_groups(hits=hits, sizes=np.full(groups, 10))

    sizes = np.full(5000, 10)
    cases = plan_in_groups(0.05, true_rate=0.02, sizes=sizes, sharing=error_sharing(sample(5000), sizes))

    passed = np.mean([check_budget(sample(-(-cases // 10)), 0.05) == "pass" for _exam in range(300)])
    assert fewest_in_groups(0.05, sizes) == 590 <= cases <= 2340
    assert passed >= 0.75
