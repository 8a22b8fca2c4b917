import numpy as np

from stats.rates import numbered, rate_of_cases
from stats.standouts import stand_out


def found(errors, slices, groups):
    whole = rate_of_cases(errors, numbered(groups))
    return stand_out([(rate_of_cases(errors[one], numbered(groups[one])), whole) for one in slices])


def test_a_slice_with_far_more_errors_stands_out_alone():
    places = np.arange(400)
    errors = (places % 20 == 1) | ((places < 40) & (places % 2 == 0))

    assert found(errors, [places // 40 == part for part in range(10)], places) == [True] + [False] * 9


def test_chance_seldom_makes_one_even_where_groups_share_their_errors():
    draw, groups = np.random.default_rng(1), np.arange(300) // 5
    false_alarms = 0
    for _run in range(100):
        errors, parts = (draw.random(60) < 0.15)[groups], draw.integers(0, 15, 60)[groups]
        false_alarms += any(found(errors, [parts == part for part in range(15)], groups))

    assert false_alarms <= 5


def test_those_that_stand_out_are_those_of_statsmodels():
    from statsmodels.stats.multitest import multipletests
    from statsmodels.stats.proportion import binom_test

    draw, places, counts = np.random.default_rng(1), np.arange(600), set()
    slices = [places // 60 == part for part in range(10)]
    for _run in range(30):
        errors = draw.random(600) < draw.choice([0.05, 0.05, 0.05, 0.3], 10)[places // 60]
        chances = [binom_test(errors[one].sum(), errors.sum(), 0.1, "larger") for one in slices]
        expected = multipletests(chances, 0.05, "holm")[0].tolist()

        assert found(errors, slices, places) == expected
        counts.add(sum(expected))
    assert {0, 1, 2} <= counts
