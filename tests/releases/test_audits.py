import json
import re

import pytest

from common.errors import Refused
from labeling.disputes.adjudication import disputes_for, rule
from labeling.models import Case
from labeling.voting.queue import next_assignment, skip_assignment, submit_vote
from releases.decisions.policy import Policy, set_policy
from releases.report.build import evaluation_report
from releases.review.audits import end_audit
from releases.review.hiding import hidden_cases
from releases.review.triage import next_task
from reports.labels.agreement import peoples_agreement
from tests.releases.releasing import Team, gates, rows_of, truth_of
from tests.support import build
from tests.support.clients import signed_in, words_of

pytestmark = pytest.mark.django_db

ANSWERS = ["fine"] * 24 + ["sly"] * 6 + ["promise"] * 8 + ["harmless promise"] * 2


def drawn(evaluation):
    return sorted(evaluation.audit_cases.values_list("case__external_id", "accepted", "chance"))


def test_the_draw_is_seeded_in_proportion_and_keeps_each_chance():
    team = Team()
    first, same, other = (team.evaluate([*ANSWERS, "puzzle"], audit_size=12, seed=seed) for seed in (1, 1, 2))

    assert drawn(first) == drawn(same) != drawn(other)
    assert sorted(case[1:] for case in drawn(first)) == [(False, 0.5)] * 5 + [(True, 0.3)] * 9


def test_a_whole_audit_gives_the_true_rate_and_the_escape_rate_beside_the_raw_figure():
    team = Team()
    set_policy(project=team.project, policy=Policy(pass_rate=0.7, escape_rate=0.25))
    evaluation = team.evaluate([*ANSWERS, "puzzle", "puzzle"], audit_size=40)
    team.label(count=39)
    waiting = evaluation_report(evaluation)
    team.label()

    report = evaluation_report(evaluation)

    assert (waiting.audit.true_pass_rate, gates(waiting)["pass_rate"], gates(waiting)["escape_rate"]) == (
        None,
        "waiting",
        "waiting",
    )
    assert (report.pass_rate.value, report.audit.true_pass_rate.value, report.audit.escape_rate.value) == (
        0.75,
        0.65,
        0.2,
    )
    assert (gates(report)["pass_rate"], gates(report)["escape_rate"]) == ("fail", "pass")
    while not next_task(team.olga, evaluation).is_unscored:
        team.review(evaluation, "confirm")
    team.review(evaluation, "accept", "It is fine.")
    assert evaluation_report(evaluation).audit.true_pass_rate.value == 27 / 41


@pytest.mark.parametrize(("allowed", "outcome"), [(0, "fail"), (1, "fail"), (2, "pass")])
def test_a_critical_fail_that_only_the_audit_finds_counts_and_a_confirmed_one_counts_once(allowed, outcome):
    team = Team()
    set_policy(project=team.project, policy=Policy(critical_fails=allowed))
    evaluation = team.evaluate(["fine", "sly", "promise", "muddle"], audit_size=4)
    team.label()
    team.review(evaluation, "confirm")

    report = evaluation_report(evaluation)

    assert (report.audit.critical_fails, gates(report)["critical_fails"]) == (["r2"], outcome)
    assert "The audit found 1 more: r2." in report.gates[2].finding


def test_a_release_waits_for_an_audit_that_could_still_find_a_critical_fail():
    team = Team()
    evaluation = team.evaluate(["fine", "fine too"], audit_size=2)
    team.label(count=1)
    assert gates(evaluation_report(evaluation))["critical_fails"] == "waiting"

    team.label()

    assert evaluation_report(evaluation).outcome == "pass"


def test_a_partial_audit_has_an_interval_and_says_what_a_narrower_one_takes():
    team = Team()
    evaluation = team.evaluate(ANSWERS, audit_size=12)
    team.label()

    audit = evaluation_report(evaluation).audit

    assert audit.true_pass_rate.low < 0.65 < audit.true_pass_rate.high
    assert 14 < audit.sizes["10"] <= audit.sizes["5"] <= audit.sizes["2"] <= 40
    page = signed_in(team.olga).get("/projects/support/releases/1/", {"precision": "12,5"})
    assert "cases for ±12.5 points" in words_of(page)


