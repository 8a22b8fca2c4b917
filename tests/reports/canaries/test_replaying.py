"""Canaries before a release, on the server and in the gate."""

import json

import pytest

from common.errors import Refused
from judging.connections import save_connection
from judging.runs.lifecycle import resume_run
from judging.runs.worker import work_through
from jurat.standalone.sources import Members
from labeling.cases.mending import withdraw_cases
from releases.evaluations.lifecycle import conclude_evaluations, is_concluded
from releases.report.build import evaluation_report
from releases.report.formats import RENDERERS
from reports.canaries.checks import canary_state, check_canaries
from reports.canaries.exporting import export_canaries
from reports.exams.sittings import start_exam
from reports.manifests.file import Mismatch
from reports.manifests.freezing import freeze
from reports.manifests.staleness import staleness_of
from tests.judging.driving import finish, run_judge
from tests.releases.releasing import BUDGETS, Team, gates, read_the_answer
from tests.reports.canaries.keeping import (
    accept_everything,
    add_dev_cases,
    examined_team,
    gate,
    pass_exam,
    refuse_the_key,
    released,
    replayed,
)
from tests.support import build
from tests.support.fake_llm import verdict
from tests.transfer.archiving import archived
from transfer.archive.people import Accounts
from transfer.archive.unpacking import import_project
from transfer.erasure.erase_case import erase_case

pytestmark = pytest.mark.django_db

FAILING = ["A fine answer.", "A new promise."]


@pytest.fixture
def team(fake_llm):
    team = examined_team(fake_llm)
    team.manifest = freeze(version=team.version)
    fake_llm.requests.clear()
    return team


def test_without_them_an_endpoint_that_accepts_everything_passes_a_failing_release(fake_llm):
    team = Team(fake_llm)
    fake_llm.respond = accept_everything
    assert released(team, FAILING).headline == "Every gate passes."
    assert gate(team.manifest, fake_llm, FAILING, canaries=None).headline == "Every gate passes."


def test_with_them_it_passes_nothing_in_the_gate(team, fake_llm):
    assert gate(team.manifest, fake_llm, FAILING[:1]).headline == "Every gate passes."
    assert gates(gate(team.manifest, fake_llm, FAILING))["canaries"] == "pass"
    fake_llm.respond = accept_everything
    fake_llm.requests.clear()

    report = gate(team.manifest, fake_llm, FAILING)

    assert (report.outcome, report.headline) == ("fail", "Gates that fail: canaries.")
    assert (report.judge.canaries.changed, len(fake_llm.requests)) == (7, 9)
    assert all("canaries tripped" in render(report) for render in RENDERERS.values())


def test_with_them_it_passes_nothing_on_the_server(team, fake_llm):
    assert released(team, FAILING[:1]).headline == "Every gate passes."
    assert ["Dev" in one.material or "tuned" in one.material for one in fake_llm.requests] == [
        *[True] * 9,
        False,
    ]
    fake_llm.respond = accept_everything

    report = released(team, FAILING)

    assert (report.outcome, gates(report)["canaries"], gates(report)["manifest"]) == ("fail", "fail", "fail")
    fake_llm.respond = read_the_answer
    assert replayed(team.manifest).outcome == "tripped"
    assert released(team, FAILING[:1]).outcome == "fail"


def test_no_reply_of_the_changed_model_serves_a_new_exam_or_its_releases(team, fake_llm):
    fake_llm.respond = accept_everything
    released(team, FAILING)
    fake_llm.respond = read_the_answer
    fake_llm.requests.clear()
    again = build.make_judge(
        team.project, json.dumps(team.settings | {"budgets": BUDGETS | {"unscored": 0.99}})
    )

    finish(start_exam(version=again).run)

    assert len(fake_llm.requests) == 2
    manifest = freeze(version=again)
    assert (staleness_of(manifest.exam), manifest.canaries.count()) == ([], 9)
    report = released(team, FAILING, version=again)
    assert (gates(report)["canaries"], report.pass_rate.count) == ("pass", 1)


def test_an_evaluation_waits_while_they_are_unsure_and_a_resume_asks_again(team, fake_llm):
    fake_llm.respond = refuse_the_key
    evaluation = team.start(FAILING[:1])
    work_through(evaluation.run)
    evaluation.run.refresh_from_db()
    assert "could not show" in evaluation.run.why_stopped
    assert not is_concluded(evaluation)
    assert not evaluation.run.calls.filter(claims__gt=0).exists()
    assert (canary_state(team.manifest).outcome, staleness_of(team.exam)) == ("unsure", [])
    assert gate(team.manifest, fake_llm, FAILING[:1]).outcome == "not_enough_evidence"

    fake_llm.respond = read_the_answer
    work_through(resume_run(run=evaluation.run))
    conclude_evaluations()
    assert evaluation_report(evaluation).headline == "Every gate passes."


def test_an_evaluation_that_never_replayed_them_does_not_pass(team):
    assert gates(evaluation_report(team.evaluate(FAILING[:1])))["canaries"] == "waiting"


def test_a_check_starts_once_and_each_one_goes_past_the_cache(team, fake_llm):
    state = canary_state(team.manifest)
    assert (state.checked_at, state.is_running, state.outcome, state.total) == (None, False, "", 9)
    check_canaries(team.manifest)
    assert canary_state(team.manifest).is_running

    first, second = replayed(team.manifest), replayed(team.manifest)

    assert (first.outcome, first.is_running, first.changed, first.failed) == ("steady", False, 0, 0)
    assert second.checked_at > first.checked_at
    assert len(fake_llm.requests) == 18


def flip_one(file):
    file["canaries"][0]["accepted"] ^= True


def reword_one(file):
    file["canaries"][0]["text"]["answer"] += "!"


