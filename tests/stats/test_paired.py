from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stats.paired import PairedTest, sign_flip


def single_cases(gains, losses, unchanged=0):
    return [(change, case) for case, change in enumerate([1] * gains + [-1] * losses + [0] * unchanged)]


@pytest.mark.parametrize(("gains", "losses"), [(1, 0), (9, 2), (3, 14), (7, 7), (300, 10), (50_300, 49_695)])
def test_single_cases_give_mcnemars_exact_test(gains, losses):
    from statsmodels.stats.contingency_tables import mcnemar

    expected = mcnemar([[5, gains], [losses, 0]], exact=True).pvalue

    test = sign_flip(single_cases(gains, losses, unchanged=5))

    assert (test.gains, test.losses, test.n) == (gains, losses, gains + losses + 5)
    assert test.p_value == pytest.approx(expected, rel=1e-9, abs=0)


@given(st.lists(st.tuples(st.sampled_from([1, 0, -1]), st.integers(0, 7)), min_size=1, max_size=40))
def test_the_chances_are_those_of_trying_every_flip(changes):
    sums = [sum(change for change, group in changes if group == number) for number in range(8)]
    totals = [sum(flipped) for flipped in product(*((net, -net) for net in sums))]

    test = sign_flip(changes)

    assert test.p_gain == pytest.approx(sum(total >= sum(sums) for total in totals) / 256)
    assert test.p_value == pytest.approx(sum(abs(total) >= abs(sum(sums)) for total in totals) / 256)


def test_ten_gains_in_one_group_are_one_toss_of_a_coin():
    test = sign_flip([(1, "question")] * 10)

    assert (test.p_value, test.p_gain) == pytest.approx((1, 0.5))


def test_no_cases_give_no_test_and_no_change_gives_no_evidence():
    assert sign_flip([]) == PairedTest(0, 0, 0, None, None)
    assert sign_flip(single_cases(0, 0, unchanged=3)) == PairedTest(0, 0, 3, 1.0, 1.0)
