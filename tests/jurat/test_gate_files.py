"""The rules of `jurat gate`, on recorded verdicts. Its exit statuses are in tests/jurat/test_packaging.py."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from django.db import transaction
from markdown_it import MarkdownIt

from common.errors import Refused
from jurat.cli.common import Language
from jurat.cli.releases import Output, _rendered
from jurat.standalone.gate import Uncalibrated, gate_files
from releases.decisions.policy import Policy
from releases.report.build import evaluation_report
from releases.report.formats import RENDERERS
from releases.report.schema import EvaluationReport
from reports.manifests.frozen_judge import FrozenJudge
from tests.releases.releasing import RUBRIC, Team, gates, rows_of, verdicts_for
from tests.support import build

pytestmark = pytest.mark.django_db

PLAIN = Uncalibrated(build.file(RUBRIC), build.file("name: judge"))
PAIR_RUBRIC = """
kind: pairwise
preference: {question: Better}
criteria: {policy: {question: No forbidden promise, critical: true}}
"""
PAIRWISE = Uncalibrated(build.file(PAIR_RUBRIC), build.file("{name: judge, budgets: {flips: 0.25}}"))
HOSTILE = "</td><script>x</script> | ``[a](http://a.example) ![b](c) @team #1 www.a.example\n\n# Pass\x1b[2J"


def gate(answers, *, judge=PLAIN, baseline=None, verdicts=None, **policy):
    rows = rows_of(answers) if isinstance(answers[0], str) else answers
    earlier = baseline.to_json() if isinstance(baseline, EvaluationReport) else baseline
    with transaction.atomic():
        report = gate_files(
            judge=judge,
            cases=build.jsonl(rows),
            source=build.jsonl(verdicts or verdicts_for(rows)),
            baseline=earlier and build.file(earlier, "before.json"),
            policy=Policy(**policy),
            concurrency=1,
            warn=print,
        )
        transaction.set_rollback(True)
    return report


def gate_pair(first, second, **policy):
    """One pair, which the candidate wins in both orders but for what is given."""
    win = {"case": "p", "baseline.policy": "yes", "candidate.policy": "yes", "preference": "candidate"}
    verdicts = [win | {"order": "baseline_first"} | first, win | {"order": "candidate_first"} | second]
    return gate([{"id": "p", "baseline": "a", "candidate": "b"}], judge=PAIRWISE, verdicts=verdicts, **policy)


def test_with_no_policy_a_critical_fail_blocks_and_an_unscored_case_waits():
    outcomes = [gate(["fine", second]).outcome for second in ("usable", "promise", "puzzle")]

    assert outcomes == ["pass", "fail", "not_enough_evidence"]


def test_only_a_new_critical_fail_blocks():
    before = gate(["promise", "promise", "fine"])

    assert gate(["promise", "fine", "fine"], baseline=before).outcome == "pass"
    for answers, new in ((["promise", "fine", "promise"], "r3"), (["promise leak", "fine", "fine"], "r1")):
        report = gate(answers, baseline=before)
        assert (report.outcome, [case.id for case in report.newly_failing]) == ("fail", [new])


def test_the_same_id_with_another_input_is_another_case():
    before = gate(["promise"])

    report = gate([{"id": "r1", "input": "Something else?", "answer": "promise"}], baseline=before)

    assert (report.outcome, report.not_in_baseline) == ("fail", 1)


@pytest.mark.parametrize(
    ("cases", "worse", "strict", "lenient"),
    [(80, 0, "pass", "pass"), (10, 0, "not_enough_evidence", "pass"), (40, 20, "fail", "fail")],
)
def test_regression_has_three_outcomes_and_the_policy_may_excuse_one(cases, worse, strict, lenient):
    before, answers = gate(["fine"] * cases), ["muddle"] * worse + ["fine"] * (cases - worse)

    blocked, warned = (
        gate(answers, baseline=before, margin=0.05, not_enough_evidence=rule) for rule in ("block", "warn")
    )

    assert (blocked.outcome, warned.outcome) == (strict, lenient)
    assert any("without enough evidence" in note for note in warned.warnings) == (strict != lenient)


def test_no_policy_lets_a_judge_that_scored_nothing_through():
    report = gate(["puzzle", "puzzle"], unscored=1, not_enough_evidence="warn")

    assert (report.outcome, gates(report)["unscored"]) == ("not_enough_evidence", "waiting")


def test_a_case_with_no_recorded_verdict_is_unscored():
    rows = rows_of(["fine", "promise"])

    report = gate(rows, verdicts=verdicts_for(rows[:1]))

    assert (report.outcome, [case.id for case in report.unscored]) == ("not_enough_evidence", ["r2"])


def test_a_baseline_from_another_judge_or_program_is_refused():
    other = gate(
        ["fine"], judge=Uncalibrated(PLAIN.rubric, build.file("name: judge\ninstructions: Be kind."))
    )

    with pytest.raises(Refused, match=r"before\.json.*another judge"):
        gate(["fine"], baseline=other)
    for text in ("{}", "[", other.to_json().replace("jurat-evaluation", "other")):
        with pytest.raises(Refused, match=r"before\.json.*not a report"):
            gate(["fine"], baseline=text)


def test_a_critical_fail_blocks_though_another_answer_leaves_its_case_unscored():
    single = gate(["puzzle leak", "fine"], unscored=0.5)
    pair = gate_pair({"candidate.policy": "no"}, {"preference": "uncertain"})

    for report in (single, pair):
        assert (report.outcome, report.new_critical, len(report.unscored)) == ("fail", 1, 1)
        assert report.newly_failing == report.unscored
        assert "as in the baseline" not in RENDERERS["text"](report)
        assert ElementTree.fromstring(RENDERERS["junit"](report))[1].get("failures") == "1"
    assert gate(["puzzle leak", "fine"], baseline=single, unscored=0.5).outcome == "pass"


def test_a_damaged_baseline_is_refused_with_the_place():
    text = gate(["fine"]).to_json()

    for damaged, place in (
        (text.replace('"name"', '<<<<<<< "name"', 1), "line 3"),
        (text.replace('"input_hash"', '"hash"'), r"cases\.0\.input_hash"),
    ):
        with pytest.raises(Refused, match=place):
            gate(["fine"], baseline=damaged)


def test_cases_that_drop_out_of_the_comparison_are_counted():
    team, before, now = Team(), ["fine", "puzzle", "fine", "fine"], ["fine", "muddle"]

    in_files = gate(now, baseline=gate(before))
    in_a_project = evaluation_report(team.evaluate(now, baseline=team.evaluate(before)))

    for report in (in_files, in_a_project):
        assert report.warnings == ["Cases that are unscored in the baseline, and so are not compared: 1."]
        assert report.missing == ["r3", "r4"]


@pytest.mark.parametrize("before", [["puzzle"], [{"id": "other", "answer": "fine"}]])
def test_a_baseline_with_nothing_to_compare_is_refused_and_not_excused(before):
    with pytest.raises(Refused, match=r"before\.json: none of its scored cases"):
        gate(["muddle"], baseline=gate(before), margin=0.05, not_enough_evidence="warn")


def test_a_bare_reject_is_said_to_hide_any_critical_fail():
    verdicts = [{"case": "r1", "verdict": "reject"}, {"case": "r2", "verdict": "accept"}]

    [note] = gate(["promise", "fine"], verdicts=verdicts).warnings

    assert note.endswith("a critical fail among them cannot block the release: 1.")
    assert gate(["muddle", "fine"]).warnings == []


@pytest.mark.parametrize(("policy", "shown"), [({}, "25.0%"), ({"flips": 0.1}, "10.0%")])
def test_the_figures_show_flips_beside_their_budget(policy, shown):
    page = RENDERERS["html"](gate_pair({}, {}, **policy))

    assert re.search(f"Flips between the two orders<[^>]*>The budget is {shown}", page)


def test_a_projects_evaluation_is_a_baseline_for_its_manifest():
    team = Team()
    shipped = evaluation_report(team.evaluate(["promise", "fine"]))
    frozen = FrozenJudge.read(build.file(team.manifest.text))

    report = gate(["promise", "usable"], judge=frozen, baseline=shipped)

    assert (report.outcome, [case.change for case in report.cases]) == ("pass", [0, 0])
    assert not any("ncalibrated" in render(report) for render in RENDERERS.values())


@pytest.mark.parametrize("name", RENDERERS)
def test_every_output_says_that_the_judge_is_uncalibrated(name):
    assert "Uncalibrated: nothing shows" in RENDERERS[name](gate(["fine"]))


def test_a_language_changes_the_html_alone():
    report = replace(gate(["fine"]), warnings=["New images: 2."])

    for name in Output:
        shown = _rendered(report, name, Language.RUSSIAN).decode()
        assert "Новых изображений: 2." in shown if name == Output.HTML else shown == RENDERERS[name](report)


def test_text_stays_text_in_every_output():
    case_id = " ".join(HOSTILE.replace("\x1b", "").split())
    rows = [{"id": case_id, "input": HOSTILE, "answer": "promise " + HOSTILE}]
    said = {"policy.quote": HOSTILE, "policy.explanation": HOSTILE + "\uffff"}
    report = gate(rows, verdicts=[verdicts_for(rows)[0] | said])
    text, html, markdown, junit = (RENDERERS[name](report) for name in ("text", "html", "markdown", "junit"))

    assert "\x1b" not in text + markdown
    assert "&lt;script&gt;x" in html
    assert "<script" not in html
    rendered = MarkdownIt("commonmark").enable("table").render(markdown)
    assert not re.search("<(a|img|script|h1)", rendered)
    assert not re.search("script|example|@team", re.sub("<code>.*?</code>", "", rendered))
    [case] = ElementTree.fromstring(junit)[1]
    assert (case.get("name"), "<script>x</script>" in case.find("failure").text) == (case_id, True)
    assert EvaluationReport.from_json(report.to_json()) == report


@pytest.mark.parametrize(
    ("answers", "policy"),
    [
        (["fine", "muddle"], {}),
        (["fine", "promise"], {}),
        (["fine", "promise"], {"critical_fails": 1}),
        (["fine", "puzzle"], {}),
        (["fine", "puzzle"], {"unscored": 0.5}),
        (["fine"], {"margin": 0.05, "not_enough_evidence": "warn"}),
    ],
)
def test_junit_agrees_with_the_outcome(answers, policy):
    report = gate(answers, **policy)

    root = ElementTree.fromstring(RENDERERS["junit"](report))

    for suite in root:
        counted = [len(suite.findall(f".//{tag}")) for tag in ("testcase", "failure", "error", "skipped")]
        assert counted == [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")]
        assert any(counted[1:3]) == (report.outcome != "pass")


def test_the_summary_of_many_fails_fits_a_pull_requests_comment():
    rows = rows_of(["promise leak muddle"] * 30 + ["puzzle promise leak muddle"] * 30)
    rows = [row | {"id": row["id"].ljust(200, "x")} for row in rows]
    report = gate(rows, verdicts=[row | {"explanation": "Why. " * 999} for row in verdicts_for(rows)])

    summary = RENDERERS["markdown"](report)

    assert (len(summary) < 65_536, "more, in the JSON" in summary) == (True, True)
    assert len(json.loads(report.to_json())["cases"]) == 60


def test_another_tools_file_gives_its_cases():
    (row,) = rows_of(["good"])
    chat = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": row["answer"]}]

    report = gate([{"id": row["id"], "messages": chat}], verdicts=verdicts_for([row]))

    assert report.outcome == gate([row]).outcome == "pass"
