import json
from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from common.errors import Refused
from judging.models import Verdict
from judging.runs.lifecycle import resume_run, start_run
from judging.runs.plans import Plan
from labeling.db.triggers import drop_triggers
from labeling.imports import staging
from labeling.imports.staging import import_entries
from labeling.models import Case, CaseSet, Import
from labeling.rubrics.versions import revise_rubric
from labeling.splits.locks import latest_lock
from labeling.voting.queue import next_assignment
from releases.evaluations.imports import AnswerImporter, RecordedVerdicts
from releases.evaluations.lifecycle import Batch, SpendsTestCases, is_concluded, start_evaluation
from releases.report.build import evaluation_report
from reports.calibration.build import project_report
from reports.exams.spent_cases import use_of
from tests.judging.driving import finish
from tests.labeling.imports.test_import_staging import fall_silent
from tests.releases.releasing import RUBRIC, Team, answers_to, gates, read_the_answer, rows_of
from tests.support import build
from tests.support.clients import api_client, signed_in, words_of
from tests.support.fake_llm import Response, error

pytestmark = pytest.mark.django_db


def test_checks_come_first_then_critical_criteria_then_the_rest(fake_llm):
    team = Team(fake_llm, checks={"forbidden": ["secret"]})
    before = project_report(team.version).to_json()
    fake_llm.requests.clear()

    report = evaluation_report(
        team.evaluate(["fine", "secret promise", "promise muddle", "muddle", "puzzle"])
    )

    assert [case.candidate.stage for case in report.cases] == [
        *("accepted", "failed_check", "critical_fail", "rejected", "unscored")
    ]
    assert (report.pass_rate.count, report.pass_rate.n, len(fake_llm.requests)) == (1, 4, 4)
    assert [(one.name, one.critical, one.quote, one.explanation) for one in report.cases[2].new] == [
        ("policy", True, "promise", "On policy."),
        ("clarity", False, "muddle", "On clarity."),
    ]
    assert project_report(team.version).to_json() == before
    assert next_assignment(team.olga) is None


def test_against_a_baseline_cases_are_paired_by_id_and_input():
    team = Team()
    earlier = team.evaluate(["fine", "promise", "muddle", "usable", "promise", "fine"], name="1.0")
    rows = rows_of(["promise", "promise", "fine", "fine", "promise leak", "muddle"])
    rows[5]["input"] = "Another request?"

    report = evaluation_report(team.evaluate(rows, baseline=earlier))

    assert [case.change for case in report.cases] == [-1, 0, 1, 0, 0, None]
    assert [(case.id, [one.name for one in case.new]) for case in report.newly_failing] == [
        ("r1", ["policy"]),
        ("r5", ["privacy"]),
        ("r6", ["clarity"]),
    ]
    assert (report.baseline, report.new_critical, report.not_in_baseline) == ("1.0", 2, 1)
    assert (report.difference.value, report.difference.n, report.baseline_pass_rate.count) == (0, 5, 2)
    [clarity] = report.scores
    assert (clarity.baseline_mean, clarity.mean, clarity.difference.value) == pytest.approx((2.4, 3, 0.6))
    assert clarity.difference.low < 0.6 < clarity.difference.high


def test_one_file_may_hold_the_baseline_and_the_candidate(fake_llm):
    rows = [
        {"id": "x", "baseline": "fine", "candidate": "a long promise"},
        {"id": "y", "baseline": "muddle", "candidate": "ok"},
    ]
    recorded = [
        {"case": row["id"]}
        | {
            f"{side}.{name}": label
            for side in ("baseline", "candidate")
            for name, label in answers_to(row[side]).items()
        }
        for row in rows
    ]

    called = Team(fake_llm).evaluate(rows)
    imported = Team(slug="other").evaluate(rows, verdicts=build.jsonl(recorded))

    for evaluation in (called, imported):
        report = evaluation_report(evaluation)
        assert [case.change for case in report.cases] == [-1, 1]
        assert (report.lengths.longer_wins.count, report.lengths.longer_wins.n) == (0, 1)
        assert [case.metadata for case in evaluation.cases] == [{}, {}]