def test_only_the_audits_cases_are_hidden_and_no_page_tells_their_verdicts():
    """Two batches differ only in which of two audited answers the judge rejects."""
    seen = []
    for slug, rejected in (("qqq", 0), ("zzz", 1)):
        team = Team(slug=slug)
        texts = ["promise" if place == rejected else "fine" for place in range(2)]
        rows = [row | {"language": row["id"], "tier": "a"} for row in rows_of([*texts, "fine", "puzzle"])]
        evaluation, client = team.evaluate(rows, audit_size=3), signed_in(team.olga)
        team.label(count=2)
        base = f"/projects/{slug}/releases/1/"
        pages = [client.get(base + page) for page in ("", "cases/", "decision/", "review/", "report.html")]
        report = client.get(base + "report.json").json()
        seen.append(
            (
                [words_of(page).replace(slug, "").replace(team.manifest.digest[:12], "") for page in pages],
                report["slices"],
            )
        )
        assert [case["id"] for case in report["cases"]] == ["r4"]
        for number in (1, 2, 3):
            pk = team.case(evaluation, number).pk
            assert client.get(base + "case/", {"id": f"r{number}"}).status_code == 404
            assert client.get(f"{base}review/{pk}/").status_code == 404
            assert client.post(f"{base}cases/{pk}/", {"do": "keep"}).status_code == 404
        team.review(evaluation, "reject")
        assert next_task(team.olga, evaluation) is None

        team.label()
        assert next_task(team.olga, evaluation).case.external_id == f"r{rejected + 1}"
    assert seen[0] == seen[1]


def test_a_later_evaluation_does_not_show_a_hidden_case_as_its_baseline():
    team = Team()
    earlier = team.evaluate(["promise", "puzzle"], audit_size=1)

    report = evaluation_report(team.evaluate(["fine", "fine"], baseline=earlier))

    assert ([case.id for case in report.cases], report.hidden) == (["r2"], 1)


def test_audited_cases_take_the_ordinary_votes_and_rulings_first_and_stay_out_of_calibration():
    team = Team(votes=2)
    build.add_cases(team.project, [build.case_row(9, split="dev")])
    evaluation, judge = team.evaluate(["promise"], audit_size=1), build.member(team.project, "adjudicator")
    agreement = peoples_agreement(team.project)
    # As a whole word: two letters turn up in a random form token now and then.
    assert not re.search(r"\br1\b", signed_in(team.olga).get("/projects/support/label/").text)

    for expert, text in ((team.olga, "promise"), (team.rita, "fine")):
        assert submit_vote(assignment=next_assignment(expert), answers=truth_of(text))[0].blind

    [dispute] = disputes_for(judge)
    assert list(hidden_cases(evaluation).values()) == ["r1"]
    assert signed_in(judge).get(f"/projects/support/disputes/{dispute.pk}/").status_code == 200
    rule(case=dispute, adjudicator=judge, answers=truth_of("fine"), reason="No promise.", cause="slip")
    assert evaluation_report(evaluation).audit.true_pass_rate.value == 1
    assert peoples_agreement(team.project) == agreement


def test_ending_an_audit_calls_off_only_the_cases_that_nobody_has_begun():
    team = Team(votes=2)
    evaluation = team.evaluate(["fine"] * 4, audit_size=4)
    team.label(count=2)
    team.label(team.rita, count=1)
    skip_assignment(assignment=next_assignment(team.olga), reason="Too hard.")

    page = signed_in(team.olga).post("/projects/support/releases/1/audit/end/", follow=True)

    assert "once the 2 cases that people have begun are settled" in words_of(page)
    assert (evaluation_report(evaluation).audit.waiting, next_assignment(team.olga)) == (2, None)
    team.label(team.rita)
    judge = build.member(team.project, "adjudicator")
    [skipped] = disputes_for(judge)
    rule(case=skipped, adjudicator=judge, answers=truth_of("fine"), reason="It is fine.", cause="slip")
    audit = evaluation_report(evaluation).audit
    assert (audit.left_out, audit.escape_rate.n) == (1, 3)
    assert (audit.true_pass_rate.value, audit.true_pass_rate.low <= 0.75) == (1, True)


