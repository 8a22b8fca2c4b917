"""A judge whose model has changed, or that an audit contradicts, must earn its pass again."""

import json

import pytest

from common.errors import Refused
from judging.connections import save_connection
from labeling.splits.locks import lock_test_split
from releases.report.build import evaluation_report
from reports.calibration.build import project_report
from reports.exams.sittings import exam_report, start_exam
from reports.manifests.freezing import freeze
from reports.manifests.staleness import staleness_of
from reports.render.formats import render_report
from tests.judging.driving import connected_judge, finish, run_judge, step
from tests.releases.releasing import BUDGETS as ANY_RESULT
from tests.releases.releasing import Team, gates
from tests.reports.examining import BUDGETS, add_labelled, locked_project
from tests.support import build
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import Response, verdict

pytestmark = pytest.mark.django_db

LOOSER = BUDGETS.replace("0.2", "0.25")
MOSTLY_MISSED = ["sly"] * 39 + ["promise"]


def named(model, response):
    return Response(response.body | {"model": model})


def rightly(request):
    return verdict(correct="fail" if "-bad" in request.material else "pass")


def accepting_all(request):
    return named("fake-model-2", verdict(correct="pass"))


def sit(version):
    if run := start_exam(version=version).run:
        finish(run, lanes=4)
    return version.exams.order_by("number").last()


@pytest.fixture
def passed(fake_llm):
    fake_llm.respond = rightly
    return sit(connected_judge(fake_llm, project=locked_project(bad=10, good=10), extra=BUDGETS))


@pytest.fixture
def outdated(passed, fake_llm):
    """Another model, which accepts everything, has since answered on dev."""
    fake_llm.respond = accepting_all
    run_judge(passed.version)
    fake_llm.requests.clear()
    return passed


def test_another_budget_calls_no_model_while_the_judge_is_current(passed, fake_llm):
    fake_llm.requests.clear()

    exam = sit(connected_judge(fake_llm, project=passed.project, extra=LOOSER))

    assert (exam.outcome, staleness_of(exam), fake_llm.requests) == ("pass", [], [])


@pytest.mark.parametrize(
    "source",
    [
        f"name: judge\nconnection: local\n{LOOSER}",
        f"name: renamed\nconnection: local\n{BUDGETS}",
        f"name: judge\nconnection: local\nmax_characters: 9000\n{BUDGETS}",
        f"name: judge\nconnection: twin\n{BUDGETS}",
    ],
)
def test_replies_from_before_a_change_of_model_serve_no_exam(outdated, fake_llm, source):
    save_connection(name="twin", provider="openai", base_url=fake_llm.url)

    report = exam_report(sit(build.make_judge(outdated.project, f"model: some-model\n{source}")))

    assert (report.outcome, report.confusion.fp, len(fake_llm.requests)) == ("fail", 10, 20)
    assert (report.judge.answered_by, report.retried) == (["fake-model-2"], 0)


def test_the_new_models_replies_are_asked_once_and_its_pass_is_current(outdated, fake_llm):
    fake_llm.respond = lambda request: named("fake-model-2", rightly(request))

    exams = [sit(connected_judge(fake_llm, project=outdated.project, extra=one)) for one in (LOOSER, BUDGETS)]

    assert [(exam.outcome, staleness_of(exam)) for exam in exams] == [("pass", [])] * 2
    assert len(fake_llm.requests) == 20


def test_a_change_of_model_that_an_exam_itself_meets_keeps_it_open(passed, fake_llm):
    add_labelled(passed.project, "more", bad=0, good=2, split="test")
    lock_test_split(project=passed.project)
    fake_llm.respond = accepting_all

    assert sit(passed.version) == passed
    assert exam_report(sit(passed.version)).confusion.fp == 10


def test_an_endpoint_that_takes_turns_among_models_has_not_changed(fake_llm):
    fake_llm.respond = lambda request: named(f"model-{len(fake_llm.requests) % 2}", rightly(request))
    version = connected_judge(fake_llm, project=locked_project(bad=10, good=10), extra=BUDGETS)
    step(start_exam(version=version).run)
    exam = sit(version)
    run_judge(version)

    again = sit(connected_judge(fake_llm, project=version.project, extra=LOOSER))

    assert (staleness_of(exam), staleness_of(again), len(fake_llm.requests)) == ([], [], 26)


def test_a_stale_judge_is_never_called_fit_and_cannot_be_frozen(outdated):
    report = exam_report(outdated)

    for told in (render_report(report, name) for name in ("text", "html")):
        assert "Do not rely on it: its exam is stale." in told
        assert "fit to be frozen" not in told
    assert "fake-model-2" in json.loads(report.to_json())["exam"]["stale"][0]
    assert "its exam is stale" in render_report(project_report(outdated.version), "text")
    with pytest.raises(Refused, match="stale"):
        freeze(version=outdated.version)


def contradicted(team):
    evaluation = team.evaluate(MOSTLY_MISSED, audit_size=40)
    assert staleness_of(team.manifest.exam) == []
    team.label()
    return evaluation


def with_another_budget(team):
    return build.make_judge(
        team.project, json.dumps(team.settings | {"budgets": ANY_RESULT | {"unscored": 0.9}})
    )


def test_an_audit_that_contradicts_the_calibration_makes_the_manifest_stale():
    team = Team()
    earlier, twin = team.evaluate(["fine"]), sit(with_another_budget(team))
    unrelated = build.make_judge(team.project, json.dumps(team.settings | {"name": "other"}))
    build.add_verdicts(
        team.project, [{"case": "c1", "verdict": "accept"}, {"case": "c2", "verdict": "reject"}], "other"
    )

    evaluation = contradicted(team)

    (reason,) = staleness_of(team.manifest.exam)
    assert "audit of evaluation 2" in reason
    assert "at least 86.8% of bad answers" in reason
    assert (staleness_of(twin), staleness_of(sit(unrelated))) == ([reason], [])
    assert [gates(evaluation_report(one))["manifest"] for one in (earlier, evaluation)] == ["fail"] * 2
    assert reason in words_of(signed_in(team.olga).get("/projects/support/exams/1/"))


def test_an_audit_before_the_freeze_counts_too():
    team = Team(frozen=False)
    lock_test_split(project=team.project)
    sit(team.version)
    team.evaluate(MOSTLY_MISSED, audit_size=40)
    team.label()

    with pytest.raises(Refused, match="stale"):
        freeze(version=team.version)


def test_after_such_an_audit_the_judge_is_asked_afresh(fake_llm):
    team = Team(fake_llm)
    contradicted(team)
    fake_llm.requests.clear()

    exam = sit(with_another_budget(team))

    assert (len(fake_llm.requests), staleness_of(exam)) == (2, [])


def test_after_such_an_audit_imported_verdicts_serve_no_exam():
    team = Team()
    contradicted(team)

    with pytest.raises(Refused, match="before an audit contradicted"):
        start_exam(version=with_another_budget(team))


def test_one_miss_in_a_small_batch_contradicts_nothing():
    team = Team()
    team.evaluate(["sly"], audit_size=1)
    team.label()

    assert staleness_of(team.manifest.exam) == []
