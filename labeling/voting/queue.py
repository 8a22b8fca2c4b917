"""Handing cases to experts and taking their votes: exactly as many as asked for, from different people.

A case's slots are its votes and its live leases. They are counted and changed only while the case is held.
"""

import secrets
from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import BigIntegerField, Q, QuerySet
from django.utils.translation import gettext as _

from common.db.prepared import Given, prepared
from common.db.raw_writes import insert_row, update_rows
from common.errors import Conflict
from common.free_text import check_note, check_reason
from labeling.cases.counts import count_asked, every_vote_of
from labeling.labels.history_steps import add_remark
from labeling.labels.refresh_status import lock_case_row, settle
from labeling.models import (
    FRESH,
    Assignment,
    Case,
    Participant,
    Remark,
    Role,
    RubricVersion,
    User,
    Vote,
    cast_by,
)
from labeling.notes.tags import read_tags
from labeling.projects.backlog import (
    do_next_chore,
)
from labeling.projects.event_log import record_event
from labeling.projects.members import require_role
from labeling.rubrics.definition import Answers
from labeling.visibility import could_be_handed, waits_for
from labeling.voting.ballots import Ballot, Evidence
from labeling.voting.sightings import has_seen_text
from labeling.voting.slots import (
    LEASE,
    first_anywhere,
    first_audited,
    first_onward,
    has_slot_for,
    reserved_cases,
)
from labeling.voting.stances import standing_answers

FEW_BEGUN = 500


def next_assignment(expert: Participant) -> Assignment | None:
    """The same assignment until it is answered or lost. None when nothing is free for this expert."""
    spotted = None
    while True:
        # One case per transaction: waiting for a second one could deadlock with another expert.
        with transaction.atomic():
            expert.hold()
            require_role(expert, Role.EXPERT)
            held = next(iter(_lease_of(expert=expert.pk)), None)
            # An audit comes first, since a release waits for it.
            case_id = held.case_id if held else first_audited(expert) or spotted or first_onward(expert)
            if case_id and (assignment := _lease(expert, lock_case_row(case_id), held)):
                return assignment
        # A large change may be closing cases that look open, or opening others.
        is_changing = do_next_chore(expert.project)
        spotted = None if case_id else first_anywhere(expert)
        if not (case_id or spotted or is_changing):
            return None


@transaction.atomic
def submit_vote(
    *,
    assignment: Assignment,
    answers: Mapping[str, str],
    note: str = "",
    tags: str | Sequence[str] = (),
    evidence: object = None,
    step: object = None,
) -> tuple[Vote, bool]:
    """The vote, and whether this call stored it. A lease that ran out still counts while its slot is free."""
    expert = assignment.expert
    project = expert.project
    expert.hold()
    require_role(expert, Role.EXPERT)
    case = lock_case_row(assignment.case_id)
    ballot = Ballot.of(assignment)
    answers = ballot.read_answers(answers, allow_uncertain=True)
    marked = ballot.read_evidence(evidence or [], case.content)
    wrong_steps = ballot.read_steps(step, case.content)
    check_note(note)
    tags = read_tags(tags)

    if vote := next(iter(_first_vote(assignment=assignment.pk)), None):
        repeated = (note, tags, _evidence_on(vote.answers, marked), wrong_steps) == (
            vote.note,
            vote.tags,
            vote.evidence,
            vote.wrong_steps,
        )
        if not (repeated and vote.answers.items() <= answers.items()):
            raise Conflict(_("You have already voted on this case, and that vote stands."), "already_voted")
        return vote, False
    if not has_slot_for(expert, case):
        raise Conflict(_why_no_slot(expert, case), "place_lost")
    project.reread_rubric()
    version = project.rubric_version
    names, asked = version.names_from(assignment.rubric_version.number), _questions_for(expert, case, version)
    wanted = {name: answer for name, answer in answers.items() if names.get(name) in asked}
    if not wanted:
        raise Conflict(
            _("The rubric changed while you were reading, so this case will be asked again."),
            "rubric_changed",
        )

    vote = Vote(
        project=project,
        case=case,
        step=case.step,
        voter=expert,
        rubric_version=assignment.rubric_version,
        assignment=assignment,
        blind=not has_seen_text(expert, case),
        answers=wanted,
        evidence=_evidence_on(wanted, marked),
        wrong_steps=wrong_steps,
        note=note,
        tags=tags,
    )
    insert_row(vote)
    update_rows(Assignment, [assignment.pk], state=Assignment.State.VOTED)
    record_event(project, "vote.cast", actor=expert, case=case.pk)
    settle(project, [case.pk])
    return vote, True


@transaction.atomic
def skip_assignment(*, assignment: Assignment, reason: str, broken: bool = False) -> None:
    """A skipped case goes to the other experts, and a broken one to an adjudicator. Neither comes back."""
    expert = assignment.expert
    expert.hold()
    require_role(expert, Role.EXPERT)
    check_reason(reason)
    case = lock_case_row(assignment.case_id)
    assignment.refresh_from_db(fields=["state"])
    if assignment.state == Assignment.State.PASSED:
        return
    if assignment.state == Assignment.State.VOTED or not could_be_handed(expert).filter(pk=case.pk).exists():
        raise Conflict(_("This case is no longer waiting for you."), "place_lost")

    kind = Remark.Kind.FLAG if broken else Remark.Kind.SKIP
    add_remark(case, expert, kind, reason)
    Assignment.objects.filter(pk=assignment.pk).update(state=Assignment.State.PASSED)
    record_event(expert.project, "case.flagged" if broken else "case.skipped", actor=expert, case=case.pk)
    settle(expert.project, [case.pk])


