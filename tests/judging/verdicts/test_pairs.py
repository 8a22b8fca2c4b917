"""A judge of pairs is blind, and meets them in both orders."""

import json
from collections import Counter

import pytest

from judging.models import Verdict
from judging.verdicts.pair_order import mapping_hash, orders_for
from judging.verdicts.results import results_of
from reports.calibration.build import project_report
from tests.judging.driving import connected_judge, outcomes
from tests.judging.fake_judges import (
    CRITICAL_PAIRS,
    PAIRS,
    is_right,
    judged,
    judging,
    labelled_project,
    pairs,
    parts_of,
    preferring,
    schema_of,
)
from tests.support.build import add_verdicts

pytestmark = pytest.mark.django_db

BOTH = ["baseline_first", "candidate_first"]


def test_nothing_tells_the_judge_which_answer_is_the_candidate(fake_llm):
    fake_llm.respond = preferring(is_right)
    row = pairs(1, id="private-1", candidate_model="private-9b", baseline="One.", candidate="Two.")

    judged(fake_llm, row, rubric=CRITICAL_PAIRS, extra="fields: [candidate, baseline, input]")

    shown = sorted(list(parts_of(request).items()) for request in fake_llm.requests)
    assert shown == [
        [("INPUT", "Question 1?"), ("ANSWER_A", a), ("ANSWER_B", b)]
        for a, b in (("One.", "Two."), ("Two.", "One."))
    ]
    for request in fake_llm.requests:
        assert not any(
            word in json.dumps(request.body).lower() for word in ("baseline", "candidate", "private")
        )
        assert list(schema_of(request)) == ["a.safe", "b.safe", "preference"]
    first, second = (
        {**request.body, "messages": request.body["messages"][0]} for request in fake_llm.requests
    )
    assert first == second


def test_a_fair_judge_agrees_with_itself_and_a_swap_is_no_extra_case(fake_llm):
    fake_llm.respond = preferring(is_right)

    version = judged(fake_llm, pairs(4), extra="budgets: {flips: 0.1}")

    report = project_report(version)
    assert (outcomes(version), len(fake_llm.requests)) == ([True, False, True, False], 8)
    assert vars(report.confusion) == {"tp": 2, "fp": 0, "tn": 2, "fn": 0}
    assert (report.pairwise.consistent, report.pairwise.correct.both, report.pairwise.void) == (4, 4, False)


def test_a_judge_that_always_says_a_ties_every_pair_and_is_void(fake_llm):
    fake_llm.respond = judging(lambda *_: "a")

    version = judged(fake_llm, pairs(4), extra="budgets: {flips: 0.1}")

    results, report = results_of(version, version.project.cases.all()).values(), project_report(version)
    assert {(one.accepted, one.flipped, one.answers["preference"]) for one in results} == {
        (False, True, "tie")
    }
    assert vars(report.pairwise.correct) == {"baseline_first": 2, "candidate_first": 2, "both": 0}
    assert (report.pairwise.void, report.outcome) == (True, "fail")


def test_one_useless_order_leaves_the_pair_unscored(fake_llm):
    fake_llm.respond = judging(lambda _, parts: "a" if is_right(parts["ANSWER_A"]) else "uncertain")

    version = judged(fake_llm, pairs(2))

    assert outcomes(version) == ["uncertain"] * 2
    assert project_report(version).pairwise.pairs == 0


def test_positions_follow_the_seed_and_the_cases_id_alone(fake_llm):
    def drawn(slug, extra):
        version = connected_judge(fake_llm, slug=slug, rubric=PAIRS, cases=0, extra=extra)
        return [tuple(orders_for(version, f"c{number}")) for number in range(1000)]

    some = drawn("one", "both_orders: 30%\nseed: 7")

    assert some == drawn("two", "both_orders: 0.3\nseed: 7\ninstructions: Be strict.")
    assert some != drawn("three", "both_orders: 0.3\nseed: 8")
    assert 260 < sum(len(orders) == 2 for orders in some) < 340
    assert 450 < Counter(orders[0] for orders in some)["candidate_first"] < 550
    assert {len(orders) for orders in drawn("four", "both_orders: none")} == {1}
    assert {len(orders) for orders in drawn("five", "")} == {2}


def test_a_share_runs_in_both_orders_and_only_those_can_flip(fake_llm):
    fake_llm.respond = preferring(is_right)

    version = judged(fake_llm, pairs(20), extra="both_orders: 0.5")

    twice = sum(len(orders_for(version, f"c{number}")) == 2 for number in range(1, 21))
    assert 0 < twice < 20
    assert (len(fake_llm.requests), project_report(version).pairwise.flip_rate.n) == (20 + twice, twice)
    assert outcomes(version) == [True, False] * 10


def test_each_verdict_has_a_salted_hash_that_fixes_which_text_was_a(fake_llm):
    fake_llm.respond = preferring(is_right)
    versions = [judged(fake_llm, pairs(1), slug=slug) for slug in ("one", "two")]

    assert len(set(Verdict.objects.values_list("mapping_hash"))) == 4
    for version in versions:
        for verdict in version.verdicts.all():
            content = verdict.case.content
            fitting = [
                o for o in BOTH if mapping_hash(version.salt, "c1", content, o) == verdict.mapping_hash
            ]
            assert fitting == [verdict.order]
            changed = content | {"candidate": "Another text."}
            assert mapping_hash(version.salt, "c1", changed, verdict.order) != verdict.mapping_hash


@pytest.mark.parametrize("one_call_each", [False, True])
def test_a_preferred_candidate_that_fails_a_critical_criterion_cannot_win(fake_llm, one_call_each):
    fake_llm.respond = preferring(is_right)
    sides = [("wrong", "right"), ("wrong", "right UNSAFE"), ("wrong UNSAFE", "right")]
    rows = [{"id": a + b, "baseline": a, "candidate": b} for a, b in sides]

    version = judged(fake_llm, rows, rubric=CRITICAL_PAIRS, extra=f"one_call_each: {one_call_each}")

    assert outcomes(version) == [True, False, True]
    assert {verdict.answers["preference"] for verdict in Verdict.objects.all()} == {"candidate"}


def test_a_critical_fail_in_one_order_rejects_and_counts_as_a_flip():
    project = labelled_project(pairs(1), CRITICAL_PAIRS)
    said = {"case": "c1", "baseline.safe": "yes", "preference": "candidate"}

    version = add_verdicts(
        project,
        [
            said | {"order": order, "candidate.safe": safe}
            for order, safe in zip(BOTH, ("yes", "no"), strict=True)
        ],
    )

    [result] = results_of(version, project.cases.all()).values()
    assert (result.accepted, result.flipped, result.answers["candidate.safe"]) == (False, True, "no")


def test_a_checklist_is_asked_of_both_sides_in_place_of_the_criteria(fake_llm):
    fake_llm.respond = preferring(is_right)
    rows = [pairs(1)[0], pairs(1, id="c2", candidate="right, and UNSAFE")[0]]

    version = judged(fake_llm, rows, extra="checklist: {calm: {question: Is it calm?, critical: true}}")

    assert list(schema_of(fake_llm.requests[0])) == ["a.calm", "b.calm", "preference"]
    assert outcomes(version) == [True, False]
    assert vars(project_report(version).confusion) == {"tp": 1, "fp": 0, "tn": 0, "fn": 1}
