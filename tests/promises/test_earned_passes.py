"""A pass is earned, by the same rules in `jurat gate` and on the Releases page."""

import json
from xml.etree import ElementTree

import pytest

from common.errors import Refused
from jurat.standalone.gate import Uncalibrated
from releases.decisions.policy import Policy, policy_of, set_policy
from releases.report.build import evaluation_report
from releases.report.formats import RENDERERS
from releases.report.schema import EvaluationReport
from reports.manifests.frozen_judge import FrozenJudge
from tests.jurat.test_gate_files import PAIR_RUBRIC, PAIRWISE, gate, gate_pair
from tests.releases.releasing import Team, gates, rows_of
from tests.support import build
from tests.support.clients import signed_in, words_of
from tests.support.needs import ROOT

pytestmark = pytest.mark.django_db

WAITS = "not_enough_evidence"
EXAMPLE_POLICY = dict(Policy.parse(build.file((ROOT / "examples/ci/policy.yaml").read_text())))


def finding(report, name):
    return next(one.finding for one in report.gates if one.name == name)


def on_the_page(answers, *, before=None, **policy):
    team = Team()
    set_policy(project=team.project, policy=Policy(**policy))
    return evaluation_report(team.evaluate(answers, baseline=before and team.evaluate(before)))


def in_ci(answers, *, before=None, **policy):
    return gate(answers, baseline=before and gate(before), **policy)


def pairs(preferences, **options):
    """Each is what the two orders say, or one word for both."""
    rows = [
        {"id": f"p{n}", "input": f"{n}?", "baseline": "a", "candidate": "b"} for n in range(len(preferences))
    ]
    verdicts = [
        {
            "case": row["id"],
            "baseline.policy": "yes",
            "candidate.policy": "yes",
            "order": order,
            "preference": one,
        }
        for row, said in zip(rows, preferences, strict=True)
        for order, one in zip(("baseline_first", "candidate_first"), said.split() * 2, strict=False)
    ]
    return gate(rows, verdicts=verdicts, **{"judge": PAIRWISE} | options)


@pytest.mark.parametrize(
    ("before", "now", "outcome", "why"),
    [
        (None, ["fine"] * 3, "pass", None),
        (None, ["muddle"] * 3, WAITS, "rejections"),
        (["fine"] * 5, ["muddle"] * 5, "fail", "no_regression"),
        (["fine"] * 8 + ["muddle"], ["muddle"] * 2 + ["fine"] * 7, "pass", None),
        (["fine", "muddle"], ["fine", "muddle"], "pass", None),
        # Too small for any loss to show, with nothing to lose, and with a case that the baseline lacks.
        (["fine"] * 4, ["muddle"] * 4, WAITS, "rejections"),
        (["muddle"] * 6, ["muddle"] * 6, WAITS, "rejections"),
        (["fine"] * 6, ["fine"] * 6 + ["muddle"], WAITS, "rejections"),
        (["fine"] * 6 + ["puzzle"], ["fine"] * 6 + ["muddle"], WAITS, "rejections"),
        (["fine"] * 6, ["fine"] * 5, WAITS, "missing_cases"),
    ],
)
def test_with_no_policy_every_answer_comes_under_a_rule_that_could_fail(before, now, outcome, why):
    for report in (in_ci(now, before=before), on_the_page(now, before=before)):
        unmet = [one.name for one in report.gates if one.outcome != "pass"]
        assert (report.outcome, unmet) == (outcome, [why] if why else [])
        assert why != "rejections" or "pass_rate" in finding(report, why)


def test_a_bare_reject_waits_for_a_pass_rate_and_warn_does_not_excuse_it():
    def outcome(**policy):
        return gate(["x"], verdicts=[{"case": "r1", "verdict": "reject"}], **policy).outcome

    assert [outcome(), outcome(not_enough_evidence="warn"), outcome(pass_rate=0.5)] == [WAITS, WAITS, "fail"]


def test_copies_of_one_question_are_one_chance_to_show_a_loss():
    before, now = (rows_of([text] * 9, input="The same?") for text in ("fine", "muddle"))

    assert gates(in_ci(now, before=before))["rejections"] == "waiting"


@pytest.mark.parametrize(
    ("preferences", "outcome"),
    [
        (["baseline"] * 6, "fail"),
        (["baseline"] * 2, WAITS),
        (["baseline", "candidate"] * 3, "pass"),
        (["tie"] * 2, "pass"),
    ],
)
def test_pairs_follow_the_same_rules(preferences, outcome):
    assert pairs(preferences).outcome == outcome


def test_flips_that_nothing_limits_or_that_cannot_be_counted_do_not_pass():
    no_budget = Uncalibrated(build.file(PAIR_RUBRIC), build.file("name: judge"))
    row = {"id": "p", "baseline": "a", "candidate": "b"}

    def in_one_order(**policy):
        return gate([row], judge=PAIRWISE, verdicts=[{"case": "p", "verdict": "accept"}], **policy)

    for report in (
        pairs(["candidate baseline"] * 6, judge=no_budget, not_enough_evidence="warn"),
        in_one_order(),
        in_one_order(flips=0.1, not_enough_evidence="warn"),
    ):
        assert (report.outcome, gates(report)["flips"]) == (WAITS, "waiting")
    assert gate_pair({}, {}, flips=0.1, not_enough_evidence="warn").outcome == "pass"


