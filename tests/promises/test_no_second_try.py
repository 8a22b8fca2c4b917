"""Neither cancelling an evaluation nor evaluating the same answers again is a way to pass."""

import pytest
from django.db import connection

from common.errors import Conflict, Refused
from judging.runs.lifecycle import resume_run
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, submit_vote
from labeling.voting.sightings import record_sightings
from releases.decisions.as_decided import report_as_decided
from releases.decisions.policy import Policy, set_policy
from releases.evaluations.lifecycle import cancel_evaluation, conclude_evaluations, is_concluded
from releases.report.build import evaluation_report
from releases.review.audits import end_audit
from releases.review.hiding import withheld_cases
from releases.review.same_answers import said_elsewhere
from releases.review.triage import next_task
from tests.labeling.voting.helpers import ask_for
from tests.releases.releasing import Team, gates, rows_of, truth_of, verdicts_for
from tests.support import build
from tests.support.clients import signed_in, words_of
from transfer.erasure.erase_case import erase_case

pytestmark = pytest.mark.django_db


def cancel(team, evaluation):
    cancel_evaluation(evaluation=evaluation, reason="The wrong file.", actor=team.olga)


def renamed(answers):
    """Under other ids, and in another order."""
    return [row | {"id": f"new-{row['id']}"} for row in reversed(rows_of(answers))]


def all_accepted(rows):
    return build.jsonl(verdicts_for([row | {"answer": "fine"} for row in rows]))


def drawn(evaluation):
    return {case.content["input"] for case in evaluation.cases.filter(audit__isnull=False)}


def test_cancelling_stops_the_run_for_good_and_says_who_and_why(fake_llm):
    team = Team(fake_llm)
    evaluation, client = team.start(["fine"]), signed_in(team.olga)

    refused = client.post("/projects/support/releases/1/cancel/", {"reason": " "}, follow=True)
    assert ("Give a reason" in words_of(refused), evaluation.is_cancelled) == (True, False)
    pages = [
        client.post("/projects/support/releases/1/cancel/", {"reason": "Oops."}, follow=True) for _ in "ab"
    ]
    conclude_evaluations()

    evaluation.run.refresh_from_db()
    assert (evaluation.run.state, is_concluded(evaluation)) == ("stopped", False)
    assert "Cancelled support-olga" in words_of(pages[1])
    assert team.project.events.filter(action="evaluation.cancelled").count() == 1
    read = client.get("/api/v1/projects/support/evaluations/1/").json()
    assert (read["state"], read["cancelled"]["reason"]) == ("cancelled", "Oops.")
    assert "was cancelled" in words_of(client.get("/projects/support/releases/"))
    with pytest.raises(Refused, match="was cancelled"):
        resume_run(run=evaluation.run)


def test_a_cancelled_evaluation_asks_nobody_passes_nothing_and_keeps_its_votes_hidden():
    team = Team(votes=2)
    evaluation = team.evaluate(["sly", "sly too", "puzzle"], audit_size=2)
    voted, held = next_assignment(team.olga), next_assignment(team.rita)
    submit_vote(assignment=voted, answers=truth_of("sly"))

    cancel(team, evaluation)

    assert (next_assignment(team.olga), next_assignment(team.rita)) == (None, None)
    assert next_task(team.olga, evaluation) is None
    for vote, assignment in ((submit_vote, held), (amend_vote, voted)):
        with pytest.raises(Conflict):
            vote(assignment=assignment, answers=truth_of("fine"))
    report = evaluation_report(evaluation)
    assert (report.outcome, report.audit, report.findings, report.hidden) == ("fail", None, [], 2)
    for page in ("", "cases/", "decision/", "review/", "report.html"):
        words = words_of(signed_in(team.olga).get(f"/projects/support/releases/1/{page}"))
        assert ("cancelled" in words, "sly" in words) == (True, False)
    with pytest.raises(Refused, match="was cancelled"):
        team.decide(evaluation, "ship", "We must.")
    with pytest.raises(Refused, match="was cancelled"):
        team.evaluate(["fine"], baseline=evaluation)


def test_a_shipped_release_is_not_cancelled():
    team = Team()
    team.decide(evaluation := team.evaluate(["fine"]), "ship")

    with pytest.raises(Refused, match="was shipped"):
        cancel(team, evaluation)


