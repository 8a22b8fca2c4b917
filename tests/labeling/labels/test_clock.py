"""What came first never depends on the clock."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction

from common.errors import Refused
from common.files.writing import TableFormat
from labeling.disputes.adjudication import dismiss_flag, pending_proposals
from labeling.disputes.bulk_rulings import last_vote_in, rule_in_bulk
from labeling.disputes.case_history import CaseHistory
from labeling.disputes.discussion import comment, open_to_read, open_to_voter
from labeling.labels.doubts import doubt_label
from labeling.models import Case, Project, Role
from labeling.projects.members import set_roles
from labeling.splits.locks import lock_test_split
from labeling.visibility import could_be_handed, may_read_doubt
from labeling.voting.amendments import amend_vote, why_final
from labeling.voting.ballots import Ballot
from labeling.voting.queue import next_assignment, skip_assignment, submit_vote
from reports.exams.spent_cases import use_of
from reports.models import SpentBy
from tests.labeling.disputing import configure
from tests.labeling.voting.helpers import TWO, YES, experts, fresh, revise, rule_on
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.routes import make_scene
from tests.transfer.archiving import SAME, archived, rewrite
from transfer.archive.unpacking import import_project
from transfer.exports.export import export_table
from transfer.exports.kinds import Kind

STEP_COLUMNS = ("step", "opened_step", "doubted_step", "last_lock")


class Clock:
    def __init__(self):
        self.moment = datetime.now(UTC)

    def now(self, tz):
        self.moment += timedelta(milliseconds=1)
        return self.moment

    def jump(self, hours):
        self.moment += timedelta(hours=hours)


@pytest.fixture
def clock(db, monkeypatch):
    clock = Clock()
    monkeypatch.setattr("django.utils.timezone.datetime", clock)
    return clock


class Story:
    """A team at work on three cases. Nobody keeps a lease, since those do go by the clock."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.project = build.make_project(rubric=TWO + "accept: {max_failures: 1}\n", cases=3)
        self.project.cases.update(split=Case.Split.TEST)
        self.owner = build.member(self.project, "owner", "owner", "adjudicator")
        self.experts = experts(self.project, 3)
        configure(self.owner, by_consensus=True)

    def go_on(self):
        weights = {
            self.vote: 12, self.amend: 3, self.flag: 1, self.dismiss: 2, self.open: 1, self.comment: 1,
            self.rule: 5, self.rule_in_bulk: 2, self.doubt: 3, self.lock: 1, self.reword: 1, self.label: 1,
        }  # fmt: skip
        [action] = self.chance.choices(list(weights), list(weights.values()))
        case = self.chance.choice(list(self.project.cases.order_by("pk")))
        answers = {name: self.chance.choice(["yes", "yes", "no"]) for name in YES}
        with suppress(Refused):
            action(fresh(self.chance.choice(self.experts)), case, answers)

    def vote(self, expert, case, answers):
        if assignment := next_assignment(expert):
            submit_vote(assignment=assignment, answers=answers)

    def amend(self, expert, case, answers):
        if vote := expert.votes.order_by("pk").last():
            amend_vote(assignment=vote.assignment, answers=answers)

    def flag(self, expert, case, answers):
        if assignment := next_assignment(expert):
            skip_assignment(assignment=assignment, reason="It is cut off.", broken=True)

    def dismiss(self, expert, case, answers):
        dismiss_flag(case=case, adjudicator=fresh(self.owner), reason="It is whole.")

    def open(self, expert, case, answers):
        open_to_read(fresh(self.owner), case)

    def comment(self, expert, case, answers):
        comment(case=case, author=expert, text="Look again.")

    def rule(self, expert, case, answers):
        rule_on(case, self.chance.choice([expert, expert, self.owner]), answers)

    def rule_in_bulk(self, expert, case, answers):
        rule_in_bulk(
            adjudicator=expert, bulk_rule="kinder", reason="So.", up_to_vote=last_vote_in(self.project)
        )

    def doubt(self, expert, case, answers):
        doubt_label(case=case, actor=fresh(self.owner), reason="Hm.")

    def lock(self, expert, case, answers):
        lock_test_split(project=expert.project)

    def reword(self, expert, case, answers):
        revise(self.owner, "polite")

    def label(self, expert, case, answers):
        build.add_labels(expert.project, [{"case": case.external_id, **answers}])


