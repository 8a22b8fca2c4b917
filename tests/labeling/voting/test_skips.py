"""Skips, flags, removals and the number of votes: a case always has someone to go to."""

import pytest

from common.errors import Conflict, Refused
from labeling.disputes.adjudication import dismiss_flag, disputes_for
from labeling.models import Remark, Vote
from labeling.projects.members import set_roles
from labeling.voting.queue import next_assignment, skip_assignment, submit_vote
from tests.labeling.voting.helpers import HTMX, LABEL, ask_for, experts, fresh, revise, rule_on, standing
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of


def team(count, votes=2):
    project = build.make_project(cases=1, votes_per_case=votes)
    return project, build.member(project, "owner", "owner", "adjudicator"), *experts(project, count)


def skip(expert, broken=False):
    assignment = next_assignment(expert)
    skip_assignment(assignment=assignment, reason="Not my language.", broken=broken)
    return assignment


def test_a_skipped_case_goes_to_the_others_and_never_comes_back(db):
    project, _owner, first, second = team(2, votes=1)
    skipped = skip(first)
    skip_assignment(assignment=skipped, reason="Not my language.")

    assert (next_assignment(first), Remark.objects.count()) == (None, 1)
    with pytest.raises(Conflict, match="You have skipped or flagged"):
        submit_vote(assignment=skipped, answers=PASS)
    build.vote_next(second, PASS)
    assert standing(project) == "settled"


@pytest.mark.parametrize(
    ("form", "kinds", "state"),
    [
        ({"reason": "Not mine."}, ["skip"], "open"),
        ({"reason": "Cut off.", "broken": "yes"}, ["flag"], "flagged"),
        ({"reason": " "}, [], "open"),
    ],
)
def test_the_page_skips_and_flags_only_with_a_reason(db, form, kinds, state):
    project, _owner, expert, _other = team(2)

    response = signed_in(expert).post(f"{LABEL}{next_assignment(expert).pk}/pass/", form, headers=HTMX)

    assert ([remark.kind for remark in Remark.objects.all()], standing(project)) == (kinds, state)
    assert ("Nothing left to label" if kinds else "Give a reason") in words_of(response)


def test_a_flag_stops_the_voting_until_it_is_dismissed(db):
    project, owner, flagger, reader = team(2, votes=2)
    reading = next_assignment(reader)
    skip(flagger, broken=True)
    experts(project, 3)

    with pytest.raises(Conflict, match="flagged this case as broken"):
        submit_vote(assignment=reading, answers=PASS)
    dismiss_flag(case=reading.case, adjudicator=owner, reason="It is whole.")

    assert (standing(project), next_assignment(flagger)) == ("open", None)
    assert submit_vote(assignment=reading, answers=PASS)[1] is True


def test_an_assignment_that_has_its_vote_cannot_be_skipped(db):
    _project, owner, expert, _other = team(2)
    voted = build.vote_next(expert, PASS).assignment
    revise(owner, "correct")

    with pytest.raises(Conflict):
        skip_assignment(assignment=voted, reason="From an old tab.")

    assert next_assignment(expert).case == voted.case


@pytest.mark.parametrize(
    "leave", [skip, lambda expert: set_roles(person=expert, roles=[])], ids=["skip", "go"]
)
@pytest.mark.parametrize("rescue", ["ruling", "newcomer", "fewer votes"])
def test_a_case_with_nobody_left_can_be_finished_in_three_ways(db, leave, rescue):
    project, owner, voter, leaver = team(2)
    build.vote_next(voter, FAIL)
    leave(leaver)
    assert (standing(project), disputes_for(owner).count()) == ("stranded", 1)

    if rescue == "ruling":
        rule_on(project.cases.get(), owner, FAIL)
    elif rescue == "newcomer":
        newcomer = build.member(project, "newcomer", "expert")
        assert (standing(project), disputes_for(owner).count()) == ("open", 0)
        build.vote_next(newcomer, FAIL)
    else:
        ask_for(owner, 1)

    assert project.cases.get().label == FAIL


def test_a_case_that_everyone_skips_goes_to_the_adjudicator(db):
    project, _owner, first, second = team(2)
    skip(first)
    assert standing(project) == "open"
    skip(second)
    assert standing(project) == "stranded"


def test_a_team_that_is_still_being_invited_keeps_its_cases_open(db):
    project, _owner, only = team(1)
    build.vote_next(only, PASS)

    assert standing(project) == "open"


def test_removing_a_person_frees_their_lease_and_keeps_their_votes(db):
    project = build.make_project(cases=2, votes_per_case=1)
    leaver, other = experts(project, 2)
    vote, held = build.vote_next(leaver, PASS), next_assignment(leaver)
    assert next_assignment(other) is None

    set_roles(person=fresh(leaver), roles=[])

    with pytest.raises(Refused, match="expert role"):
        submit_vote(assignment=held, answers=PASS)
    assert next_assignment(other).case == held.case
    assert (Vote.objects.get(), project.cases.get(label__isnull=False)) == (vote, vote.case)


def test_asking_for_fewer_votes_turns_away_the_surplus_lease(db):
    project, owner, first, second = team(2)
    late = next_assignment(second)
    build.vote_next(first, PASS)

    ask_for(owner, 1)

    with pytest.raises(Conflict):
        submit_vote(assignment=late, answers=FAIL)
    assert project.cases.get().label == PASS


def test_asking_for_more_votes_extends_only_unfinished_cases(db):
    project = build.make_project(cases=2, votes_per_case=1)
    owner, (first, second) = build.member(project, "owner"), experts(project, 2)
    build.vote_next(first, PASS)

    ask_for(owner, 2)
    build.vote_next(first, PASS)
    build.vote_next(second, PASS)

    assert sorted(project.cases.values_list("status", "vote_count")) == [("settled", 1), ("settled", 2)]
