import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stats.patterns import numbered
from stats.rates import grouped_rate
from stats.scores import Auc, Costs, Curve, Point, Scored, auc, cheapest, operating_points, safest
from tests.support.needs import public_data


def single_cases(*, good=(), bad=()):
    scored = [(score, True) for score in good] + [(score, False) for score in bad]
    return [(score, accepted, case) for case, (score, accepted) in enumerate(scored)]


def as_scored(cases):
    scores, good = (
        np.array([case[place] for case in cases], kind) for place, kind in enumerate([float, bool])
    )
    return Scored(scores, good, numbered(group for _score, _good, group in cases))


def as_curve(points):
    return Curve(*(np.array([getattr(point, name) for point in points]) for name in Curve._fields))


both_classes = st.lists(
    st.tuples(st.integers(0, 8), st.booleans(), st.integers(0, 20)), min_size=2, max_size=60
).filter(lambda cases: len({accepted for _, accepted, _ in cases}) == 2)


def test_the_auc_of_ragas_on_mtrag():
    folder = public_data("mtrag")
    labels, verdicts = (
        {row["case"]: row for row in csv.DictReader((folder / name).read_text().splitlines())}
        for name in ("labels.csv", "verdicts-ragas.csv")
    )
    cases = [
        (float(verdicts[row["id"]]["score"]), int(labels[row["id"]]["faithfulness"]) >= 3, row["group"])
        for row in map(json.loads, (folder / "cases.jsonl").read_bytes().splitlines())
    ]

    expected = json.loads((folder / "expected.json").read_text())["ragas"]
    assert auc(as_scored(cases)).value == pytest.approx(expected["auc"], abs=1e-6)
    point = next(
        point
        for point in operating_points(as_scored(cases)).points()
        if point.threshold >= expected["threshold"]
    )
    assert (point.false_accept, point.false_reject) == pytest.approx(
        (expected["false_accept_rate"], expected["false_reject_rate"]), abs=1e-6
    )


@given(both_classes)
def test_auc_is_the_share_of_pairs_in_order_with_ties_as_half(cases):
    pairs = [(a > b) + (a == b) / 2 for a, good, _ in cases if good for b, other, _ in cases if not other]

    area = auc(as_scored(cases))

    assert area.value == pytest.approx(sum(pairs) / len(pairs))
    assert 0 <= area.low <= area.value <= area.high <= 1


def test_a_perfect_order_on_few_bad_answers_is_not_certainty():
    area = auc(as_scored(single_cases(good=[1] * 500, bad=[0] * 10)))

    # Wilson's lower limit for 10 of 10.
    assert (area.value, area.low, area.high) == pytest.approx((1, 0.7225, 1), abs=1e-4)


def test_copies_within_a_group_do_not_narrow_auc():
    cases = single_cases(good=range(10, 40), bad=range(20))

    once, copied = auc(as_scored(cases)), auc(as_scored(cases * 10))

    assert (copied.value, copied.low, copied.high) == pytest.approx((once.value, once.low, once.high))


def test_a_threshold_accepts_its_own_score():
    assert operating_points(as_scored(single_cases(good=[0.9, 0.5], bad=[0.5, 0.1, 0.1, 0.1]))).points() == [
        Point(0.1, false_accept=1, false_reject=0),
        Point(0.5, false_accept=0.25, false_reject=0),
        Point(0.9, false_accept=0, false_reject=0.5),
    ]


def test_the_cost_weighs_each_error_by_how_often_it_can_happen():
    assert Costs(10, 2, bad_share=0.2).of(Point(0.5, 0.25, 0.5)) == pytest.approx(0.5 + 0.8)


@pytest.mark.parametrize(
    ("costs", "threshold"),
    [
        (Costs(1, 1, 0.5), 0.5),
        (Costs(10, 1, 0.5), 0.9),
        (Costs(10, 1, 0.01), 0.5),
        # A tie, but for rounding.
        (Costs(18, 1, 0.1), 0.9),
        (Costs(0, 0, 0.5), 0.9),
    ],
)
def test_the_cheapest_threshold_and_the_stricter_of_a_tie(costs, threshold):
    points = [Point(0.1, 1, 0), Point(0.5, 0.25, 0), Point(0.9, 0, 0.5)]

    assert (
        cheapest(as_curve(points), costs).threshold
        == cheapest(as_curve(points[::-1]), costs).threshold
        == threshold
    )


def test_no_threshold_is_cheapest_when_rejecting_everything_costs_less():
    points = [Point(0.5, false_accept=1, false_reject=0)]

    assert cheapest(as_curve(points), Costs(2, 1, 0.5)) is None
    assert cheapest(as_curve(points), Costs(1, 1, 0.5)) == points[0]
    assert cheapest(as_curve([]), Costs(1, 1, 0.5)) is None


@pytest.mark.parametrize(
    ("bad", "threshold"),
    [([0.1] * 58, None), ([0.1] * 59, 0.4), ([0.1] * 91 + [0.6], 0.8), ([0.1] * 92 + [0.6], 0.4)],
)
def test_the_safest_threshold_needs_the_evidence_of_an_exam(bad, threshold):
    assert safest(as_scored(single_cases(good=[0.4, 0.8], bad=bad)), 0.05) == threshold


def test_a_threshold_that_accepts_no_good_answer_is_not_safe():
    assert safest(as_scored(single_cases(good=[0.1], bad=[0.2] * 200 + [0.9])), 0.05) is None


@given(both_classes, st.sampled_from([0.2, 0.4, 0.6, 0.9]))
def test_the_safest_threshold_is_that_of_trying_each_from_the_top(cases, budget):
    expected = None
    for threshold in sorted({score for score, _, _ in cases}, reverse=True):
        rate = grouped_rate((score >= threshold, group) for score, good, group in cases if not good)
        if rate.upper_bound > budget:
            break
        if any(good and score >= threshold for score, good, _ in cases):
            expected = threshold

    assert safest(as_scored(cases), budget) == expected


@pytest.mark.parametrize(
    ("cases", "reason"),
    [([], "no_cases"), (single_cases(good=[1, 2]), "one_class"), (single_cases(bad=range(99)), "one_class")],
)
def test_without_both_classes_nothing_is_defined(cases, reason):
    assert auc(as_scored(cases)) == Auc(None, None, None, reason)
    assert operating_points(as_scored(cases)).points() == []
    assert safest(as_scored(cases), 0.05) is None
