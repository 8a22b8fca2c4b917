"""Handing cases to experts and taking their votes: exactly as many as asked for, from different people.

A case's slots are its votes and its live leases. They are counted and changed only while the case is held.
"""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from labeling.audit import record_event
from labeling.errors import Conflict, Refused
from labeling.models import Assignment, Case, Participant, Role, Vote
from labeling.projects import require_role
from labeling.settling import hold_case, settle
from labeling.words import is_storable

LEASE = timedelta(minutes=30)
MAX_NOTE_CHARACTERS = 10_000


def next_assignment(expert: Participant) -> Assignment | None:
    """The same assignment until it is answered or lost. None when nothing is free for this expert."""
    require_role(expert, Role.EXPERT)
    while True:
        # One case per transaction: holding several at once could deadlock with another expert.
        with transaction.atomic():
            Participant.objects.select_for_update(no_key=True).get(pk=expert.pk)
            held = expert.assignments.filter(state=Assignment.State.HELD).first()
            case_id = held.case_id if held else _next_free_case(expert)
            if case_id is None:
                return None
            case = hold_case(case_id)
            if _has_slot_for(expert, case):
                assignment = held or Assignment(expert=expert)
                assignment.case = case
                assignment.expires_at = timezone.now() + LEASE
                assignment.save()
                return assignment
            if held:
                held.state = Assignment.State.LOST
                held.save()


@transaction.atomic
def submit_vote(*, assignment: Assignment, answers: Mapping[str, str], note: str = "") -> tuple[Vote, bool]:
    """The vote, and whether this call stored it. A lease that ran out still counts while its slot is free."""
    expert = assignment.expert
    project = expert.project
    require_role(expert, Role.EXPERT)
    answers = project.rubric.read_answers(answers, allow_uncertain=True)
    check_note(note)

    Participant.objects.select_for_update(no_key=True).get(pk=expert.pk)
    case = hold_case(assignment.case_id)
    if vote := assignment.votes.first():
        if (vote.answers, vote.note) != (answers, note):
            raise Conflict(_("You have already voted on this case, and that vote stands."))
        return vote, False
    if not _has_slot_for(expert, case):
        raise Conflict(_("This case no longer needs your vote: its last place went to someone else."))

    vote = Vote.objects.create(
        project=project,
        case=case,
        voter=expert,
        rubric_version=project.rubric_version,
        assignment=assignment,
        answers=answers,
        note=note,
    )
    Assignment.objects.filter(pk=assignment.pk).update(state=Assignment.State.VOTED)
    record_event(project, "vote.cast", actor=expert, case=case.pk)
    settle(project, [case.pk])
    return vote, True


def check_note(note: str) -> None:
    if len(note) > MAX_NOTE_CHARACTERS:
        raise Refused(_("Keep the note within %d characters.") % MAX_NOTE_CHARACTERS)
    if not is_storable(note):
        raise Refused(_("The note has a character that cannot be stored."))


def cases_left_for(expert: Participant) -> QuerySet[Case]:
    """The cases that this expert could still be handed."""
    voted = Vote.objects.filter(case=OuterRef("pk"), voter=expert)
    return expert.project.cases.filter(~Exists(voted), status=Case.Status.OPEN)


def count_reserved(expert: Participant) -> int:
    """Cases that this expert could vote on if others' leases ran out."""
    leased = _others_leases(expert).filter(expert__project=expert.project).values_list("case", flat=True)
    return cases_left_for(expert).filter(~_has_free_slot(expert), pk__in=list(leased)).count()


def _next_free_case(expert: Participant) -> int | None:
    free = cases_left_for(expert).filter(_has_free_slot(expert))
    ids = free.order_by("position").values_list("pk", flat=True)
    # Going on from the last case saves stepping over all that this expert has done and others have not.
    last = expert.assignments.order_by("-pk").values_list("case__position", flat=True).first()
    onward = None if last is None else ids.filter(position__gt=last).first()
    return onward or ids.first()


def _has_slot_for(expert: Participant, case: Case) -> bool:
    return cases_left_for(expert).filter(_has_free_slot(expert), pk=case.pk).exists()


def _has_free_slot(expert: Participant) -> Q:
    leases = _others_leases(expert).filter(case=OuterRef("pk")).values("case").annotate(n=Count("pk"))
    return Q(vote_count__lt=expert.project.votes_per_case - Coalesce(Subquery(leases.values("n")), 0))


def _others_leases(expert: Participant) -> QuerySet[Assignment]:
    return Assignment.objects.filter(state=Assignment.State.HELD, expires_at__gt=timezone.now()).exclude(
        expert=expert
    )
