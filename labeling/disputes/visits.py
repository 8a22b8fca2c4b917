"""Handing disputes out one to a person, and which comments each person has yet to read."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from common.clock import Lease
from labeling.disputes.adjudication import comments_on, disputes_for
from labeling.models import FRESH, Case, DisputeVisit, Participant, Remark

# It only steers others to another dispute. Anyone may still open this one, and rule on it.
HOLD = Lease("held_until", timedelta(minutes=15))


def held_by_another(person: Participant) -> Exists:
    return Exists(DisputeVisit.objects.filter(HOLD.held(), case=OuterRef("pk")).exclude(participant=person))


def has_new_comments(person: Participant) -> Exists:
    read = DisputeVisit.objects.filter(
        participant=person, case=OuterRef("case"), last_comment__gte=OuterRef("pk")
    )
    comments = Remark.objects.filter(FRESH, ~Exists(read), case=OuterRef("pk"), kind=Remark.Kind.COMMENT)
    return Exists(comments.exclude(author=person))


def with_marks(person: Participant, cases: QuerySet[Case]) -> QuerySet[Case]:
    """Each case gains `is_taken` and `has_new_comments`."""
    return cases.annotate(is_taken=held_by_another(person), has_new_comments=has_new_comments(person))


@transaction.atomic
def hand_out_dispute(person: Participant, *, after: Case | None = None) -> Case | None:
    """The most urgent one that nobody else holds. With `after`, the next in the list, and round again."""
    person.project.hold()
    _let_go(person)
    free = disputes_for(person).filter(~held_by_another(person))
    case = None
    if after:
        free = free.exclude(pk=after.pk)
    if after and after.dispute is not None:
        as_urgent = Q(dispute=after.dispute, position__gt=after.position)
        case = free.filter(as_urgent | Q(dispute__gt=after.dispute) | Q(dispute=None)).first()
    case = case or free.first()
    if case:
        _hold(person, case)
    return case


@transaction.atomic
def record_visit(person: Participant, case: Case) -> bool:
    """Call it before reading the discussion. True if the case waits for them, but another holds it."""
    person.project.hold()
    last = comments_on(case).aggregate(pk=Max("pk", default=0))["pk"]
    person.dispute_visits.update_or_create(case=case, defaults={"last_comment": last})
    waiting = disputes_for(person).filter(pk=case.pk)
    if waiting.filter(held_by_another(person)).exists():
        return True
    if waiting.exists():
        _let_go(person)
        _hold(person, case)
    return False


def _hold(person: Participant, case: Case) -> None:
    person.dispute_visits.update_or_create(case=case, defaults={"held_until": HOLD.end()})


def _let_go(person: Participant) -> None:
    person.dispute_visits.exclude(held_until=None).update(held_until=None)
