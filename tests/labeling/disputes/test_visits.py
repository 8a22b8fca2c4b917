"""New comments, one dispute to a person, a pair's sides, and the list of settled disputes."""

from functools import partial

from labeling.disputes.bulk_rulings import minor_disputes_for
from labeling.disputes.discussion import comment
from labeling.disputes.visits import hand_out_dispute
from labeling.models import Ruling
from labeling.views import disputes
from labeling.voting.ballots import Ballot
from labeling.voting.queue import next_assignment, submit_vote
from tests.labeling.disputing import GRADED, PAIRWISE, afresh, at_once, decide, dispute_url, graded, voted
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of

QUEUE = "/projects/support/disputes/"
RULING = {"answer-1": "fail", "cause": "slip", "reason": "I checked it."}


def adjudicators(project, count=2):
    return [build.member(project, f"judge{number}", "adjudicator") for number in range(count)]


def say(person, text="Look at the date."):
    comment(case=person.project.cases.get(external_id="c1"), author=afresh(person), text=text)


def test_a_ruling_over_an_unread_reply_is_refused_and_kept_until_it_is_sent_again(db):
    project = voted([PASS, FAIL])
    (me,), voter = adjudicators(project, 1), build.voter_as_member(project, "ann", "expert")
    client, url = signed_in(me), dispute_url(project)
    opened = client.get(url).context
    say(voter)
    say(me, "Any more?")

    page = client.post(url, RULING | {"seen": opened["seen"]})

    assert (page.status_code, Ruling.objects.count()) == (409, 0)
    assert "Look at the date." in page.text
    assert (page.context["typed"]["answers"], page.context["typed"]["cause"]) == (FAIL, "slip")
    assert page.context["draft"] == opened["draft"]
    say(me, "My own comment holds nothing up.")
    client.post(url, RULING | {"seen": page.context["seen"]})
    assert project.cases.get().label == FAIL


def test_a_comment_is_new_to_each_other_person_until_they_open_the_case(db):
    project = voted([PASS, FAIL], [PASS, FAIL])
    (me,), voter = adjudicators(project, 1), build.voter_as_member(project, "ann", "expert")
    clients, url = [signed_in(me), signed_in(voter)], dispute_url(project)

    def marks():
        return [client.get(QUEUE).text.count("New comment") for client in clients]

    clients[0].get(url)
    say(me, "Why pass?")
    assert marks() == [0, 1]
    clients[1].get(url)
    say(voter)
    assert marks() == [1, 0]
    listed = clients[0].get("/api/v1/projects/support/disputes/").json()["results"]
    assert sorted(row["has_new_comments"] for row in listed) == [False, True]
    clients[0].get(url)
    assert marks() == [0, 0]


def test_a_rule_for_minor_disputes_leaves_one_with_an_unread_comment(db):
    project = voted([graded(3), graded(4)], [graded(3), graded(4)], rubric=GRADED)
    me, other = adjudicators(project)
    say(other)

    assert [case.external_id for case in minor_disputes_for(me)] == ["c2"]
    signed_in(me).get(dispute_url(project))
    assert minor_disputes_for(me).count() == 2


def test_adjudicators_who_start_at_once_get_a_dispute_each(committed_db):
    people = adjudicators(voted(*[[PASS, FAIL]] * 3), 4)

    handed = at_once(*(partial(hand_out_dispute, afresh(person)) for person in people))

    assert sorted(case.external_id for case in handed if case) == ["c1", "c2", "c3"]


def test_a_dispute_that_someone_has_open_is_marked_and_passed_over_until_they_leave_it(db, move_clock):
    project = voted([PASS, FAIL], [PASS, FAIL])
    first, second = map(signed_in, adjudicators(project))
    held = first.get(f"{QUEUE}next/").url
    assert first.get(f"{QUEUE}next/").url == held
    assert second.get(QUEUE).text.count("Someone has it open") == 1
    assert "Someone else has this dispute open" in second.get(held).text
    other = second.get(f"{QUEUE}next/").url
    assert other not in (held, QUEUE)

    assert "Other people are ruling on the remaining" in words_of(second.post(other, RULING, follow=True))

    move_clock(16)
    assert second.get(f"{QUEUE}next/").url == held


def test_a_voter_is_told_exactly_when_a_pairs_sides_are_not_as_they_saw_them(db):
    project = build.make_project(rubric=PAIRWISE)
    build.add_cases(project, [{"id": "c1", "input": "Q", "baseline": "Old.", "candidate": "New."}])
    voters, first_shown = [build.member(project, name, "expert") for name in ("ann", "ben")], []
    for voter, candidate_first in zip(voters, (True, False), strict=True):
        assignment = next_assignment(voter)
        voter.assignments.update(candidate_first=candidate_first)
        assignment.refresh_from_db()
        answers = dict.fromkeys(Ballot.of(assignment).questions, "pass") | {"preference": "A"}
        submit_vote(assignment=assignment, answers=answers)
        first_shown.append("New." if candidate_first else "Old.")
    url, notice = dispute_url(project), "the other way round when you voted"
    assert notice not in signed_in(build.member(project, "adjudicator")).get(url).text

    for voter, then in zip(voters, first_shown, strict=True):
        page = signed_in(voter).get(url)
        assert (notice in page.text) == (page.context["case"]["answer_a"] != then)


def test_every_ruling_can_be_reached_and_an_expert_sees_only_cases_that_they_voted_on(db, monkeypatch):
    monkeypatch.setattr(disputes, "PAGE_SIZE", 8)
    project = voted([PASS, FAIL, FAIL], *[[PASS, FAIL]] * 11, [PASS, PASS, PASS])
    me, other = adjudicators(project)
    for number in range(1, 13):
        decide(other if number == 12 else me, FAIL, f"c{number}")

    def listed(person, query=""):
        rows = signed_in(person).get(f"{QUEUE}settled/?{query}").context["rows"]
        return [row["case"]["input"] for row in rows]

    assert listed(me) + listed(me, "page=2") == [f"Question {number}?" for number in range(12, 0, -1)]
    assert listed(other, "mine=1") == ["Question 12?"]
    assert listed(build.voter_as_member(project, "cyd", "expert")) == ["Question 1?"]
    assert listed(build.member(project, "expert")) == []
