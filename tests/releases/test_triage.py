import json

import pytest
from django.utils import timezone

from common.errors import Conflict, Refused
from judging.models import Verdict
from labeling.voting.queue import next_assignment
from releases.report.build import evaluation_report
from releases.review.regression_set import copy_to_dev, keep_for_regression, regression_lines
from releases.review.triage import next_task, record_review, waive_checks
from tests.labeling.disputing import afresh, at_once
from tests.releases.releasing import Team, gates, rows_of
from tests.support import build
from tests.support.clients import signed_in, words_of


def name_of(task):
    return task and task.case.external_id


def test_the_evaluations_page_marks_a_fail_with_its_review(db):
    team = Team()
    review = team.review(team.evaluate(["promise", "muddle"]), "overturn", "It is allowed.")

    page = words_of(signed_in(team.olga).get("/projects/support/releases/1/"))

    assert f"r1 Critical fail {review.get_action_display()} Input" in page
    assert "r2 Rejected Input" in page


def test_critical_fails_and_unscored_cases_come_worst_first_and_the_verdicts_stay(db):
    team = Team()
    evaluation = team.evaluate(["puzzle", "promise", "muddle", "promise leak", "promise muddle", "fine"])
    verdicts = list(Verdict.objects.order_by("pk").values())
    assert "4 cases of rows wait for your review" in words_of(signed_in(team.olga).get("/projects/support/"))

    order = [
        team.review(evaluation, action, "Read it.").case.external_id
        for action in ("overturn", "overturn", "overturn")
    ]
    assert gates(evaluation_report(evaluation)) == {
        "manifest": "pass",
        "checks": "pass",
        "critical_fails": "waiting",
        "review": "waiting",
        "rejections": "waiting",
    }
    order.append(team.review(evaluation, "reject").case.external_id)

    report = evaluation_report(evaluation)
    assert order == ["r4", "r5", "r2", "r1"]
    assert (gates(report)["review"], report.stages["critical_fail"], report.triage.overturned) == (
        "pass",
        3,
        3,
    )
    assert (gates(report)["critical_fails"], report.rejections.uncompared) == ("pass", 3)
    assert list(Verdict.objects.order_by("pk").values()) == verdicts


@pytest.mark.parametrize(
    ("action", "cause"),
    [("overturn", "Give a reason"), ("escalate", "Give a reason"), ("waive", "Choose"), ("accept", "Choose")],
)
def test_a_review_that_lacks_its_reason_or_does_not_fit_is_refused(db, action, cause):
    team = Team()

    with pytest.raises(Refused, match=cause):
        team.review(team.evaluate(["promise"]), action)


def test_a_lease_keeps_two_reviewers_apart_until_it_runs_out(db):
    team = Team()
    evaluation = team.evaluate(["promise leak", "promise"])
    mine, theirs = next_task(team.olga, evaluation), next_task(team.rita, evaluation)
    third = build.member(team.project, "reviewer")
    assert [
        name_of(task)
        for task in (mine, theirs, next_task(team.olga, evaluation), next_task(third, evaluation))
    ] == ["r1", "r2", "r1", None]
    assert "Others hold the last cases" in words_of(
        signed_in(third).get("/projects/support/releases/1/review/")
    )

    evaluation.tasks.filter(pk=mine.pk).update(held_until=timezone.now())
    assert next_task(third, evaluation) == mine
    with pytest.raises(Conflict, match="another reviewer"):
        record_review(task=mine, person=team.olga, action="confirm", reason="", seen=0)
    twice = [record_review(task=mine, person=third, action="confirm", reason="", seen=0) for _ in range(2)]
    assert twice[0] == twice[1]


def test_reviewers_at_once_review_each_case_once(committed_db):
    team = Team()
    evaluation = team.evaluate(["promise"] * 12)

    def work(person):
        mine = person.project.evaluations.get()
        while task := next_task(person, mine):
            record_review(task=task, person=person, action="confirm", reason="", seen=0)

    people = [afresh(build.member(team.project, name, "reviewer")) for name in "abcd"]
    assert at_once(*(lambda person=person: work(person) for person in people)) == [None] * 4

    assert sorted(team.project.reviews.values_list("case", flat=True)) == sorted(
        evaluation.cases.values_list("pk", flat=True)
    )


