"""Whatever happens to a project, in any order or at once, its cases get their votes and can be finished."""

import random
from collections import Counter, defaultdict
from contextlib import suppress

import pytest
from django.db import transaction

from common.errors import Refused
from labeling.disputes.adjudication import dismiss_flag
from labeling.labels.doubts import doubt_label
from labeling.labels.refresh_status import settle
from labeling.models import Assignment, Case, Role, Vote
from labeling.projects.members import set_roles
from labeling.visibility import could_be_handed
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, skip_assignment, submit_vote
from tests.labeling.voting.helpers import TWO, YES, ask_for, experts, fresh, revise, rule_on
from tests.labeling.voting.test_queue import at_once, expire
from tests.support import build

STANDING = ("pk", "status", "dispute", "vote_count", "asking", "label", "settled_by")


def answers_on_record(project):
    """For each case and question, who gave each first answer that still counts."""
    version = project.rubricversions.latest("number")
    voters = defaultdict(list)
    for vote in Vote.objects.filter(revision=1).select_related("rubric_version", "case"):
        if vote.step < vote.case.doubted_step:
            continue
        for name in version.still_valid(vote.answers, vote.rubric_version.number):
            voters[vote.case_id, name].append(vote.voter_id)
    return voters


def standings(project):
    cases = project.cases.order_by("pk")
    # Where nobody has voted, every `asking_since` means the same.
    return list(cases.values_list(*STANDING)), dict(
        cases.exclude(votes=None).values_list("pk", "asking_since")
    )


def assert_standing_is_fresh(project):
    stored = standings(project)
    with transaction.atomic():
        settle(project, project.cases.values_list("pk", flat=True))
        assert stored == standings(project)
        transaction.set_rollback(True)


class World:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.project = build.make_project(rubric=TWO, cases=4, votes_per_case=self.chance.choice([1, 2, 3]))
        self.project.cases.update(split=Case.Split.TEST)
        self.owner = build.member(self.project, "owner", "owner", "adjudicator")
        self.experts = experts(self.project, 4)
        self.handed = []
        self.voters = {}

    def step(self):
        weights = {
            self.take: 8, self.vote: 12, self.abandon: 3, self.skip: 1, self.amend: 2,
            self.change_role: 2, self.change_number: 1, self.revise: 2, self.adjudicate: 1, self.doubt: 4,
        }  # fmt: skip
        [action] = self.chance.choices(list(weights), list(weights.values())) if self.handed else [self.take]
        with suppress(Refused):
            action()

    def take(self):
        if assignment := next_assignment(fresh(self.chance.choice(self.experts))):
            self.handed.append(assignment.pk)

    def open_form(self, recent=4):
        return Assignment.objects.get(pk=self.chance.choice(self.handed[-recent:]))

    def answers(self):
        return {name: self.chance.choice(["yes"] * 4 + ["no", "uncertain"]) for name in YES}

    def vote(self):
        if self.chance.random() < 0.5:
            self.take()
        submit_vote(assignment=self.open_form(self.chance.choice([1, 1, 4, 100])), answers=self.answers())

    def abandon(self):
        expire(self.open_form())

    def skip(self):
        skip_assignment(assignment=self.open_form(), reason="No.", broken=self.chance.random() < 0.4)

    def amend(self):
        if (assignment := self.open_form(100)).votes.exists():
            amend_vote(assignment=assignment, answers=self.answers())

    def change_role(self):
        person = fresh(self.chance.choice(self.experts))
        set_roles(person=person, roles=[Role.EXPERT] if self.chance.random() < 0.6 else [])

    def change_number(self):
        ask_for(self.owner, self.chance.choice([1, 2, 3]))

    def revise(self):
        revise(self.owner, *self.chance.sample(sorted(YES), self.chance.choice([0, 1, 1, 2])))

    def adjudicate(self):
        for case in self.project.cases.filter(status=Case.Status.DISPUTED).order_by("pk")[:1]:
            if case.dispute == Case.Dispute.FLAGGED:
                dismiss_flag(case=case, adjudicator=fresh(self.owner), reason="It is fine.")
            else:
                rule_on(case, self.owner, YES)

    def doubt(self):
        for case in self.project.cases.filter(status=Case.Status.SETTLED).order_by("pk")[:1]:
            doubt_label(case=case, actor=fresh(self.owner), reason="Hm.")
            case.refresh_from_db()
            assert (case.status, case.vote_count, case.asking) == (Case.Status.OPEN, 0, None)

    def check(self):
        needed = dict(self.project.cases.values_list("pk", "votes_needed"))
        voters = answers_on_record(self.project)
        for key, found in voters.items():
            assert len(found) == len(set(found))
            # Votes cast before the number was lowered stay, but none may be added past it.
            assert len(found) <= max(needed[key[0]], len(self.voters.get(key, ())))
        self.voters = voters
        assert_standing_is_fresh(self.project)

    def finish(self):
        """By those who are left, and the adjudicator."""
        set_roles(person=fresh(self.experts[0]), roles=[Role.EXPERT])
        Assignment.objects.update(expires_at="2000-01-01T00:00Z")
        team = list(self.project.participants.filter(is_expert=True))
        for expert in team * 2:
            while assignment := next_assignment(fresh(expert)):
                submit_vote(assignment=assignment, answers=YES)
                self.check()
        for case in self.project.cases.filter(status=Case.Status.DISPUTED):
            rule_on(case, self.owner, YES)


@pytest.mark.parametrize("seed", range(4))
def test_any_history_keeps_the_queues_promises(db, seed):
    world = World(seed)
    for _step in range(70):
        world.step()
        world.check()

    world.finish()
    world.doubt()
    world.check()
    world.finish()

    assert set(world.project.cases.values_list("status", flat=True)) == {Case.Status.SETTLED}


def label_all(expert):
    with suppress(Refused):
        while assignment := next_assignment(fresh(expert)):
            with suppress(Refused):
                submit_vote(assignment=assignment, answers=YES)
                amend_vote(assignment=Assignment.objects.get(pk=assignment.pk), answers=YES, note="Sure.")


def test_votes_that_race_with_changes_of_meaning_leave_no_stale_standing(committed_db):
    project = build.make_project(rubric=TWO, cases=8)
    owner, team = build.member(project, "owner"), experts(project, 4)

    def work(person):
        if person != owner:
            return label_all(person)
        return [revise(owner, name) for name in ["polite", "correct", "polite", "polite"]]

    at_once(work, [owner, *team])

    assert_standing_is_fresh(project)
    for expert in team * 2:
        label_all(expert)
    voters = answers_on_record(project).values()
    assert Counter((len(found), len(set(found))) for found in voters) == {(2, 2): 16}


def test_votes_that_race_with_removals_leave_no_case_waiting_for_nobody(committed_db):
    project = build.make_project(rubric=TWO, cases=12, votes_per_case=3)
    owner, team = build.member(project, "owner"), experts(project, 3)

    def work(person):
        if person != owner:
            return label_all(person)
        return [set_roles(person=fresh(team[0]), roles=roles) for roles in [[], [Role.EXPERT]] * 4 + [[]]]

    at_once(work, [owner, *team])

    assert_standing_is_fresh(project)
    assert not team[0].assignments.filter(state=Assignment.State.HELD).exists()
    assert not any(could_be_handed(fresh(expert)).exists() for expert in team[1:])
    assert not project.cases.filter(status=Case.Status.OPEN).exists()