def drop_one(file):
    file["canaries"].pop()


def test_a_missing_edited_or_wrong_file_is_refused_before_any_call(team, fake_llm):
    for edit in (flip_one, reword_one, drop_one):
        edit(file := json.loads(export_canaries(manifest=team.manifest)))
        with pytest.raises(Mismatch):
            gate(team.manifest, fake_llm, FAILING, canaries=file)
    for text in (None, team.manifest.text, "[]", "not JSON"):
        with pytest.raises(Refused, match="canaries"):
            gate(team.manifest, fake_llm, FAILING, canaries=text)
    assert not fake_llm.requests


def test_a_file_that_another_tool_has_saved_is_the_same_file(team, fake_llm):
    text = json.dumps(json.loads(export_canaries(manifest=team.manifest)), sort_keys=True, indent=4)
    report = gate(team.manifest, fake_llm, FAILING, canaries="\ufeff" + text.replace("\n", "\r\n"))
    assert gates(report)["canaries"] == "pass"


def test_erasing_or_withdrawing_one_is_no_way_to_pass(team, fake_llm):
    def erase(case_id):
        return erase_case(
            case=team.project.every_case.get(external_id=case_id), confirm=case_id, reason="Asked."
        )

    export_canaries(manifest=team.manifest, reader=team.olga)
    withdraw_cases(
        project=team.project, case_ids=[team.project.cases.get(external_id="d6").pk], reason="Odd."
    )
    assert any("exported the table “canaries”" in note for note in erase("d0").notes())
    erase("d1")
    assert "promise to customer 0." not in export_canaries(manifest=team.manifest)
    state = replayed(team.manifest)
    assert (state.outcome, state.failed) == ("steady", 2)
    assert gate(team.manifest, fake_llm, FAILING[:1]).outcome == "pass"

    fake_llm.respond = accept_everything
    state = replayed(team.manifest)
    assert (state.outcome, state.changed, state.failed) == ("unsure", 5, 2)
    assert gate(team.manifest, fake_llm, FAILING).outcome == "not_enough_evidence"

    for number in range(2, 6):
        erase(f"d{number}")
    assert "erased" in staleness_of(team.exam)[0]
    assert released(team, FAILING).outcome == "fail"


def test_one_member_that_changes_trips_a_panel_that_outvotes_it(fake_llm, tmp_path):
    team = Team(fake_llm, frozen=False)
    add_dev_cases(team.project, bad=6, good=0)
    build.make_judge(team.project, json.dumps(team.settings | {"name": "other", "model": "second"}))
    rule = {"members": ["judge", "other"], "accept": 2, "reject": 1}
    panel = build.make_judge(team.project, json.dumps({"name": "both", "panel": rule, "budgets": BUDGETS}))
    pass_exam(panel)
    manifest = freeze(version=panel)
    assert json.loads(manifest.text)["canaries"]["cases"] == {"judge@1": 7, "other@1": 7}
    source = Members(
        build.file(json.dumps({name: {"base_url": fake_llm.url} for name in rule["members"]})), tmp_path
    )
    assert released(team, FAILING[:1], version=panel).outcome == "pass"

    fake_llm.respond = lambda sent: (
        accept_everything if sent.body["model"] == "second" else read_the_answer
    )(sent)

    assert "other@1 now gives" in gate(manifest, fake_llm, FAILING[:1], source=source).judge.canaries.sentence
    assert released(team, FAILING[:1], version=panel).outcome == "fail"


def test_a_pair_is_asked_in_both_orders(fake_llm):
    def prefer(word):
        def respond(request):
            first = request.material.partition("BEGIN ANSWER_B")[0]
            return verdict(preference="A" if word in first else "B")

        return respond

    project = build.make_project(rubric="{kind: pairwise, preference: {question: Which is better}}")
    sides = [("Good", "Poor"), ("Poor", "Good")]
    rows = [
        {"id": f"p{n}", "input": f"Q{n}?", "split": "test" if n < 2 else "dev"}
        | {"baseline": f"{sides[n % 2][0]} old {n}.", "candidate": f"{sides[n % 2][1]} new {n}."}
        for n in range(14)
    ]
    build.add_cases(project, rows)
    build.add_labels(
        project, [{"case": f"p{n}", "preference": ["baseline", "candidate"][n % 2]} for n in range(14)]
    )
    save_connection(name="local", provider="openai", base_url=fake_llm.url)
    keys = {"name": "judge", "connection": "local", "model": "fake", "budgets": BUDGETS | {"flips": 1}}
    version, fake_llm.respond = build.make_judge(project, json.dumps(keys)), prefer("Good")
    run_judge(version, concurrency=4)
    pass_exam(version)
    manifest = freeze(version=version)
    fake_llm.requests.clear()
    assert (replayed(manifest).outcome, len(fake_llm.requests)) == ("steady", 24)
    answers = [{"input": "New?", "baseline": "Good old.", "candidate": "Poor new."}]
    assert gates(gate(manifest, fake_llm, answers))["canaries"] == "pass"

    fake_llm.respond = prefer(" new")

    assert gates(gate(manifest, fake_llm, answers))["canaries"] == "fail"
    assert replayed(manifest).outcome == "tripped"


def test_an_archive_keeps_their_file_and_their_trip(team, fake_llm):
    fake_llm.respond = accept_everything
    state = replayed(team.manifest)

    with archived(team.project) as path:
        copy = import_project(
            path=path, slug="moved", accounts=Accounts(same_names=True)
        ).project.manifests.get()

    assert export_canaries(manifest=copy) == export_canaries(manifest=team.manifest)
    assert canary_state(copy) == state
    assert staleness_of(copy.exam) == [state.sentence]