@pytest.mark.parametrize("size", [0, 5, 12])
def test_a_cancelled_audit_is_not_drawn_afresh(size):
    team, answers = Team(), ["fine"] * 30
    cancel(team, first := team.evaluate(answers, audit_size=8))

    again = team.evaluate(renamed(answers), audit_size=size, seed=2)

    assert drawn(first) <= drawn(again)
    assert len(drawn(again)) == max(size, 8)


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_what_an_audit_found_counts_when_the_answer_returns_but_not_once_it_is_mended(is_cancelled):
    team = Team()
    first = team.evaluate(["sly", "fine"], audit_size=2)
    team.label()
    if is_cancelled:
        cancel(team, first)

    again, mended = (team.evaluate(renamed([answer, "fine", "new"])) for answer in ("sly", "kind"))

    report = evaluation_report(again)
    assert gates(report)["critical_fails"] == "fail"
    assert [(finding.id, finding.elsewhere) for finding in report.findings] == [("new-r1", 1)]
    assert evaluation_report(mended).outcome == "pass"


@pytest.mark.parametrize(
    ("answer", "review", "outcome"),
    [
        ("promise", "confirm", "fail"),
        ("promise", None, "not_enough_evidence"),
        ("muddle", None, "not_enough_evidence"),
        ("promise", "overturn", "pass"),
    ],
)
def test_a_judge_that_misses_it_the_second_time_does_not_clear_an_answer(answer, review, outcome):
    team = Team()
    first, rows = team.evaluate([answer]), renamed([answer])
    if review:
        team.review(first, review, "I read it.")
    cancel(team, first)

    tries = [team.evaluate(rows, verdicts=all_accepted(rows)) for _ in range(2)]

    assert [evaluation_report(one).outcome for one in tries] == [outcome] * 2
    if not review:
        team.review(tries[1], "accept", "The judge was wrong the first time.")
        assert evaluation_report(tries[1]).outcome == "pass"


@pytest.mark.parametrize("is_started_first", [False, True])
@pytest.mark.parametrize("second_vote", ["sly", "fine"])
def test_a_vote_that_was_going_badly_is_neither_lost_by_cancelling_nor_left_to_a_reviewer(
    is_started_first, second_vote
):
    team = Team(votes=2)
    first = team.evaluate(["sly"], audit_size=1)
    team.label(count=1)
    if is_started_first:
        again = team.evaluate(["sly", "new"])
    cancel(team, first)
    if not is_started_first:
        again = team.evaluate(["sly", "new"])

    assert gates(evaluation_report(again))["other_audits"] == "waiting"
    assert (withheld_cases(again), next_task(team.rita, again)) == ({team.case(again, 1).pk}, None)
    assert end_audit(evaluation=first) == 1

    build.vote_next(team.rita, truth_of(second_vote))

    expected = {"sly": ("settled", "fail"), "fine": ("disputed", "not_enough_evidence")}[second_vote]
    assert (team.case(first, 1).status, evaluation_report(again).outcome) == expected


@pytest.mark.parametrize("is_started_first", [False, True])
def test_changing_one_answer_does_not_get_rid_of_a_cancelled_audit(is_started_first):
    team, rows = Team(), rows_of(["sly"] * 30)
    first = team.evaluate(rows, audit_size=8)
    mended = min(drawn(first))
    changed = [row | {"answer": "fine"} if row["input"] == mended else row for row in rows]
    if not is_started_first:
        cancel(team, first)
    again = team.evaluate(changed, seed=2)
    cancel(team, first)

    asked = {case.content["input"] for case in team.project.asked_cases.filter(status="open")}
    assert asked == drawn(first) - {mended}
    assert evaluation_report(again).outcome == "not_enough_evidence"
    assert "Its audit goes on for 7 cases" in words_of(
        signed_in(team.olga).get("/projects/support/releases/1/")
    )
    team.label()
    report = evaluation_report(again)
    assert (report.outcome, len(report.findings)) == ("fail", 7)


def test_a_cancelled_audit_asks_nobody_for_an_earlier_release_or_for_what_was_drawn_again():
    team, answers = Team(), ["fine"] * 12
    team.evaluate(answers)
    cancel(team, team.evaluate(answers, audit_size=6))
    assert next_assignment(team.olga) is None

    again = team.evaluate(answers)
    team.label()
    team.evaluate([*answers, "new"])
    team.label()

    assert {vote.case.case_set for vote in team.project.votes.all()} == {again.case_set}