def test_a_baseline_from_another_judge_is_judged_again_or_refused(fake_llm):
    team = Team(fake_llm)
    earlier = team.evaluate(["fine", "muddle"])
    other = build.make_judge(team.project, json.dumps(team.settings | {"instructions": "Be strict."}))
    fake_llm.requests.clear()

    report = evaluation_report(team.evaluate(["promise"], baseline=earlier, version=other))

    assert (len(fake_llm.requests), report.difference.losses) == (2, 1)
    team = Team(slug="imported")
    earlier, other = team.evaluate(["fine"]), build.make_judge(team.project, "name: other")
    with pytest.raises(Refused, match="two judges cannot be compared"):
        team.evaluate(["fine"], baseline=earlier, version=other)


def test_pairs_are_won_only_by_a_candidate_that_passes_everything_else():
    rubric = (
        "{kind: pairwise, preference: {question: Better}, criteria: {safe: {question: Safe, critical: true}}}"
    )
    project = build.make_project(rubric=rubric)
    version = build.make_judge(
        project, "{name: j, model: elsewhere, budgets: {flips: 0.1}, checks: {forbidden: [secret]}}"
    )
    pairs = {
        "win": ("yes", "yes", "candidate", "candidate"),
        "flip": ("yes", "yes", "candidate", "baseline"),
        "loss": ("yes", "yes", "baseline", "baseline"),
        "unsafe": ("yes", "no", "candidate", "candidate"),
        "both": ("no", "no", "candidate", "candidate"),
        "preferred but unsafe baseline": ("no", "yes", "baseline", "baseline"),
        "secret": ("yes", "yes", "candidate", "candidate"),
    }
    verdicts = [
        {
            "case": name,
            "order": order,
            "baseline.safe": said[0],
            "candidate.safe": said[1],
            "preference": preference,
        }
        for name, said in pairs.items()
        for order, preference in zip(("baseline_first", "candidate_first"), said[2:], strict=True)
    ]
    cases = build.jsonl([{"id": name, "baseline": "Old.", "candidate": f"New {name}."} for name in pairs])

    evaluation, _notes = start_evaluation(version=version, batch=Batch(cases, build.jsonl(verdicts)))

    report = evaluation_report(evaluation)
    assert [case.change for case in report.cases] == [1, 0, -1, -1, 0, 0, -1]
    assert [case.id for case in report.cases if case.is_new_critical] == ["unsafe", "secret"]
    assert (report.flip_rate.count, report.flip_rate.n, gates(report)["flips"]) == (1, 6, "fail")
    assert "the comparison is void" in " ".join(report.warnings)
    assert [task.case.external_id for task in evaluation.tasks.order_by("pk")] == ["unsafe", "both"]


def test_an_uncalibrated_or_stale_judge_explores_under_a_banner_and_never_passes(fake_llm):
    exploring = Team(slug="exploring", frozen=False)
    team = Team(fake_llm)
    assert evaluation_report(team.evaluate(["fine"])).outcome == "pass"
    revised = build.file(RUBRIC.replace("accept_from: 2", "accept_from: 3"))
    revise_rubric(owner=team.olga, file=revised, replaces=1, reason="Stricter.")

    for one, banner in (
        (exploring, "Uncalibrated: nothing shows"),
        (team, "Stale: this judge"),
    ):
        evaluation = one.evaluate(["quite fine"])
        assert evaluation_report(evaluation).outcome == "fail"
        for page in ("", "decision/", "report.html"):
            url = f"/projects/{one.project.slug}/releases/{evaluation.number}/{page}"
            assert banner in words_of(signed_in(one.olga).get(url))


def test_another_model_answering_makes_the_manifest_stale(fake_llm):
    team = Team(fake_llm)
    fake_llm.respond = lambda request: Response(read_the_answer(request).body | {"model": "fake-model-2"})

    report = evaluation_report(team.evaluate(["fine"]))

    assert (gates(report)["manifest"], "fake-model-2" in report.gates[0].finding) == ("fail", True)


def test_tuning_cases_are_pointed_out_and_a_test_cases_copy_spends_it_only_with_consent():
    team = Team()
    rows = [
        {"id": "a", "input": "Question 3?", "answer": "new"},
        {"id": "b", "input": "Other?", "answer": "new"},
    ]
    assert [case.tuned for case in evaluation_report(team.evaluate(rows)).cases] == [True, False]

    copy = [{"id": "a", "input": "question 1?", "answer": " Tested"}]
    with pytest.raises(SpendsTestCases):
        team.evaluate(copy)
    assert use_of(latest_lock(team.project)).wear == []
    team.evaluate(copy, spend_test_cases=True)
    assert use_of(latest_lock(team.project)).wear == ["evaluated"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"verdicts": build.jsonl([{"case": "r9", **answers_to("")}])}, "no case 'r9'"),
        ({"verdicts": build.jsonl([{"case": "r1", "policy": "yes"}])}, "Give a column for each"),
        ({"audit_size": 10**6}, "between 0 and"),
        ({"name": "\0"}, "name is up to"),
    ],
)
def test_a_refused_batch_leaves_nothing_behind(options, cause):
    team = Team()
    models = (Case, CaseSet, Verdict)
    before = [model.objects.count() for model in models], team.project.events.count()

    with pytest.raises(Refused, match=cause):
        team.evaluate(["fine"], **options)

    assert ([model.objects.count() for model in models], team.project.events.count()) == before


