import pytest

from labeling.adjudication import disputes_for, rule
from labeling.errors import Conflict, Refused
from labeling.models import Ruling
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of

RUBRIC = """
criteria:
  correct: {question: Is it correct?, labels: [pass, fail]}
  clear: {question: How clear?, scale: {1: Muddled, 2: Fair, 3: Clear}, accept_from: 2}
"""


def voted(*votes, rubric=build.RUBRIC):
    project = build.make_project(cases=1, rubric=rubric)
    rows = [{"case": "c1", "annotator": f"voter-{number}", **vote} for number, vote in enumerate(votes)]
    build.add_votes(project, rows)
    return project


@pytest.mark.parametrize(
    ("answers", "status", "label"),
    [
        (["pass"], "open", None),
        (["pass", "pass"], "settled", PASS),
        (["fail", "fail", "fail"], "settled", FAIL),
        (["pass", "fail"], "disputed", None),
        (["pass", "pass", "fail"], "disputed", None),
        (["uncertain", "uncertain"], "disputed", None),
        (["pass", "uncertain"], "disputed", None),
    ],
)
def test_only_unanimous_and_certain_votes_settle_a_case(db, answers, status, label):
    case = voted(*({"correct": answer} for answer in answers)).cases.get()
    assert (case.status, case.label, case.vote_count) == (status, label, len(answers))


def test_a_difference_that_does_not_change_accept_is_still_a_dispute(db):
    project = voted({**PASS, "clear": 2}, {**PASS, "clear": 3}, rubric=RUBRIC)
    assert project.cases.get().status == "disputed"


def test_a_later_vote_that_differs_unsettles_a_case(db):
    project = voted(PASS, PASS)
    build.add_votes(project, [{"case": "c1", "annotator": "late", **FAIL}])
    assert (project.cases.get().status, project.cases.get().label) == ("disputed", None)


def test_a_ruling_settles_the_case_and_the_votes_stay(db):
    project = voted(PASS, FAIL)
    adjudicator = build.member(project, "adjudicator")
    before = list(project.votes.values())

    for _repeat in range(2):
        rule(case=project.cases.get(), adjudicator=adjudicator, answers=FAIL, reason="The date is wrong.")

    case = project.cases.get()
    assert (case.status, case.label, case.settled_by) == ("settled", FAIL, "ruled")
    assert list(project.votes.values()) == before
    assert Ruling.objects.count() == 1
    assert not disputes_for(adjudicator).exists()


def test_the_later_of_two_adjudicators_meets_a_conflict(db):
    project = voted(PASS, FAIL)
    case = project.cases.get()
    rule(case=case, adjudicator=build.member(project, "early", "adjudicator"), answers=FAIL, reason="Wrong.")

    with pytest.raises(Conflict):
        rule(
            case=case, adjudicator=build.member(project, "late", "adjudicator"), answers=PASS, reason="Right."
        )

    assert project.cases.get().label == FAIL


@pytest.mark.parametrize(
    ("votes", "answers", "reason", "cause"),
    [
        ([PASS, FAIL], {}, "Why.", "missing for correct"),
        ([PASS, FAIL], {"correct": "uncertain"}, "Why.", "not an answer"),
        ([PASS, FAIL], PASS, " ", "Give a reason"),
        ([PASS], PASS, "Why.", "not a dispute"),
    ],
)
def test_an_incomplete_or_early_ruling_is_refused(db, votes, answers, reason, cause):
    project = voted(*votes)

    with pytest.raises(Refused, match=cause):
        rule(
            case=project.cases.get(),
            adjudicator=build.member(project, "adjudicator"),
            answers=answers,
            reason=reason,
        )

    assert not Ruling.objects.exists()


def test_a_voter_rules_only_while_no_other_adjudicator_could(db):
    project = voted(PASS, FAIL)
    voters = [build.member(project, f"voter-{number}", "expert", "adjudicator") for number in range(2)]
    assert [disputes_for(voter).count() for voter in voters] == [1, 1]

    outsider = build.member(project, "adjudicator")

    assert [disputes_for(person).count() for person in (*voters, outsider)] == [0, 0, 1]
    with pytest.raises(Refused, match="not a dispute that you can rule on"):
        rule(case=project.cases.get(), adjudicator=voters[0], answers=PASS, reason="As I voted.")


def test_the_page_shows_unnamed_votes_fills_in_what_is_agreed_and_hides_the_judge(db):
    project = voted({**PASS, "clear": 1, "note": "It rambles."}, {**PASS, "clear": 3}, rubric=RUBRIC)
    build.add_verdicts(project, [{"case": "c1", "verdict": "reject", "explanation": "The judge's view."}])
    client = signed_in(build.member(project, "adjudicator"))
    url = f"/projects/support/disputes/{project.cases.get().pk}/"

    page = client.get(url).text

    assert "It rambles." in page
    assert page.count(" checked") == 1
    assert 'name="answer-1" value="pass" required checked' in page
    assert "voter-" not in page
    assert "s view." not in page

    refused = client.post(url, {"answer-1": "fail", "reason": "Half done."})
    assert refused.status_code == 422
    assert 'value="fail" required checked' in refused.text
    assert "Half done.</textarea>" in refused.text

    done = client.post(url, {"answer-1": "pass", "answer-2": "2", "reason": "In between."}, follow=True)
    assert "Ruling recorded. The votes stay as they were. No dispute waits for you" in words_of(done)
    assert project.cases.get().label == {**PASS, "clear": "2"}


def test_the_queue_takes_the_same_queries_for_any_number_of_disputes(db, django_assert_num_queries):
    project = build.make_project(cases=60)
    votes = [("first", PASS), ("second", FAIL)]
    build.add_votes(
        project, [{"case": f"c{n}", "annotator": name, **vote} for n in range(1, 61) for name, vote in votes]
    )
    client = signed_in(build.member(project, "adjudicator"))

    for page in (1, 2):
        with django_assert_num_queries(9):
            assert (
                "60 disputes wait for a ruling" in client.get(f"/projects/support/disputes/?page={page}").text
            )