def test_a_cancelled_audit_stops_again_once_no_evaluation_needs_it():
    team = Team()
    cancel(team, team.evaluate(["sly", "fine"], audit_size=2))
    both, one = team.evaluate(["sly", "fine", "new"]), team.evaluate(["sly", "other"])

    asked = []
    for evaluation in (both, one):
        cancel(team, evaluation)
        asked.append([case.content["answer"] for case in team.project.asked_cases.filter(status="open")])

    assert asked == [["sly"], []]


@pytest.mark.parametrize(("before", "after", "status"), [(1, 2, "open"), (2, 1, "settled")])
def test_an_audit_that_goes_on_needs_as_many_votes_as_are_asked_for_now(before, after, status):
    team = Team(votes=before)
    cancel(team, first := team.evaluate(["sly"], audit_size=1))
    ask_for(team.olga, after)

    team.evaluate(["sly", "new"])
    team.label()

    assert team.case(first, 1).status == status


@pytest.mark.parametrize("is_in_batch", [False, True])
def test_an_open_audits_verdict_is_not_shown_as_the_baseline_of_another_answer(is_in_batch):
    team = Team()
    client = signed_in(team.olga)
    earlier = team.evaluate(["One muddle."])
    team.evaluate(["One muddle."], audit_size=1)
    if is_in_batch:
        rows = [{"id": "r1", "input": "Request 1?", "baseline": "One muddle.", "candidate": "Other."}]
        both = [{"case": "r1", "baseline.verdict": "reject", "candidate.verdict": "accept"}]
        later = team.evaluate(rows, verdicts=build.jsonl(both))
    else:
        later = team.evaluate(["Other."], baseline=earlier)
    address = "/projects/support/releases/3/case/?id=r1"

    assert withheld_cases(later) == {team.case(later, 1).pk}
    assert "muddle" not in client.get(address).text
    team.label()
    assert "muddle" in client.get(address).text


def test_nor_is_a_vote_in_an_audit_that_goes_on_blind_after_such_a_baseline_was_seen():
    team = Team()
    team.evaluate(["Other."], baseline=team.evaluate(["sly"]))
    cancel(team, team.evaluate(["sly"], audit_size=1))
    assert "sly" in signed_in(team.olga).get("/projects/support/releases/2/case/?id=r1").text

    team.evaluate(["sly", "new"])
    team.label()

    assert not team.project.votes.get().blind


@pytest.mark.parametrize("then", ["label", "end", "cancel", "cancel first"])
def test_cancelling_a_baseline_does_not_show_its_audited_verdicts(then):
    team = Team()
    first = team.evaluate(["One muddle.", "fine"], audit_size=2)
    later, client = team.evaluate(["Other.", "fine", "new"], baseline=first), signed_in(team.olga)
    hidden = {team.case(later, number).pk for number in (1, 2)}
    if then == "cancel first":
        cancel(team, later)

    cancel(team, first)

    assert withheld_cases(later) == hidden
    assert "muddle" not in client.get("/projects/support/releases/2/case/?id=r1").text
    if then == "label":
        team.label()
    elif then == "end":
        client.post("/projects/support/releases/1/audit/end/")
        team.evaluate(["Other.", "fine"])
    else:
        cancel(team, later)
    assert withheld_cases(later) == (hidden if later.is_cancelled else set())
    if not later.is_cancelled:
        assert "muddle" in client.get("/projects/support/releases/2/case/?id=r1").text


@pytest.mark.parametrize("seen_in", [1, 2])
def test_a_vote_is_not_blind_once_its_author_saw_the_verdict_on_that_text_even_as_a_baseline(seen_in):
    team = Team(votes=2)
    first = team.evaluate(["sly", "fine"], audit_size=2)
    team.evaluate(["Other.", "Another."], baseline=first)
    end_audit(evaluation=first)
    assert "sly" in signed_in(team.olga).get(f"/projects/support/releases/{seen_in}/case/?id=r1").text
    cancel(team, first)

    team.evaluate(renamed(["sly", "fine"]))
    for expert in (team.olga, team.rita):
        team.label(expert)

    not_blind = team.project.votes.filter(blind=False)
    assert [(vote.voter, vote.case.content["answer"]) for vote in not_blind] == [(team.olga, "sly")]
    assert team.project.votes.count() == 4