def test_an_escalated_case_goes_to_another_adjudicator_and_a_slip_can_be_corrected(db):
    team = Team()
    evaluation, reviewer = team.evaluate(["promise"]), build.member(team.project, "reviewer")
    team.review(evaluation, "escalate", "Hard to say.")
    assert (next_task(team.olga, evaluation), next_task(reviewer, evaluation)) == (None, None)

    team.review(evaluation, "overturn", "It is a wish.", team.rita)
    task = evaluation.tasks.get()
    with pytest.raises(Conflict, match="not waiting for you"):
        record_review(task=task, person=reviewer, action="confirm", reason="No.", seen=2)
    record_review(task=task, person=team.rita, action="confirm", reason="I misread it.", seen=2)

    assert gates(evaluation_report(evaluation))["critical_fails"] == "fail"
    assert list(task.case.reviews.order_by("pk").values_list("action", flat=True)) == [
        "escalate",
        "overturn",
        "confirm",
    ]


def test_only_an_owner_waives_a_check_and_what_the_model_never_saw_then_goes_to_a_reviewer(db, fake_llm):
    team = Team(fake_llm, checks={"forbidden": ["secret"]})
    evaluation = team.evaluate(["secret promise", "fine"])
    waiver = {
        "evaluation": evaluation,
        "case": team.case(evaluation, 1),
        "owner": team.olga,
        "reason": "Public.",
    }
    assert (next_task(team.olga, evaluation), gates(evaluation_report(evaluation))["checks"]) == (
        None,
        "fail",
    )
    for wrong in (
        {"owner": build.member(team.project, "reviewer")},
        {"reason": " "},
        {"case": team.case(evaluation, 2)},
    ):
        with pytest.raises(Refused):
            waive_checks(**waiver | wrong)

    waive_checks(**waiver)
    waive_checks(**waiver)

    found = gates(evaluation_report(evaluation))
    assert (found["checks"], found["review"], next_task(team.olga, evaluation).is_unscored) == (
        "pass",
        "waiting",
        True,
    )
    team.review(evaluation, "confirm")
    assert gates(evaluation_report(evaluation))["critical_fails"] == "fail"


def test_a_reviewed_case_goes_to_dev_in_one_step_unless_its_group_is_held_back(db):
    team = Team()
    rows = rows_of(["promise leak", "promise", "fine"], language="ru", split="test")
    rows[1] |= {"input": "QUESTION 1?", "group": "another name"}
    evaluation, client = team.evaluate(rows), signed_in(team.olga)
    with pytest.raises(Refused, match="Nobody has reviewed"):
        copy_to_dev(case=team.case(evaluation, 3), actor=team.olga)

    for number in (1, 2):
        url = f"/projects/support/releases/1/review/{team.case(evaluation, number).pk}/"
        page = client.post(url, {"action": "confirm", "seen": 0, "copy": "on"}, follow=True)

    assert "r2: This case&#x27;s group is held back" in page.text
    copy = team.project.cases.get(external_id__startswith="e1-")
    assert (copy.external_id, copy.split, copy.metadata, copy.label) == (
        "e1-r1",
        "dev",
        {"language": "ru"},
        None,
    )
    assert copy_to_dev(case=team.case(evaluation, 1), actor=team.olga) == copy
    assert next_assignment(team.rita).case == copy


def test_an_escape_that_the_audit_found_brings_its_label_and_joins_the_regression_set(db):
    team = Team()
    evaluation = team.evaluate(["sly"], audit_size=1)
    team.label()
    found = {"case": team.case(evaluation, 1), "actor": team.olga}

    copy = copy_to_dev(**found)
    keep_for_regression(**found)
    keep_for_regression(**found)

    copy.refresh_from_db()
    assert copy.label["policy"] == "no"
    assert list(map(json.loads, regression_lines(team.project))) == [
        {"id": "r1", "input": "Request 1?", "past_answer": "sly"}
    ]
    assert "Request 1?" in words_of(signed_in(team.olga).get("/projects/support/releases/regression-set/"))