def standings(project):
    project = Project.objects.get(pk=project.pk)
    cases = project.cases.order_by("pk").values_list("status", "dispute", "vote_count", "label")
    proposed = pending_proposals(project).filter(project=project).order_by("pk")
    return list(cases), list(proposed.values_list("case__external_id", "answers"))


def rights(project):
    """To be handed a case, to discuss it, and to amend a vote."""
    people = Project.objects.get(pk=project.pk).participants.order_by("pk")
    return [
        [{case.external_id for case in find(person)} for find in (could_be_handed, open_to_voter)]
        + [why_final(vote, vote.case) for vote in person.votes.order_by("pk")]
        for person in people
    ]


def as_told(project):
    """Each case's history, and the exports."""
    project = Project.objects.get(pk=project.pk)
    told, owner = [], project.participants.get(name="owner")
    for case in project.cases.exclude(status=Case.Status.OPEN).order_by("pk"):
        case_history = CaseHistory(case, owner, Ballot(project.rubric), named=True)
        told.append(
            [(entry.who, entry.what, entry.answers) for entry in case_history.history(with_votes=True)]
        )
        told.append({stance.who: stance.answers for stance in case_history.stances()})
    for kind in (Kind.VOTES, Kind.RULINGS):
        rows = export_table(project=project, kind=kind, file_format=TableFormat.JSONL).table.rows
        told += [row | {"created_at": None, "history": None} for row in rows]
    return told


def play(seed, between):
    seen = []
    with transaction.atomic():
        story = Story(seed)
        for turn in range(1, 61):
            between()
            story.go_on()
            seen.append(standings(story.project))
            if turn % 15 == 0:
                seen += [rights(story.project), as_told(story.project)]
        transaction.set_rollback(True)
    return seen


@pytest.mark.parametrize("seed", range(2))
def test_a_clock_that_jumps_both_ways_changes_nothing(clock, seed):
    jumps = random.Random(seed)

    assert play(seed, lambda: clock.jump(jumps.uniform(-9, 9))) == play(seed, lambda: None)


def test_votes_count_after_a_doubt_by_a_clock_that_was_ahead(clock):
    project = build.make_project()
    build.add_cases(project, [build.case_row(1, split="test")])
    build.add_labels(project, [{"case": "c1", **PASS}])
    clock.jump(4)
    doubt_label(case=project.cases.get(), actor=build.member(project, "owner"), reason="Hm.")
    clock.jump(-4)

    for expert in experts(project, 2):
        build.vote_next(expert, FAIL)
        assert next_assignment(expert) is None

    assert project.cases.get().label == FAIL


def test_what_a_reviewer_had_read_stays_read_when_the_clock_is_set_back(clock, fake_llm):
    scene = make_scene(fake_llm)
    reviewer, case = scene.people["reviewer"], scene.project.cases.get(pk=scene.test_case)
    clock.jump(-4)

    doubt_label(case=case, actor=reviewer, reason="The judge was right.")
    set_roles(person=fresh(reviewer), roles=[Role.OWNER])

    assert not may_read_doubt(scene.people["owner"], case.remarks.get())
    assert SpentBy.OPENED in use_of(scene.project.locks.get()).wear


def without_steps(tables, index):
    for rows in tables.values():
        for row in rows:
            for name in STEP_COLUMNS:
                row.pop(name, None)


@pytest.mark.parametrize(("seed", "hours"), [(0, 0), (1, 0), (2, 9), (3, 9)])
def test_an_archive_from_before_steps_takes_its_order_from_the_log(clock, seed, hours):
    story, jumps = Story(seed), random.Random(seed)
    for _turn in range(80):
        clock.jump(jumps.uniform(-hours, hours))
        story.go_on()

    with archived(story.project) as path:
        rewrite(path, without_steps)
        moved = import_project(path=path, slug="moved", accounts=SAME).project

    assert standings(moved) == standings(story.project)
    # An opening was never logged, so only a steady clock can place it.
    assert hours or rights(moved) == rights(story.project)
    assert as_told(moved) == as_told(story.project)
