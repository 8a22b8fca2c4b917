"""A frozen panel in exams, evaluations, exports and archives."""

import json
from dataclasses import replace

import pytest

from judging.connections import save_connection
from judging.runs.progress import progress_of
from releases.decisions.gates import gated
from releases.decisions.policy import Policy
from releases.evaluations.lifecycle import Batch, start_evaluation
from releases.report.build import evaluation_report
from releases.report.formats import RENDERERS
from releases.review.triage import next_task, record_review
from reports.exams.sittings import exam_report, start_exam
from reports.manifests.freezing import freeze
from tests.judging.driving import finish
from tests.releases.releasing import gates
from tests.reports.examining import answer_for, give_verdicts, locked_project
from tests.support import build
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import verdict
from tests.transfer.archiving import SAME, archived
from transfer.archive.unpacking import import_project
from transfer.erasure.delete_project import delete_project, remove_rows

pytestmark = pytest.mark.django_db

PANEL = """
name: both
panel: {members: [judge, llm]}
budgets: {false_accept: 0.3, false_reject: 0.3, unscored: 0.2, deferred: 0.3}
"""


@pytest.fixture
def panel(fake_llm):
    project = locked_project()
    give_verdicts(project, wrong=["test-bad1", "test-good1"])
    save_connection(name="local", provider="openai", base_url=fake_llm.url)
    build.make_judge(project, "{name: llm, connection: local, model: m}")
    fake_llm.respond = lambda request: verdict(
        **answer_for(request.material.rpartition("BEGIN ANSWER")[2], ())
    )
    version = build.make_judge(project, PANEL)
    finish(start_exam(version=version).run, lanes=4)
    return version


def evaluate(panel, answers, stored):
    cases = build.jsonl({"id": f"r{n}", "answer": text} for n, text in enumerate(answers))
    verdicts = build.jsonl({"case": f"r{n}", "verdict": word} for n, word in enumerate(stored))
    evaluation = start_evaluation(version=panel, batch=Batch(cases, verdicts))[0]
    finish(evaluation.run)
    return evaluation


def test_its_exam_is_one_attempt_and_shows_nothing_of_a_member(panel):
    exam = panel.project.exams.get()
    report, run = exam_report(exam), exam.sitting.run

    assert (report.outcome, report.exam.attempt, vars(report.deferred)) == ("pass", 1, {"good": 1, "bad": 1})
    assert (report.usage, progress_of(run).requests) == (None, 0)
    owner = signed_in(build.member(panel.project, "owner"))
    assert owner.get(f"/projects/support/runs/{run.parts.get().pk}/").status_code == 404
    assert [one["id"] for one in owner.get("/api/v1/projects/support/runs/").json()["results"]] == [run.pk]

    manifest = json.loads(freeze(version=panel).text)
    members = [(one["name"], one["verdicts"]) for one in manifest["judge"]["members"]]
    assert (manifest["format_version"], members) == (2, [("judge", "imported"), ("llm", "called")])


def test_deferred_answers_go_to_the_reviewers_and_the_gate_waits(panel):
    freeze(version=panel)
    reviewer = build.member(panel.project, "rita", "owner", "reviewer")
    evaluation = evaluate(panel, ["good one", "good two"], ["accept", "reject"])

    report = evaluation_report(evaluation)
    assert (gates(report)["review"], report.pass_rate.value, report.judge.is_imported) == (
        "waiting",
        0.5,
        True,
    )
    assert all("Deferred" in RENDERERS[name](report) for name in ("text", "html", "markdown", "junit"))
    client = signed_in(reviewer)
    assert "leaves this one to you" in words_of(
        client.get("/projects/support/releases/1/review/", follow=True)
    )
    assert "llm@1 accept" in words_of(client.get("/projects/support/releases/1/case/?id=r1"))

    record_review(
        task=next_task(reviewer, evaluation), person=reviewer, action="accept", reason="Fine.", seen=0
    )
    assert evaluation_report(evaluation).outcome == "pass"


@pytest.mark.parametrize(
    ("policy", "outcome"),
    [
        ({}, "waiting"),
        ({"deferred": 0.5}, "pass"),
        ({"deferred": 0.5, "pass_rate": 0.6, "not_enough_evidence": "warn"}, "waiting"),
    ],
)
def test_with_no_people_the_policy_must_allow_the_share(panel, policy, outcome):
    freeze(version=panel)
    report = evaluation_report(evaluate(panel, ["good one", "good two"], ["accept", "reject"]))

    assert (
        gated(replace(report, triage=None), Policy(**policy)).outcome.replace(
            "not_enough_evidence", "waiting"
        )
        == outcome
    )


def test_a_panels_verdicts_export_and_come_back_the_same(panel):
    owner = signed_in(build.member(panel.project, "owner"))
    evaluate(panel, ["good one", "good two", "bad"], ["accept", "reject", "reject"])

    exported = owner.get("/api/v1/projects/support/exports/verdicts.jsonl?evaluation=1").getvalue()

    assert [json.loads(line)["verdict"] for line in exported.splitlines()] == ["accept", "defer", "reject"]


def test_a_panel_moves_with_its_project_and_is_deleted_with_it(panel):
    with archived(panel.project) as path:
        moved = import_project(path=path, slug="moved", accounts=SAME).project
    delete_project(project=panel.project, confirm="support", reason="Moved.")
    remove_rows(panel.project_id)

    exam = moved.exams.get()
    assert str(exam.sitting.run.parts.get().version) == "llm@1"
    assert json.loads(freeze(version=exam.version).text)["calibration"]["deferred"] == {"good": 1, "bad": 1}