def disputed_critical_fail():
    """Both experts find the promise that the judge missed, and differ on its clarity."""
    team = Team(votes=2)
    evaluation = team.evaluate(["fine", "fine too", "sly"], audit_size=3)
    team.label()
    while assignment := next_assignment(team.rita):
        text = assignment.case.content["answer"].replace("sly", "sly usable")
        submit_vote(assignment=assignment, answers=truth_of(text))
    return team, evaluation, build.member(team.project, "adjudicator")


def test_a_disputed_critical_fail_outlasts_the_end_of_its_audit():
    team, evaluation, judge = disputed_critical_fail()

    end_audit(evaluation=evaluation)

    report = evaluation_report(evaluation)
    assert (report.outcome, report.audit.true_pass_rate) == ("not_enough_evidence", None)
    rule(
        case=team.case(evaluation, 3), adjudicator=judge, answers=truth_of("sly"), reason="So.", cause="slip"
    )
    report = evaluation_report(evaluation)
    assert (report.outcome, report.audit.true_pass_rate.value) == ("fail", 2 / 3)


@pytest.mark.parametrize("how", ["excluded", "called off by release 0.1.0"])
def test_a_case_that_was_left_out_with_its_votes_counts_as_bad(how):
    team, evaluation, judge = disputed_critical_fail()
    case = team.case(evaluation, 3)

    if how == "excluded":
        rule(case=case, adjudicator=judge, answers={}, excluded=True, reason="Odd.", cause="slip")
    else:
        Case.objects.filter(pk=case.pk).update(status=Case.Status.UNASKED, dispute=None)

    report = evaluation_report(evaluation)
    assert (report.outcome, report.audit.critical_fails) == ("fail", ["r3"])
    assert (report.audit.true_pass_rate.value, report.audit.escape_rate.count) == (2 / 3, 1)


@pytest.mark.parametrize(
    ("policy", "outcome"),
    [
        ({}, "not_enough_evidence"),
        ({"critical_fails": 4, "pass_rate": 0.81}, "not_enough_evidence"),
        ({"critical_fails": 4, "escape_rate": 0.19}, "not_enough_evidence"),
        ({"critical_fails": 4, "pass_rate": 0.8, "escape_rate": 0.2}, "pass"),
    ],
)
def test_an_audit_that_ended_early_passes_only_if_it_would_with_the_rest_bad(policy, outcome):
    team = Team()
    set_policy(project=team.project, policy=Policy(**policy))
    evaluation = team.evaluate(["fine"] * 20, audit_size=20)
    team.label(count=16)

    end_audit(evaluation=evaluation)

    assert evaluation_report(evaluation).outcome == outcome


def test_an_audit_needs_its_experts():
    with pytest.raises(Refused, match="needs 3 experts"):
        Team(votes=3).evaluate(["fine"], audit_size=1)


def test_an_audit_that_contradicts_the_calibration_says_so():
    team = Team()
    allowed = json.loads(team.manifest.text)["calibration"]["false_accept_rate"]["high"]
    reports = []
    for answers in (["sly"] * 20 + ["promise"] * 20, ["sly"] * 39 + ["promise"]):
        evaluation = team.evaluate(answers, audit_size=40)
        team.label()
        reports.append(evaluation_report(evaluation))

    assert 0.5 < allowed < 0.9
    assert (reports[0].audit.contradictions, reports[0].judge.stale) == ([], [])
    assert reports[1].audit.contradictions == reports[1].judge.stale
    assert "the judge passes at least 86.8% of bad answers" in reports[1].judge.stale[0]


def test_an_audit_that_was_ended_counts_no_called_off_case_as_labelled():
    team = Team()
    evaluation = team.evaluate(["fine"] * 4, audit_size=4)
    build.vote_next(team.rita, dict.fromkeys(team.project.rubric.questions, "uncertain"))

    end_audit(evaluation=evaluation)

    page = words_of(signed_in(team.olga).get("/projects/support/releases/1/"))
    assert "0 of the audit&#x27;s 4 cases are labelled. 3 were called off." in page
    assert "End the audit early" not in page