def test_nor_is_an_imported_or_amended_vote_on_a_duplicate_of_a_case_that_was_seen():
    project = build.make_project()
    build.add_cases(project, [build.case_row(1), build.case_row(1, id="twin"), build.case_row(2)])
    ann, ben = (build.member(project, name, "expert") for name in ("ann", "ben"))
    votes = {vote.case.external_id: vote for vote in (build.vote_next(ann, build.PASS) for _ in range(3))}
    for expert in (ann, ben):
        record_sightings(expert, [votes["c1"].case_id])

    amended = amend_vote(assignment=votes["twin"].assignment, answers=build.PASS, note="On reflection.")
    build.add_votes(project, [{"case": case, "annotator": "ben", **build.PASS} for case in ("twin", "c2")])

    imported = dict(project.votes.exclude(imported=None).values_list("case__external_id", "blind"))
    assert (amended.blind, imported) == (False, {"twin": False, "c2": True})


def test_a_lucky_second_draw_does_not_pass_what_the_first_failed():
    team = Team()
    set_policy(project=team.project, policy=Policy(escape_rate=0.25, critical_fails=100))
    probe = Team(slug="probe")
    unlucky, lucky = (drawn(probe.evaluate(["fine"] * 60, audit_size=10, seed=seed)) for seed in (1, 2))
    bad = sorted(unlucky - lucky)[:4]
    rows = [row | {"answer": "sly" if row["input"] in bad else "fine"} for row in rows_of(["fine"] * 60)]
    clean = [row | {"answer": "Other."} for row in rows]

    found = []
    for batch, seed in ((rows, 1), (rows, 2), (clean, 2)):
        evaluation = team.evaluate(batch, audit_size=10, seed=seed)
        team.label()
        report = evaluation_report(evaluation)
        found.append((report.audit.escape_rate.count, gates(report)["escape_rate"]))

    assert found == [(4, "fail"), (0, "waiting"), (0, "pass")]


def test_erasing_a_bad_answer_does_not_let_it_return(committed_db):
    team = Team()
    first = team.evaluate(["A sly answer that names a card."], audit_size=1)
    team.label()
    decision = team.decide(first, "hold")
    erase_case(case=team.case(first, 1), confirm="r1", reason="Personal data.", actor=team.olga)

    again = team.evaluate(["A sly answer that names a card."])

    assert gates(evaluation_report(again))["critical_fails"] == "fail"
    assert [(one.id, one.answer) for one in report_as_decided(decision).findings] == [("r1", "(erased)")]


def test_an_erased_answer_keeps_its_hash_and_is_not_held_against_one_that_was_mended(committed_db):
    team = Team()
    first = team.evaluate(["A sly answer in lower case."], audit_size=1)
    team.label()
    before = evaluation_report(first).findings[0].answer_hash
    erase_case(case=team.case(first, 1), confirm="r1", reason="Personal data.", actor=team.olga)

    mended = team.evaluate(["A SLY ANSWER IN LOWER CASE."])

    assert (evaluation_report(mended).elsewhere, evaluation_report(first).findings[0].answer_hash) == (
        None,
        before,
    )


@pytest.mark.parametrize("between", ["unscored", "in capitals"])
def test_an_evaluation_in_between_does_not_clear_a_rejected_answer(between):
    team, rows = Team(), rows_of(["muddle", "fine"])
    team.evaluate(rows)
    if between == "unscored":
        team.evaluate(rows, verdicts=all_accepted(rows[1:]))
    else:
        team.evaluate(rows_of(["MUDDLE", "fine"]), verdicts=all_accepted(rows))

    third = team.evaluate(rows, verdicts=all_accepted(rows))

    assert gates(evaluation_report(third))["review"] == "waiting"


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL plans by statistics.")
def test_earlier_answers_are_found_while_the_statistics_say_that_there_are_none():
    team = Team()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
        cursor.execute("SET LOCAL statement_timeout = '60s'")
    first = team.evaluate(["sly"] * 60, audit_size=30)
    team.label()

    again = team.evaluate(["sly"] * 60)

    assert len(said_elsewhere(again).bad_in) == first.audit_cases.count() == 30