def cases_left_for(expert: Participant) -> QuerySet[Case]:
    cases = could_be_handed(expert)
    return cases.filter(in_pilot=True) if expert.project.piloting else cases


def count_cases_left_for(expert: Participant) -> int:
    """It reads the fewest that will do: the open cases that are begun, all open ones, or this expert's."""
    project = expert.project
    count = count_asked(project, Case.Status.OPEN)
    # Only settling a case sets this, and that follows every vote and skip.
    begun = project.asked_cases.filter(status=Case.Status.OPEN, asking_since__gt=0)
    if not project.piloting and len(keys := begun.values_list("pk", flat=True)[: FEW_BEGUN + 1]) <= FEW_BEGUN:
        return count - Case.objects.filter(~waits_for(expert.pk), pk__in=list(keys)).count()
    votes = every_vote_of(expert).values("case")
    if project.piloting or votes[count : count + 1].exists():
        return cases_left_for(expert).count()
    met = Case.objects.filter(pk__in=votes.union(expert.remarks.values("case"), all=True))
    return count - met.filter(~waits_for(expert.pk), status=Case.Status.OPEN).count()


def count_votes_cast(expert: Participant) -> int:
    return expert.votes.filter(revision=1).count()


def count_reserved(expert: Participant) -> int:
    """Cases that this expert could vote on if others' leases ran out."""
    return len(reserved_cases(expert))


def assignment_of(user: User, assignment_id: int) -> Assignment | None:
    """With its expert, project and rubric. None unless it is this user's, and they are still an expert."""
    fits = assignment_id <= BigIntegerField.MAX_BIGINT
    return next(iter(_assignment(pk=assignment_id, user=user.pk)), None) if fits else None


def _lease(expert: Participant, case: Case, held: Assignment | None) -> Assignment | None:
    """A new lease, or the held one renewed. None when the case has no room for it any more."""
    expert.project.reread_rubric()
    version = expert.project.rubric_version
    questions = _questions_for(expert, case, version)
    if (held is None or _still_fits(held, questions, version)) and has_slot_for(expert, case):
        sides = secrets.choice([False, True]) if version.rubric.is_pairwise else None
        assignment = held or Assignment(questions=questions, candidate_first=sides)
        assignment.expert, assignment.case, assignment.rubric_version = expert, case, version
        assignment.expires_at = LEASE.end()
        if held is None:
            return insert_row(assignment)
        held.save()
        return held
    if held:
        held.state = Assignment.State.LOST
        held.save()
    return None


def _questions_for(expert: Participant, case: Case, version: RubricVersion) -> list[str]:
    """Those that the case is short of, but for any on which this expert's earlier answer still stands."""
    answered: Answers = {}
    # Until a question changes its meaning, nobody with a vote that counts is handed the case.
    if case.asking_since > 1 or case.asking_except:
        own = case.votes.filter(FRESH, cast_by(expert.pk)).values_list(
            "case", "answers", "rubric_version__number"
        )
        answered = standing_answers(version, own).get(case.pk, {})
    short = case.asking or version.rubric.questions
    return [name for name in version.rubric.questions if name in short and name not in answered]


def _still_fits(held: Assignment, questions: Sequence[str], version: RubricVersion) -> bool:
    """A clarification keeps the assignment, and with it the sides and the draft in the expert's browser."""
    names = version.names_from(held.rubric_version.number)
    return {*questions} <= {*held.questions} and all(names.get(name) == name for name in held.questions)


def _evidence_on(answers: Answers, marked: Sequence[Evidence]) -> list[Evidence]:
    return [item for item in marked if item["criterion"] in answers]


def _why_no_slot(expert: Participant, case: Case) -> str:
    if case.is_withdrawn:
        return _("This case has just been withdrawn or corrected, so it takes no more votes.")
    outdated = Q(rubric_version__number__in=expert.project.rubric_version.asks_more_than())
    if case.votes.filter(FRESH, cast_by(expert.pk), ~outdated).exists():
        return _("You have already voted on this case, and that vote stands.")
    if case.remarks.filter(FRESH, author=expert, kind__in=[Remark.Kind.SKIP, Remark.Kind.FLAG]).exists():
        return _("You have skipped or flagged this case, so it takes no vote from you.")
    if case.dispute == Case.Dispute.FLAGGED:
        return _("Someone has flagged this case as broken, so it takes no votes for now.")
    return _("This case no longer needs your vote: its last place went to someone else.")


@prepared
def _assignment(pk: Given, user: Given) -> QuerySet[Assignment]:
    mine = Assignment.objects.filter(pk=pk, expert__user=user, expert__is_expert=True)
    return mine.select_related("expert__project", "rubric_version")


@prepared
def _lease_of(expert: Given) -> QuerySet[Assignment]:
    return Assignment.objects.filter(expert=expert, state=Assignment.State.HELD).select_related(
        "rubric_version"
    )


@prepared
def _first_vote(assignment: Given) -> QuerySet[Vote]:
    return Vote.objects.filter(assignment=assignment).order_by("revision")[:1]
