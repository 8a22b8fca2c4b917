from itertools import permutations, product
from math import factorial, prod

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from stats.checklists import (
    Advice,
    Row,
    Rule,
    item_figures,
    joint_catches,
    predicted_pass_rate,
    shapley_shares,
    two_rates,
)

ITEMS = "abcdef"
subsets = st.frozensets(st.sampled_from(ITEMS))
rules = st.builds(Rule, st.just(frozenset(ITEMS)), subsets, st.integers(0, 6))
tables = st.lists(st.builds(Row, st.booleans(), st.integers(0, 9), subsets), max_size=25)
ALL_YES = Rule(frozenset(ITEMS))


def table(*, good, bad):
    """Each class is a mapping from the items that fail to a number of answers."""
    patterns = [(is_good, failed) for is_good, of in ((True, good), (False, bad)) for failed in of]
    counts = {True: good, False: bad}
    return [
        Row(is_good, (is_good, failed, number), frozenset(failed))
        for is_good, failed in patterns
        for number in range(counts[is_good][failed])
    ]


@given(subsets, rules)
def test_the_closed_form_is_the_mean_marginal_contribution_over_all_orders(failed, rule):
    def rejects(items):
        return not rule.accepts(Row(False, 0, failed & frozenset(items)))

    tipped = [
        next((item for place, item in enumerate(order) if rejects(order[: place + 1])), None)
        for order in permutations(ITEMS)
    ]
    shares = shapley_shares(failed, rule)
    for item in ITEMS:
        assert shares.get(item, 0) == pytest.approx(tipped.count(item) / factorial(len(ITEMS)))


@given(tables, rules)
def test_credits_add_up_to_the_rejected_and_a_unique_catch_is_one_that_removal_loses(rows, rule):
    rates, figures = two_rates(rows, rule), {item: item_figures(rows, rule, item) for item in ITEMS}

    assert sum(one.catch_credit for one in figures.values()) == pytest.approx(rates.bad_caught.count)
    assert sum(one.false_fails for one in figures.values()) == pytest.approx(
        rates.good_passed.n - rates.good_passed.count
    )
    for item, one in figures.items():
        without = two_rates(rows, rule.without([item]))
        assert one.unique_catches == rates.bad_caught.count - without.bad_caught.count
        assert one.unique_false_fails == without.good_passed.count - rates.good_passed.count


def test_ten_items_that_each_fail_one_good_answer_in_twenty_are_predicted_to_pass_60_percent():
    items = "abcdefghij"
    rows = table(good={"": 10} | dict.fromkeys(items, 1), bad={})

    assert predicted_pass_rate(rows, Rule(frozenset(items))) == pytest.approx(0.95**10)
    assert two_rates(rows, Rule(frozenset(items))).good_passed.value == 0.5


@given(tables, rules)
def test_the_prediction_is_the_chance_of_passing_with_independent_items(rows, rule):
    good = [row for row in rows if row.good]
    if not good:
        assert predicted_pass_rate(rows, rule) is None
        return
    shares = [sum(item in row.failed for row in good) / len(good) for item in ITEMS]
    expected = sum(
        prod(share if fails else 1 - share for share, fails in zip(shares, pattern, strict=True))
        for pattern in product([False, True], repeat=len(ITEMS))
        if rule.accepts(Row(True, 0, frozenset(item for item in ITEMS if pattern[ITEMS.index(item)])))
    )
    assert predicted_pass_rate(rows, rule) == pytest.approx(expected)


def test_an_unanswered_item_leaves_the_case_unscored_and_a_check_earns_no_item_credit():
    rows = [
        Row(False, 1, frozenset("a"), unanswered=frozenset("b")),
        Row(False, 2, frozenset("a"), barred=True),
    ]

    rates = two_rates(rows, ALL_YES)
    assert (rates.bad_caught.count, rates.bad_caught.n, rates.unscored) == (1, 1, 1)
    assert rates.good_passed.value is None
    assert item_figures(rows, ALL_YES, "a").catch_credit == 0
    assert item_figures(rows, ALL_YES.without("b"), "a").unique_catches == 1


@pytest.mark.parametrize(
    ("good", "bad", "advice"),
    [
        ({"": 40}, {"b": 20}, Advice.UNTESTED),
        ({"": 38, "a": 2}, {"": 10, "a": 10}, Advice.KEEP),
        ({"": 40}, {"": 19, "a": 1}, Advice.HARMLESS),
        ({"": 40}, {"ab": 20}, Advice.HARMLESS),
        ({"": 35, "a": 5}, {"ab": 20}, Advice.REMOVE),
        ({"": 12, "a": 28}, {"": 6, "a": 14}, Advice.NOT_SHOWN),
        # It fails all that is left to catch, but that is 5 points, for 10 points of good answers.
        ({"": 90, "a": 10}, {"b": 95, "a": 5}, Advice.COSTLY),
        ({"": 15}, {"a": 14}, Advice.CANNOT_TELL),
        ({"": 15}, {"a": 15}, Advice.KEEP),
        ({"": 100}, {"a": 4}, Advice.CANNOT_TELL),
        ({}, {}, Advice.CANNOT_TELL),
    ],
)
def test_advice(good, bad, advice):
    assert item_figures(table(good=good, bad=bad), ALL_YES, "a").advice == advice


def test_a_frozen_item_is_never_advised_to_go():
    rows = table(good={"": 35, "a": 5}, bad={"ab": 20})

    assert item_figures(rows, ALL_YES, "a", is_frozen=True).advice == Advice.FROZEN


def test_an_item_that_changes_no_verdict_is_not_said_to_cost_anything():
    rows = table(good={"": 38, "a": 2}, bad={"": 10, "a": 10})

    assert item_figures(rows, Rule(frozenset("ab"), max_failures=1), "a").advice == Advice.HARMLESS


def test_chance_is_tested_among_the_answers_that_the_other_items_pass():
    rows = table(good={"": 30, "a": 4, "ab": 9}, bad={"": 7, "a": 5, "ab": 20, "b": 3})

    expected = fisher_exact([[5, 7], [4, 30]], alternative="greater").pvalue
    assert item_figures(rows, ALL_YES, "a").p_value == pytest.approx(expected)


def test_items_that_cover_for_each_other_are_named_together():
    rows = table(good={"": 5}, bad={"ab": 3, "abd": 1, "c": 2, "cd": 4})

    [joint] = joint_catches(rows, ALL_YES)
    assert (joint.items, joint.catches) == (["a", "b"], 3)


@given(tables, rules)
def test_there_is_a_warning_exactly_when_removing_every_spare_item_loses_a_catch(rows, rule):
    spare = [item for item in ITEMS if not item_figures(rows, rule, item).unique_catches]
    caught = two_rates(rows, rule).bad_caught.count
    found = joint_catches(rows, rule)

    assert bool(found) == (two_rates(rows, rule.without(spare)).bad_caught.count < caught)
    for joint in found:
        assert set(joint.items) <= set(spare)
        assert joint.catches == caught - two_rates(rows, rule.without(joint.items)).bad_caught.count > 0
