"""The queue collects exactly the votes asked for, from different people."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone

from common.errors import Conflict, Refused
from labeling.models import Assignment, Case, Participant, Vote
from labeling.voting.queue import count_reserved, next_assignment, submit_vote
from tests.support import build
from tests.support.build import FAIL, PASS


def experts(project, count):
    return [build.member(project, f"expert-{number}", "expert") for number in range(count)]


def expire(assignment):
    Assignment.objects.filter(pk=assignment.pk).update(expires_at=timezone.now() - timedelta(seconds=1))


def at_once(work, people):
    """Each on a thread, and so on a database connection, of its own."""
    start = threading.Barrier(len(people))

    def run(person):
        try:
            fresh = Participant.objects.get(pk=person.pk)
            start.wait()
            return work(fresh)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(people)) as pool:
        return list(pool.map(run, people))


def assert_exactly(project, votes):
    voters = {case.pk: [vote.voter_id for vote in case.votes.all()] for case in project.cases}
    assert {(len(found), len(set(found))) for found in voters.values()} == {(votes, votes)}
    assert set(project.cases.values_list("vote_count", flat=True)) == {votes}
    assert not project.cases.filter(status=Case.Status.OPEN).exists()


def test_eight_racing_experts_leave_exactly_two_votes_on_each_case(committed_db):
    project = build.make_project(cases=40)

    def label_all(expert):
        while assignment := next_assignment(expert):
            submit_vote(assignment=assignment, answers=PASS if expert.pk % 2 else FAIL)

    at_once(label_all, experts(project, 8))

    assert_exactly(project, 2)
    for case in project.cases:
        agree = len({vote.answers["correct"] for vote in case.votes.all()}) == 1
        assert case.status == (Case.Status.SETTLED if agree else Case.Status.DISPUTED)


def test_of_eight_expired_leases_submitted_at_once_two_are_stored(committed_db):
    project = build.make_project(cases=1)
    people = experts(project, 8)
    for expert in people:
        expire(next_assignment(expert))

    def submit(expert):
        try:
            return submit_vote(assignment=expert.assignments.get(), answers=PASS)[1]
        except Conflict:
            return "conflict"

    assert Counter(at_once(submit, people)) == {True: 2, "conflict": 6}
    assert_exactly(project, 2)


def test_one_expert_in_several_tabs_gets_one_assignment_and_casts_one_vote(committed_db):
    project = build.make_project(cases=5)
    tabs = experts(project, 1) * 6

    handed = at_once(lambda expert: next_assignment(expert).pk, tabs)
    stored = at_once(lambda expert: submit_vote(assignment=expert.assignments.get(), answers=PASS)[1], tabs)

    assert len(set(handed)) == 1
    assert (stored.count(True), Vote.objects.count()) == (1, 1)


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_taking_voting_and_abandoning_ends_with_the_votes_asked_for(db, seed):
    chance = random.Random(seed)
    votes = chance.choice([1, 2, 3])
    project = build.make_project(cases=5, votes_per_case=votes)
    people = experts(project, 4)
    handed = []
    for _step in range(60):
        if assignment := next_assignment(chance.choice(people)):
            handed.append(assignment)
        if chance.random() < 0.5:
            expire(chance.choice(handed))
        if chance.random() < 0.3:
            try:
                submit_vote(assignment=chance.choice(handed), answers=PASS)
            except Conflict:
                continue
    for expert in people * 2:
        while next_assignment(expert):
            build.vote_next(expert, PASS)

    assert_exactly(project, votes)


def test_the_same_assignment_comes_back_until_it_is_answered(db):
    [expert] = experts(build.make_project(cases=3), 1)
    first = next_assignment(expert)
    expire(first)

    again = next_assignment(expert)
    submit_vote(assignment=again, answers=PASS)

    assert again == first
    assert again.expires_at > timezone.now()
    assert next_assignment(expert).case != first.case


def test_a_held_case_is_reserved_until_its_lease_ends(db):
    holder, waiting = experts(build.make_project(cases=1, votes_per_case=1), 2)
    held = next_assignment(holder)
    assert (next_assignment(waiting), count_reserved(waiting)) == (None, 1)

    expire(held)

    assert count_reserved(waiting) == 0
    assert next_assignment(waiting).case == held.case
    with pytest.raises(Conflict, match="someone else"):
        submit_vote(assignment=held, answers=PASS)
    assert (next_assignment(holder), count_reserved(holder)) == (None, 1)


def test_a_late_vote_counts_while_its_slot_is_free(db):
    [expert] = experts(build.make_project(cases=1), 1)
    assignment = next_assignment(expert)
    expire(assignment)

    assert submit_vote(assignment=assignment, answers=PASS)[1] is True


def test_a_second_and_different_vote_is_refused(db):
    [expert] = experts(build.make_project(cases=1), 1)
    vote = build.vote_next(expert, PASS)

    with pytest.raises(Conflict, match="already voted"):
        submit_vote(assignment=vote.assignment, answers=FAIL)

    assert [stored.answers for stored in Vote.objects.all()] == [PASS]


def test_imported_votes_fill_slots_and_their_author_is_not_asked_again(db):
    project = build.make_project(cases=1)
    build.add_votes(project, [{"case": "c1", "annotator": "First", **PASS}])
    first = build.voter_as_member(project, "first", "expert")
    second, third = (build.member(project, name, "expert") for name in ("second", "third"))

    assert next_assignment(first) is None
    assert next_assignment(second) is not None
    assert next_assignment(third) is None


def test_a_label_imported_during_a_lease_closes_the_case(db):
    project = build.make_project(cases=1)
    [expert] = experts(project, 1)
    assignment = next_assignment(expert)
    build.add_labels(project, [{"case": "c1", **FAIL}])

    with pytest.raises(Conflict):
        submit_vote(assignment=assignment, answers=PASS)
    assert next_assignment(expert) is None


def test_cases_are_not_handed_out_in_the_files_order(db):
    [expert] = experts(build.make_project(cases=12), 1)

    order = [build.vote_next(expert, PASS).case.external_id for _case in range(12)]

    in_file = [f"c{number}" for number in range(1, 13)]
    assert sorted(order) == sorted(in_file)
    assert order != in_file


@pytest.mark.parametrize(
    ("answers", "note", "cause"),
    [
        ({}, "", "missing for correct"),
        ({"correct": "mostly"}, "", "'mostly' is not an answer to correct"),
        ({**PASS, "tone": "pass"}, "", "no criterion 'tone'"),
        (PASS, "x" * 10_001, "within 10,000 characters"),
        (PASS, "a\x00b", "cannot be stored"),
    ],
    ids=range(5),
)
def test_a_bad_vote_is_refused_and_the_lease_kept(db, answers, note, cause):
    [expert] = experts(build.make_project(cases=2), 1)
    assignment = next_assignment(expert)

    with pytest.raises(Refused, match=cause):
        submit_vote(assignment=assignment, answers=answers, note=note)

    assert not Vote.objects.exists()
    assert next_assignment(expert) == assignment


def test_only_an_expert_is_handed_cases(db):
    owner = build.member(build.make_project(cases=1), "owner")
    with pytest.raises(Refused, match="expert role"):
        next_assignment(owner)


@pytest.mark.parametrize(("minutes", "is_free"), [(-219, True), (5, False), (219, True)])
def test_a_corrected_clock_keeps_no_case_reserved_for_hours(db, move_clock, minutes, is_free):
    project = build.make_project(cases=1)
    first, second, third = experts(project, 3)
    assert [bool(next_assignment(one)) for one in (first, second, third)] == [True, True, False]

    move_clock(minutes)

    assert bool(next_assignment(third)) is is_free
