import pytest

from common.errors import Refused
from labeling.disputes.adjudication import rule
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, submit_vote
from reports.calibration.build import project_report
from reports.render.wording import on_steps
from tests.browser.projects import PAIRWISE
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of
from tests.support.talks import refund
from tests.transfer.exporting import columns, exported, exported_file

pytestmark = pytest.mark.django_db


def with_runs(count=1, **options):
    project = build.make_project(**options)
    build.add_cases(
        project, [{"id": f"c{number}", "conversation": refund(number)} for number in range(1, count + 1)]
    )
    return project


def test_a_vote_names_a_step_and_an_amendment_can_take_it_back():
    project = with_runs()
    expert = signed_in(build.member(project, "expert"))
    url = f"/api/v1/assignments/{expert.post('/api/v1/projects/support/next/').json()['assignment']}/vote/"

    def send(method, **more):
        return method(url, {"answers": FAIL, **more}, content_type="application/json")

    assert [send(expert.post, step=step).status_code for step in (0, 7, "x", True, [1], {"answer_a": 1})] == [
        400
    ] * 6
    assert send(expert.post, step=4).json()["step"] == 4
    assert send(expert.post, step=5).status_code == 409
    assert "step" not in send(expert.put).json()


def test_a_case_that_is_no_conversation_has_no_steps():
    expert = build.member(build.make_project(cases=1), "expert")
    with pytest.raises(Refused, match="no conversation"):
        submit_vote(assignment=next_assignment(expert), answers=FAIL, step=1)
    imported = build.add_votes(
        expert.project, [{"case": "c1", "annotator": "a", "step": "onboarding", **FAIL}]
    )
    assert (imported.added, imported.notes) == (
        1,
        ["Steps of cases that are no conversation, passed over: 1."],
    )


def test_in_a_pair_a_step_is_named_by_letter_and_stored_by_side():
    project = build.make_project(rubric=PAIRWISE, votes_per_case=1)
    build.add_cases(project, [{"id": "c1", "baseline": refund()[:2], "candidate": refund()}])
    assignment = next_assignment(build.member(project, "expert"))
    candidate, baseline = ("answer_a", "answer_b") if assignment.candidate_first else ("answer_b", "answer_a")
    answers = {"a.correct": "no", "b.correct": "no", "preference": "tie"}

    with pytest.raises(Refused, match="1 to 2"):
        submit_vote(assignment=assignment, answers=answers, step={baseline: 5})
    submit_vote(assignment=assignment, answers=answers, step={candidate: 5})
    assert columns(exported(project, "votes"), "baseline.step", "candidate.step") == [(None, 5)]


def test_steps_go_out_and_come_back_in_every_table():
    project, copy = with_runs(votes_per_case=1), with_runs(slug="copy")
    build.add_votes(project, [{"case": "c1", "annotator": "a", "Step": "step 3", **FAIL}])
    build.add_labels(project, [{"case": "c1", "step": "4.0", **FAIL}])
    build.add_verdicts(project, [{"case": "c1", "step": 5, **FAIL}])
    build.add_votes(copy, exported(project, "votes"))
    build.add_labels(copy, exported(project, "labels"))
    build.add_verdicts(copy, exported(project, "verdicts"))

    for one in (project, copy):
        assert [exported(one, kind)[0]["step"] for kind in ("votes", "labels", "rulings", "verdicts")] == [
            3,
            4,
            4,
            5,
        ]
    assert b"step" not in exported_file(build.make_project("plain", cases=1), "votes", "csv").source
    with pytest.raises(Refused, match="which are 1 to 6"):
        build.add_votes(project, [{"case": "c1", "annotator": "b", "step": 7, **FAIL}])
    with pytest.raises(Refused, match="never overwritten"):
        build.add_labels(project, [{"case": "c1", "step": 5, **FAIL}])


def test_an_adjudicator_sees_each_voters_step_and_no_judges_until_it_is_settled():
    project = with_runs()
    first, second = (build.member(project, name, "expert") for name in "ab")
    vote = submit_vote(assignment=next_assignment(first), answers=FAIL, step=3)[0]
    amend_vote(assignment=vote.assignment, answers=FAIL, step=4)
    assert "Step 4" not in words_of(signed_in(second).get("/projects/support/label/"))
    build.vote_next(second, PASS)
    build.add_verdicts(project, [{"case": "c1", "step": 2, **FAIL}])
    project.cases.update(split="dev")
    adjudicator, case = build.member(project, "c", "adjudicator", "reviewer"), project.cases.get()

    disputed = words_of(signed_in(adjudicator).get(f"/projects/support/disputes/{case.pk}/"))
    rule(case=case, adjudicator=adjudicator, answers=FAIL, reason="It lies.", cause="slip", step=5)
    settled = words_of(signed_in(adjudicator).get("/projects/support/reports/judge/1/case/?id=c1"))

    assert ("Step 4 refund" in disputed, "None marked" in disputed, "Step 2" in disputed) == (
        True,
        True,
        False,
    )
    assert all(
        words in settled for words in ("a Step 4", "b None marked", "Label Step 5", "The judge Step 2")
    )


def test_the_report_says_how_often_the_judge_names_peoples_step():
    project = with_runs(7)
    voters = {1: (3, 3), 2: (3, None), 3: (4, 4), 4: (3, 4), 5: (3, 4), 6: (None, None), 7: (3, 3)}
    judge = {1: 3, 2: 3, 3: None, 4: 4, 5: 5, 6: 3}
    build.add_votes(
        project,
        [
            {"case": f"c{case}", "annotator": name, "step": step, **FAIL}
            for case, steps in voters.items()
            for name, step in zip("ab", steps, strict=True)
        ],
    )
    build.add_labels(project, [{"case": "c5", "step": 5, **FAIL}])
    version = build.add_verdicts(
        project, [{"case": f"c{case}", "step": step, **FAIL} for case, step in judge.items()]
    )
    report = project_report(version)
    others = signed_in(build.member(project, "viewer")).get(
        "/projects/support/reports/judge/1/cases/?show=steps"
    )

    steps = report.step_agreement
    assert (steps.same.count, steps.same.n, steps.unsettled) == (3, 4, 1)
    assert "in 3 of 4: 75" in on_steps(report)
    assert [case.id for case in others.context["page"]] == ["c3"]
    assert (
        project_report(build.add_verdicts(project, [{"case": "c1", **FAIL}], "mute")).step_agreement is None
    )
