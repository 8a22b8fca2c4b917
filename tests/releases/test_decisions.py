import json
import re

import pytest

from common.errors import Conflict, Refused
from releases.decisions.policy import Policy, policy_of, set_policy
from releases.decisions.record import decide, state_of
from releases.report.build import evaluation_report
from tests.releases.releasing import Team, gates
from tests.support import build
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("answer", "choice", "is_against"),
    [("fine", "ship", False), ("fine", "hold", True), ("promise", "ship", True), ("promise", "hold", False)],
)
def test_a_decision_against_a_gate_needs_a_reason(answer, choice, is_against):
    team = Team()
    evaluation = team.evaluate([answer])

    if is_against:
        with pytest.raises(Refused, match="needs a reason"):
            team.decide(evaluation, choice, " ")
    made = [team.decide(evaluation, choice, "We must." * is_against) for _ in range(2)]

    assert (made[0], made[0].against_gates) == (made[1], is_against)


def test_the_record_keeps_the_figures_that_it_was_made_on_and_nobody_decides_on_stale_ones():
    team = Team()
    evaluation, client = team.evaluate(["promise", "fine"], name="<b>2.0</b>"), signed_in(team.olga)
    seen = state_of(evaluation_report(evaluation))
    url = f"/projects/support/releases/decisions/{team.decide(evaluation, 'hold').pk}/"
    before = words_of(client.get(url))

    team.review(evaluation, "overturn", "A wish.")
    client.post("/projects/support/releases/policy/", {"critical_fails": 0, "margin": "0.7"}, follow=True)

    assert "0 of 1 case is reviewed" in before
    assert "Decided: hold &lt;b&gt;2.0" in before
    assert words_of(client.get(url)) == before
    assert policy_of(team.project) == Policy(margin=0.007)
    with pytest.raises(Conflict, match="gates changed"):
        decide(evaluation=evaluation, owner=team.olga, choice="hold", reason="", seen=seen)


@pytest.mark.parametrize(("worse", "outcome"), [(0, "pass"), (5, "waiting"), (20, "fail")])
def test_no_regression_is_decided_by_the_bounds(worse, outcome):
    team = Team()
    signed_in(team.olga).post("/projects/support/releases/policy/", {"critical_fails": 0, "margin": 10})
    earlier = team.evaluate(["fine"] * 40)

    report = evaluation_report(team.evaluate(["muddle"] * worse + ["fine"] * (40 - worse), baseline=earlier))

    assert gates(report)["no_regression"] == outcome


def test_the_history_shows_the_trend_and_breaks_it_at_a_change_of_judge():
    team = Team()
    other = build.make_judge(team.project, json.dumps(team.settings | {"instructions": "Stricter."}))
    team.decide(team.evaluate(["fine", "fine"]), "ship")
    team.evaluate(["fine", "muddle"])
    team.evaluate(["muddle", "muddle"], version=other)

    page = signed_in(team.olga).get("/projects/support/releases/")

    rows = [
        (one.pass_rate.value, one.judge_changed, one.decision and one.decision.choice)
        for one in page.context["releases"]
    ]
    assert rows == [(0, True, None), (0.5, False, None), (1, False, "ship")]
    assert [len(line.split()) for line in page.context["chart"].lines] == [2, 1]
    assert words_of(page).count("change of judge uncalibrated") == 1


def test_a_waiting_comparison_names_a_size_and_a_margin_that_would_settle_it():
    team = Team()

    def compared(size, margin):
        set_policy(project=team.project, policy=Policy(margin=margin))
        report = evaluation_report(team.evaluate(["fine"] * size, baseline=team.evaluate(["fine"] * size)))
        return next(gate for gate in report.gates if gate.name == "no_regression")

    waiting = compared(10, 0.1)
    size, points = re.search(r"about (\d+) unrelated.* margin of ([\d.]+) points", waiting.finding).groups()

    assert waiting.outcome == "not_enough_evidence"
    assert compared(int(size), 0.1).outcome == compared(10, float(points) / 100).outcome == "pass"
    assert compared(int(size) - 3, 0.1).outcome == "not_enough_evidence"
    assert "more cases would not make it pass" in compared(10, 0).finding


def test_a_gate_that_fails_is_not_named_by_what_it_wants():
    report = evaluation_report(Team(frozen=False).evaluate(["fine"]))

    assert report.headline.startswith("Gates that fail: calibration of the judge.")
    assert gates(report)["manifest"] == "fail"
