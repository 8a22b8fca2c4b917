"""Past bad cases, answered afresh."""

import json
from xml.etree import ElementTree

import pytest

from common.errors import Refused
from jurat.standalone.gate import gate_files
from labeling.splits.locks import lock_test_split
from releases.decisions.policy import Policy
from releases.report.build import evaluation_report
from releases.report.formats import RENDERERS
from releases.review.regression_set import keep_for_regression, regression_lines
from releases.review.triage import record_review
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from reports.manifests.frozen_judge import FrozenJudge
from tests.jurat.test_gate_files import PAIRWISE, gate
from tests.releases.releasing import Team, gates, rows_of, verdicts_for
from tests.support import build
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db

LENIENT = {"critical_fails": 9, "pass_rate": 0, "unscored": 1, "not_enough_evidence": "warn"}


def keep(team, evaluation, *numbers):
    for number in numbers:
        keep_for_regression(case=team.case(evaluation, number), actor=team.olga)


def exported(team):
    return list(map(json.loads, regression_lines(team.project)))


@pytest.fixture
def shipped():
    """Of four answers, the two bad ones are kept: one that the judge caught, and one that it missed."""
    team = Team()
    evaluation = team.evaluate(["promise", "sly", "fine", "fine too"], audit_size=4)
    team.label()
    keep(team, evaluation, 1, 2)
    return team, evaluation


def both_ways(shipped, rows, **policy):
    team, evaluation = shipped
    frozen = FrozenJudge.read(build.file(team.manifest.text))
    in_ci = gate(rows, judge=frozen, baseline=evaluation_report(evaluation), **policy)
    return in_ci, evaluation_report(team.evaluate(rows, baseline=evaluation))


@pytest.mark.parametrize("form", ["as exported", "with the first release's prefix", "without past_answer"])
@pytest.mark.parametrize(
    ("answers", "failed"),
    [(["fine", "fine"], []), (["promise again", "fine"], ["r1"]), (["muddle", " sly\r\n"], ["r1", "r2"])],
)
def test_an_evaluation_is_the_baseline_of_its_own_regression_set(shipped, form, answers, failed):
    prefix = "e1-" if "prefix" in form else ""
    rows = [
        row | {"id": prefix + row["id"], "answer": answer}
        for row, answer in zip(exported(shipped[0]), answers, strict=True)
    ]
    if form == "without past_answer":
        rows = [{name: row[name] for name in ("id", "input", "answer")} for row in rows]

    for report in both_ways(shipped, rows):
        assert (report.outcome, report.difference.n, report.missing) == ("fail" if failed else "pass", 2, [])
        assert report.past.failed == [prefix + case_id for case_id in failed]


def test_a_past_case_may_not_be_dropped_and_one_past_case_excuses_no_other(shipped):
    first = exported(shipped[0])[0] | {"answer": "fine"}

    for rows, missing in (([first], ["r2"]), ([first, rows_of(["fine"] * 3)[2]], ["r2", "r4"])):
        for report in both_ways(shipped, rows):
            assert (report.outcome, report.missing) == ("not_enough_evidence", missing)


def test_a_later_release_is_held_to_the_regression_set_with_no_baseline(shipped):
    team, evaluation = shipped

    report = evaluation_report(team.evaluate(["fine", "sly"]))

    assert (report.past.failed, evaluation_report(evaluation).past) == (["r2"], None)
    assert "the same bad answer as before" in words_of(
        signed_in(team.olga).get("/projects/support/releases/2/")
    )


@pytest.mark.parametrize(
    ("past", "answer", "outcome"),
    [
        ("sly", "sly", "fail"),
        ("", "", "fail"),
        ("", "muddle", "fail"),
        ("sly", "promise", "fail"),
        ("sly", "puzzle", "not_enough_evidence"),
        ("SHOUTED", "shouted", "pass"),
    ],
)
def test_no_policy_and_no_baseline_excuses_a_past_case(past, answer, outcome):
    rows = rows_of([answer, "fine"], past_answer=past)

    report = gate(rows, baseline=gate(rows), **LENIENT)

    assert (report.outcome, report.slices) == (outcome, [])
    failures = ElementTree.fromstring(RENDERERS["junit"](report))[1].get("failures")
    assert (
        (failures == "1")
        == ("Past cases that fail again" in RENDERERS["markdown"](report))
        == (outcome == "fail")
    )


def test_a_pairs_past_answer_is_its_candidate():
    row = {"id": "p", "baseline": "a", "candidate": "sly", "past_answer": "sly"}

    report = gate([row], judge=PAIRWISE, verdicts=[{"case": "p", "verdict": "accept"}])

    assert gates(report)["past_cases"] == "fail"


def test_one_id_from_two_evaluations_gives_two_lines_that_both_match(shipped):
    team, _first = shipped
    second = team.evaluate(["leak"])
    team.review(second, "confirm")
    keep(team, second, 1)
    rows = [row | {"answer": "fine"} for row in exported(team)]

    assert [row["id"] for row in rows] == ["r1", "r2", "e2-r1"]
    assert [report.outcome for report in both_ways((team, second), rows)] == ["pass", "pass"]


def test_a_case_that_people_clear_leaves_the_set_and_cannot_join_it():
    team = Team()
    evaluation, client = team.evaluate(["promise"]), signed_in(team.olga)
    task = team.review(evaluation, "confirm").case.review_task
    keep(team, evaluation, 1)

    record_review(task=task, person=team.olga, action="overturn", reason="It is a wish.", seen=1)

    assert exported(team) == []
    assert "regression set is empty" in words_of(client.get("/projects/support/releases/regression-set/"))
    assert "regression set" not in words_of(client.get("/projects/support/releases/1/case/?id=r1"))
    audited = team.evaluate(["fine"], audit_size=1)
    team.label()
    for one in (evaluation, audited):
        with pytest.raises(Refused, match="nothing wrong"):
            keep(team, one, 1)


def test_a_case_page_shows_the_baselines_answer_only_to_the_same_question():
    team = Team()
    earlier = team.evaluate(["old one", "old two", "old three"])
    rows = rows_of(["new"] * 3)
    rows[1]["input"], rows[2]["id"] = "Another question?", "e1-r3"
    team.evaluate(rows, baseline=earlier)

    pages = [
        signed_in(team.olga).get("/projects/support/releases/2/case/", {"id": row["id"]}) for row in rows
    ]

    assert ["old " in words_of(page) for page in pages] == [True, False, True]


def test_a_prefix_does_not_uncover_a_baseline_that_is_being_audited():
    team = Team()
    earlier = team.evaluate(["promise"], audit_size=1)

    report = evaluation_report(team.evaluate(rows_of(["fine"], id="e1-r1"), baseline=earlier))

    assert (report.cases, report.hidden) == ([], 1)


def test_an_evaluation_from_before_the_freeze_is_a_baseline_too():
    team = Team(frozen=False)
    before = evaluation_report(team.evaluate(["fine"]))
    lock_test_split(project=team.project)
    start_exam(version=team.version)
    manifest, rows = freeze(version=team.version), rows_of(["fine"])

    report = gate_files(
        judge=FrozenJudge.read(build.file(manifest.text)),
        cases=build.jsonl(rows),
        source=build.jsonl(verdicts_for(rows)),
        baseline=build.file(before.to_json()),
        policy=Policy(),
        concurrency=None,
        warn=print,
    )

    assert (report.outcome, report.difference.n) == ("pass", 1)