@pytest.mark.parametrize(
    ("worse", "outcome"), [(0, "pass"), (1, "pass"), (2, WAITS), (4, WAITS), (12, "fail")]
)
def test_warn_excuses_no_fall_that_is_past_the_margin(worse, outcome):
    now = ["muddle"] * worse + ["fine"] * (20 - worse)

    assert in_ci(now, before=["fine"] * 20, **EXAMPLE_POLICY).outcome == outcome


def test_warn_excuses_a_margin_with_no_baseline_only_if_no_baseline_could_do_better():
    policy = EXAMPLE_POLICY | {"pass_rate": 0.1}

    assert [in_ci(["fine", text], **policy).outcome for text in ("fine", "muddle")] == ["pass", WAITS]


def test_what_people_reject_needs_a_rule_too_and_what_they_accept_does_not():
    team = Team()
    unscored, overturned, waved_on = (
        team.evaluate([text]) for text in ("puzzle", "promise muddle", "promise")
    )
    team.review(unscored, "reject")
    for evaluation in (overturned, waved_on):
        team.review(evaluation, "overturn", "No promise.")
    escaped, wronged = (
        team.evaluate([text], verdicts=build.jsonl([{"case": "r1", "verdict": said}]), audit_size=1)
        for text, said in (("muddle", "accept"), ("fine", "reject"))
    )
    team.label()

    outcomes = [evaluation_report(one).outcome for one in (unscored, overturned, escaped, waved_on, wronged)]

    assert outcomes == [WAITS, WAITS, WAITS, "pass", "pass"]


def test_a_baseline_case_may_be_missing_only_once_the_policy_retires_it():
    before = ["fine", "fine", "fine"]
    reworded = [*rows_of(before[:2]), {"id": "r3", "input": "An easier one?", "answer": "fine"}]

    for now in (before[:2], reworded):
        report = in_ci(now, before=before, not_enough_evidence="warn", retired=["r2"])
        assert (report.outcome, "1 (r3)" in finding(report, "missing_cases")) == (WAITS, True)
        assert in_ci(now, before=before, retired=["r3"]).outcome == "pass"
    assert on_the_page(before[:2], before=before, retired=["r3"]).outcome == "pass"


def test_retired_ids_are_kept_as_they_were_typed():
    team, ids = Team(), ["007", "null", "a: b, #c", "вопрос 😀", "x y " * 40 + "z"]
    client, url = signed_in(team.olga), "/projects/support/releases/policy/"

    client.post(url, {"critical_fails": 0, "retired": "\r\n".join(ids) + "\r\n\r\n"})
    too_many = client.post(url, {"critical_fails": 0, "retired": "a\n" * 1_001})

    assert (policy_of(team.project).retired, too_many.status_code) == (ids, 422)


def test_a_baseline_that_hides_cases_for_its_audit_is_refused():
    team = Team()
    report = evaluation_report(team.evaluate(["fine"] * 8, audit_size=5))

    with pytest.raises(Refused, match="lists 3 of its 8 cases"):
        gate(["fine"] * 8, judge=FrozenJudge.read(build.file(team.manifest.text)), baseline=report)


def test_verdicts_from_a_file_are_refused_for_a_judge_that_jurat_calls(fake_llm):
    frozen = FrozenJudge.read(build.file(Team(fake_llm).manifest.text))

    with pytest.raises(Refused, match="Jurat calls judge@1 itself"):
        gate(["fine"], judge=frozen)


def test_the_headline_says_when_jurat_did_not_obtain_the_verdicts(fake_llm):
    team, note = Team(), "Jurat did not obtain these verdicts."
    team.decide(team.evaluate(["fine"]), "ship")
    report = gate(["fine"], judge=FrozenJudge.read(build.file(team.manifest.text)))
    headline, shown = (
        f"Every gate passes. {note}",
        {name: render(report) for name, render in RENDERERS.items()},
    )

    assert json.loads(shown["json"])["headline"] == headline
    assert shown["text"].splitlines()[2] == headline
    assert shown["markdown"].startswith(f"## ✅ {headline}\n")
    assert f"<h1>{headline}</h1>" in shown["html"]
    assert ElementTree.fromstring(shown["junit"])[0].findtext("system-out").startswith(headline)
    for page in ("1/", "1/decision/", f"decisions/{team.project.releasedecisions.get().pk}/"):
        assert f"{note}</h1>" in signed_in(team.olga).get(f"/projects/support/releases/{page}").text
    called = Team(fake_llm, slug="called")
    assert evaluation_report(called.evaluate(["fine"])).headline == "Every gate passes."
    assert note not in words_of(signed_in(called.olga).get("/projects/called/releases/1/"))


def test_a_report_of_the_first_release_still_reads_and_serves_as_a_baseline():
    stored = json.loads(gate(["fine"] * 5).to_json()) | {"only_in_baseline": 0}
    for key in ("missing", "loss_test", "rejections", "past", "headline"):
        del stored[key]
    for case in stored["cases"]:
        del case["is_past"], case["repeats_past"], case["past_answers"]

    assert "Every gate passes" in RENDERERS["html"](EvaluationReport.from_json(json.dumps(stored)))
    assert gate(["muddle"] * 5, baseline=json.dumps(stored)).outcome == "fail"