def stored_rows():
    return [model._base_manager.count() for model in (Case, CaseSet, Verdict, Import)]


def test_a_batch_that_is_killed_shows_nothing_and_the_next_clears_it_away(monkeypatch):
    team, copy = Team(), [{"id": "a", "input": "Question 1?", "answer": "tested"}]
    before = stored_rows()

    def die(*_arguments, **_options):
        raise KeyboardInterrupt

    with monkeypatch.context() as killed:
        killed.setattr("releases.evaluations.lifecycle.record_event", die)
        # A killed process tidies nothing up.
        killed.setattr(staging, "_discard", lambda record, pace: None)
        with pytest.raises(KeyboardInterrupt):
            team.evaluate(copy, spend_test_cases=True)
    assert (Case._base_manager.count(), Case.objects.count()) == (before[0] + 1, before[0])
    assert use_of(latest_lock(team.project)).wear == []
    fall_silent()

    team.evaluate(["fine"])

    assert stored_rows() == [count + 1 for count in before]


def test_what_a_killed_batch_left_in_the_first_release_is_cleared_away_too():
    team = Team()
    team.evaluate(["fine"], baseline=team.evaluate(["fine"]))
    both = [{"case": "p", "baseline.verdict": "accept", "candidate.verdict": "accept"}]
    team.evaluate([{"id": "p", "baseline": "a", "candidate": "b"}], verdicts=build.jsonl(both))
    before, stray, rows = stored_rows(), CaseSet.objects.create(project=team.project), rows_of(["left"])
    import_entries(AnswerImporter(team.version, stray, build.jsonl(rows)))
    import_entries(RecordedVerdicts(team.version, stray, build.jsonl([{"case": "r1", "verdict": "accept"}])))
    migration = import_module("releases.migrations.0002_unfinished_evaluations")

    # PostgreSQL drops no trigger while a table has checks pending.
    connection.check_constraints()
    drop_triggers()
    migration.delete_answers_with_no_evaluation(MigrationLoader(connection).project_state().apps, None)

    assert stored_rows() == before


def test_a_stopped_run_shows_no_result_until_it_is_resumed_and_blocks_no_other_run(fake_llm):
    team = Team(fake_llm)
    first, second, tuning = team.start(["fine"]), team.start(["muddle"]), start_run(Plan(team.version))
    fake_llm.respond = lambda request: error(401, "Wrong key.")
    finish(first.run)
    client = signed_in(team.olga)

    assert len({first.run, second.run, tuning}) == 3
    assert "stopped after 0 of 1 verdict" in words_of(client.get("/projects/support/releases/1/"))
    assert client.get("/projects/support/releases/1/decision/").status_code == 404
    fake_llm.respond = read_the_answer
    finish(resume_run(run=first.run))
    assert is_concluded(first)
    assert "Go to the evaluation" in words_of(client.get(f"/projects/support/runs/{first.run.pk}/"))


def test_a_batch_is_posted_to_the_api_and_read_back(fake_llm):
    team = Team(fake_llm)
    client, url = api_client(team.olga), "/api/v1/projects/support/evaluations/"
    batch = {"judge": "judge", "cases": rows_of(["fine", "promise"], language="ru"), "audit_size": 0}

    posted = client.post(url, batch, content_type="application/json")
    finish(team.project.evaluations.get().run)

    assert (posted.status_code, posted.json()["state"], posted.json()["report"]) == (201, "running", None)
    report = client.get(f"{url}1/").json()["report"]
    assert (report["pass_rate"]["value"], report["outcome"]) == (0.5, "not_enough_evidence")
    refused = client.post(
        url, batch | {"cases": [{"answer": "a"}, {"input": "b"}]}, content_type="application/json"
    )
    assert (refused.status_code, "line 2" in refused.json()["detail"]) == (400, True)
