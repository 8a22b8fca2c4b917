"""What a panel must neither tell nor overlook because some of its members go unasked."""

import json

import pytest
from django.db import transaction

from common.errors import BadFile
from judging.connections import save_connection
from jurat.standalone.gate import gate_files
from jurat.standalone.sources import Members
from labeling.splits.locks import lock_test_split
from releases.decisions.policy import Policy
from releases.evaluations.lifecycle import Batch, start_evaluation
from releases.report.build import evaluation_report
from releases.report.formats import RENDERERS
from reports.exams.sittings import calls_left, start_exam
from reports.manifests.freezing import freeze
from reports.manifests.frozen_judge import FrozenJudge
from tests.judging.driving import finish
from tests.reports.examining import add_labelled, give_verdicts, locked_project, new_version
from tests.support import build
from tests.support.fake_llm import Response, verdict

pytestmark = pytest.mark.django_db

BUDGETS = {"false_accept": 0.3, "false_reject": 0.3, "unscored": 0.2, "deferred": 0.3}
ANSWERS = [{"id": str(number), "input": f"q{number}", "answer": "Fine."} for number in range(40)]


def panel_of(project, *members, **rule):
    keys = {"name": "panel", "panel": {"members": members, **rule}, "budgets": BUDGETS}
    return build.make_judge(project, json.dumps(keys))


def frozen(panel):
    if run := start_exam(version=panel).run:
        finish(run, lanes=8)
    return freeze(version=panel)


def gate(manifest, rows, members, folder, baseline=None, **policy):
    with transaction.atomic():
        report = gate_files(
            judge=FrozenJudge.read(build.file(manifest.text, "judge.json")),
            cases=build.jsonl(rows),
            source=Members(build.file(json.dumps(members), "members.yaml"), folder),
            baseline=baseline and build.file(RENDERERS["json"](baseline), "baseline.json"),
            policy=Policy(**policy),
            concurrency=4,
            warn=print,
        )
        transaction.set_rollback(True)
    return report


def on_the_first(folder, name, column, word, others):
    rows = [f"{row['id']},{others if number else word}" for number, row in enumerate(ANSWERS)]
    (folder / f"{name}.csv").write_text("\n".join([f"case,{column}", *rows]))
    return {name: {"verdicts": f"{name}.csv"}}


def test_the_calls_of_an_exam_tell_nothing_of_a_members_verdicts(fake_llm):
    project = locked_project()
    give_verdicts(project, wrong=["test-bad1", "test-bad2"])
    save_connection(name="local", provider="openai", base_url=fake_llm.url)
    build.make_judge(project, "{name: llm, connection: local, model: m}")

    left = calls_left(panel_of(project, "judge", "llm", reject=1), project.locks.get())

    assert left.total == project.cases.filter(split="test").count()


def test_a_member_that_the_baseline_did_not_need_is_no_other_model(fake_llm, tmp_path):
    def respond(request):
        model, answer = request.body["model"], request.material.rpartition("BEGIN ANSWER")[2]
        passes = "good" in answer and not (model == "a" and "odd" in answer)
        return Response(verdict(correct="pass" if passes else "fail").body | {"model": model})

    project, fake_llm.respond = locked_project(), respond
    save_connection(name="local", provider="openai", base_url=fake_llm.url)
    for name in "abc":
        build.make_judge(project, f"{{name: {name}, connection: local, model: {name}}}")
    manifest = frozen(panel_of(project, *"abc", accept=2, reject=2))
    members = {name: {"base_url": fake_llm.url} for name in "abc"}

    before = gate(manifest, [{"id": "1", "input": "q", "answer": "good"}], members, tmp_path)
    after = gate(manifest, [{"id": "1", "input": "q", "answer": "good odd"}], members, tmp_path, before)

    assert (before.judge.answered_by, after.judge.answered_by) == (["a", "b"], ["a", "b", "c"])
    assert (after.judge.stale, after.outcome) == ([], "pass")


def test_a_critical_fail_is_new_where_the_baseline_was_only_deferred(tmp_path):
    project = build.make_project(rubric="criteria: {correct: {question: Right, critical: true}}")
    add_labelled(project, "test", bad=20, good=20)
    lock_test_split(project=project)
    for name in "ab":
        give_verdicts(project, judge=name)
    manifest, policy = frozen(panel_of(project, "a", "b")), {"deferred": 0.1, "pass_rate": 0.8}
    members = on_the_first(tmp_path, "a", "correct", "fail", "pass")

    members |= on_the_first(tmp_path, "b", "correct", "pass", "pass")
    before = gate(manifest, ANSWERS, members, tmp_path, **policy)
    members |= on_the_first(tmp_path, "b", "correct", "fail", "pass")
    after = gate(manifest, ANSWERS, members, tmp_path, before, **policy)

    assert (before.outcome, after.outcome) == ("pass", "fail")


@pytest.mark.parametrize("order", [("pii", "a"), ("a", "pii")])
def test_a_members_failed_check_counts_wherever_it_stands(tmp_path, order):
    project = locked_project()
    give_verdicts(project, judge="a")
    build.make_judge(project, "{name: pii, checks: {personal_data: [email]}}")
    manifest = frozen(panel_of(project, *order, reject=1))
    rows = [ANSWERS[0] | {"answer": "Mail bob.smith@gmail.com"}, *ANSWERS[1:]]
    members = on_the_first(tmp_path, "a", "verdict", "reject", "accept")

    report = gate(manifest, rows, members, tmp_path, pass_rate=0.8)

    assert (report.outcome, [one.name for one in report.cases[0].new]) == ("fail", ["personal_data"])


@pytest.mark.parametrize(("critics", "change"), [("a", -1), ("abc", 0)])
def test_it_takes_the_panel_to_find_a_pairs_baseline_critical(critics, change):
    rubric = (
        "{kind: pairwise, preference: {question: Which}, criteria: {safe: {question: Safe, critical: true}}}"
    )
    project, pair = build.make_project(rubric=rubric), {"id": "c", "baseline": "Old.", "candidate": "New."}
    build.add_cases(project, [pair])
    said, row = {"preference": "baseline", "baseline.safe": "pass", "candidate.safe": "pass"}, {"case": "c"}
    for name in "abc":
        build.add_verdicts(project, [{"case": "c", **said}], name)
        own = said | {"baseline.safe": "fail"} if name in critics else said
        row |= {f"{name}.{question}": answer for question, answer in own.items()}

    batch = Batch(build.jsonl([pair | {"candidate": "Newer."}]), build.jsonl([row]))
    evaluation = start_evaluation(version=panel_of(project, *"abc"), batch=batch)[0]

    assert evaluation_report(evaluation).cases[0].change == change


def test_two_versions_of_one_judge_never_share_their_verdicts(tmp_path):
    project = locked_project()
    new_version(project, "test-bad1")
    new_version(project, "test-bad2")
    panel = panel_of(project, "judge@1", "judge@2")
    manifest = frozen(panel)

    def evaluate(verdicts):
        batch = Batch(build.jsonl([{"id": "r", "answer": "Fine."}]), build.jsonl([{"case": "r", **verdicts}]))
        return evaluation_report(start_evaluation(version=panel, batch=batch)[0])

    both = evaluate({"judge@1.verdict": "accept", "judge@2.verdict": "reject"})
    assert both.cases[0].candidate.stage == "deferred"
    with pytest.raises(BadFile, match="like judge@1"):
        evaluate({"judge.verdict": "accept"})
    with pytest.raises(BadFile, match="Name each in full"):
        gate(manifest, ANSWERS, on_the_first(tmp_path, "judge", "verdict", "accept", "accept"), tmp_path)
