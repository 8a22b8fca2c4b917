"""An expert may amend a vote for as long as that is a blind act."""

import pytest

from common.errors import Conflict, Refused
from labeling.disputes.bulk_rulings import last_vote_in, rule_in_bulk
from labeling.models import Assignment, Vote
from labeling.projects.members import set_roles
from labeling.splits.locks import lock_test_split
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import submit_vote
from reports.calibration.scored_cases import gather
from tests.labeling.disputing import configure
from tests.labeling.voting.helpers import HTMX, LABEL, NO, TWO, YES, experts, fresh, revise, rule_on, standing
from tests.support import build
from tests.support.clients import signed_in, words_of

RUDE = YES | {"polite": "no"}


class Voted:
    """Two experts have voted on the only case."""

    def __init__(self, mine=YES, theirs=YES):
        self.project = build.make_project(rubric=TWO + "accept: {max_failures: 1}\n")
        build.add_cases(self.project, [build.case_row(1, split="test")])
        self.owner = build.member(self.project, "owner", "owner", "adjudicator")
        self.me = build.member(self.project, "me", "expert", "owner")
        [self.peer] = experts(self.project, 1)
        self.vote = build.vote_next(self.me, mine)
        build.vote_next(self.peer, theirs)
        self.case = self.vote.case
        self.address = f"{LABEL}{self.vote.assignment_id}/amend/"

    def amend(self, answers, **more):
        return amend_vote(
            assignment=Assignment.objects.get(pk=self.vote.assignment_id), answers=answers, **more
        )


def test_an_amendment_is_a_new_revision_that_settles_the_case_afresh(db):
    voted = Voted(mine=NO)
    assert standing(voted.project) == "decisive"

    amended = voted.amend(YES, note="I misread it.")

    assert voted.amend(YES, note="I misread it.") == amended
    history = voted.me.votes.order_by("pk").values_list("revision", "answers", "blind")
    assert list(history) == [(1, NO, True), (2, YES, True)]
    assert voted.project.cases.values_list("label", "vote_count").get() == (YES, 2)


def test_a_late_repeat_of_the_first_vote_does_not_undo_its_amendment(db):
    voted = Voted(mine=NO)
    voted.amend(YES)

    assert submit_vote(assignment=voted.vote.assignment, answers=NO) == (voted.vote, False)
    assert voted.project.cases.get().label == YES


def test_the_page_leads_back_to_the_vote_and_amends_it(db):
    voted = Voted()
    client = signed_in(voted.me)
    assert voted.address in client.get(LABEL).text
    shown = client.get(voted.address).context["questions"]
    assert {question.name: question.chosen for question in shown} == YES

    refused = client.post(voted.address, {"answer-1": "no", "note": "Half done."}, headers=HTMX)
    taken = client.post(voted.address, {"answer-1": "no", "answer-2": "no"}, headers=HTMX)

    assert (refused.status_code, "Half done." in refused.text) == (422, True)
    assert "Your vote is amended." in words_of(taken)
    assert voted.me.votes.latest("pk").answers == NO


def open_dispute(voted):
    signed_in(voted.owner).get(f"/projects/support/disputes/{voted.case.pk}/")


def read_case(voted):
    signed_in(voted.me).get(f"/projects/support/cases/{voted.case.pk}/")


def rule_all(voted):
    rule_in_bulk(
        adjudicator=voted.owner, bulk_rule="stricter", reason="So.", up_to_vote=last_vote_in(voted.project)
    )


@pytest.mark.parametrize(
    ("theirs", "happen", "cause"),
    [
        (NO, open_dispute, "opened for adjudication"),
        (NO, lambda voted: rule_on(voted.case, voted.owner, NO), "opened for adjudication"),
        (RUDE, rule_all, "opened for adjudication"),
        (YES, read_case, "You have seen others"),
        (YES, lambda voted: lock_test_split(project=voted.project), "has been locked"),
        (YES, lambda voted: revise(voted.owner, "polite"), "The rubric has changed"),
    ],
    ids=["opened", "ruled", "ruled in bulk", "shown", "locked", "change of meaning"],
)
def test_what_ends_the_right_to_amend(db, theirs, happen, cause):
    voted = Voted(theirs=theirs)
    happen(voted)
    client = signed_in(voted.me)

    with pytest.raises(Conflict, match=cause):
        voted.amend(NO)

    assert cause in words_of(client.get(voted.address))
    assert cause in words_of(client.post(voted.address, {"answer-1": "no", "answer-2": "no"}, headers=HTMX))
    assert Vote.objects.count() == 2


def test_a_clarification_leaves_the_right_to_amend(db):
    voted = Voted()
    revise(voted.owner)

    assert voted.amend(NO).revision == 2


def test_someone_who_is_no_longer_an_expert_cannot_amend(db):
    voted = Voted()
    set_roles(person=fresh(voted.me), roles=[])

    with pytest.raises(Refused, match="expert role"):
        amend_vote(assignment=voted.vote.assignment, answers=NO)


def test_nobody_reaches_anothers_vote(db):
    voted = Voted()

    assert signed_in(voted.peer).get(voted.address).status_code == 404


def test_a_vote_cast_after_seeing_others_is_not_blind(db):
    voted = Voted()
    read_case(voted)
    revise(voted.owner, "polite")

    again = [build.vote_next(expert, {"polite": "no"}) for expert in (voted.me, voted.peer)]

    assert [vote.blind for vote in again] == [False, True]


def test_an_imported_vote_by_someone_who_saw_others_is_not_blind(db):
    voted = Voted()
    signed_in(voted.owner).get(f"/projects/support/cases/{voted.case.pk}/")

    build.add_votes(
        voted.project, [{"case": "c1", "annotator": name, **YES} for name in ("Owner", "outsider")]
    )

    imported = Vote.objects.filter(assignment=None).values_list("voter__name", "blind")
    assert dict(imported) == {"Owner (imported)": False, "outsider": True}


@pytest.mark.parametrize("role", ["expert", "consensus", "adjudicator", "owner", "reviewer", "viewer"])
@pytest.mark.parametrize("page", ["label/", ""])
def test_an_amendment_is_blind_until_its_author_has_seen_a_count(db, role, page):
    voted = Voted(mine=NO)
    configure(voted.owner, by_consensus=role == "consensus")
    set_roles(person=fresh(voted.me), roles={"expert", role} - {"consensus"})
    signed_in(voted.me).get(f"/projects/support/{page}")

    amended = voted.amend(YES)

    [evidence] = gather(voted.project, voted.project.cases)
    counted = page == "" and role != "expert"
    assert (amended.blind, evidence.votes["me"]) == ((False, NO) if counted else (True, YES))
    assert evidence.label == YES
    set_roles(person=fresh(voted.me), roles=["expert"])
    assert voted.amend(RUDE).blind == amended.blind


@pytest.mark.parametrize(("needed", "peers"), [(1, 0), (3, 1)])
def test_an_owners_amendment_is_blind_with_no_peer_or_with_votes_still_to_come(db, needed, peers):
    project = build.make_project(rubric=TWO, cases=1, votes_per_case=needed)
    vote = build.vote_next(build.member(project, "me", "expert", "owner"), NO)
    for peer in experts(project, peers):
        build.vote_next(peer, YES)
    signed_in(vote.voter).get("/projects/support/")

    assert amend_vote(assignment=vote.assignment, answers=YES).blind
