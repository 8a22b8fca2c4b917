"""Finding a case with room for an expert's vote."""

from datetime import timedelta

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from common.clock import Lease
from common.db.prepared import Argument, Given, prepared
from labeling.models import Assignment, Case, CaseSet, Participant, Sighting
from labeling.visibility import waits_for

LEASE = Lease("expires_at", timedelta(minutes=30))
BEFORE_ALL = -(2**63)


def has_slot_for(expert: Participant, case: Case) -> bool:
    """The answer holds only while the case is held."""
    return bool(_if_free(case=case.pk, expert=expert.pk, now=timezone.now()))


def first_audited(expert: Participant) -> int | None:
    return next(iter(_first_audited(project=expert.project_id, **_asked_by(expert))), None)


def first_onward(expert: Participant) -> int | None:
    """Going on from the last case saves stepping over all that this expert has done and others have not.

    It passes over a case that someone is taking this instant, or many experts would line up for that one.
    It may hold several cases, so the transaction must wait for no other case afterwards.
    """
    start = next(iter(_last_position(expert=expert.pk)), BEFORE_ALL)
    return _first_in_calibration(expert, start, seen=False, hold=True)


def first_anywhere(expert: Participant) -> int | None:
    """This one may read every open case, so it is not for a transaction.

    A doubted case comes last to those who have seen its label, so that blind votes may fill it first.
    """
    unseen = _first_in_calibration(expert, BEFORE_ALL, seen=False, hold=False)
    return unseen or _first_in_calibration(expert, BEFORE_ALL, seen=True, hold=False)


def reserved_cases(expert: Participant) -> list[int]:
    return _reserved(project=expert.project_id, **_asked_by(expert))


def _asked_by(expert: Participant) -> dict[str, Argument]:
    return {"expert": expert.pk, "now": timezone.now(), "piloting": expert.project.piloting}


def _first_in_calibration(expert: Participant, start: int, *, seen: bool, hold: bool) -> int | None:
    case_set = expert.project.calibration_set.pk
    found = _first_from(case_set=case_set, start=start, seen=seen, hold=hold, **_asked_by(expert))
    return next(iter(found), None)


@prepared
def _if_free(case: Given, expert: Given, now: Given) -> QuerySet[Case, int]:
    return _free(expert, now, piloting=False).filter(pk=case).values_list("pk", flat=True)


@prepared
def _first_audited(project: Given, expert: Given, now: Given, *, piloting: bool) -> QuerySet[Case, int]:
    # Set by set, so that neither database has a reason to read the calibration set.
    first = _free(expert, now, piloting=piloting).filter(case_set=OuterRef("pk")).order_by("position")
    audits = CaseSet.objects.filter(project=project, is_calibration=False)
    firsts = audits.annotate(first=Subquery(first.values("pk")[:1])).values("first")
    return Case.objects.filter(pk__in=firsts).order_by("position").values_list("pk", flat=True)[:1]


@prepared
def _last_position(expert: Given) -> QuerySet[Assignment, int]:
    return (
        Assignment.objects.filter(expert=expert).order_by("-pk").values_list("case__position", flat=True)[:1]
    )


@prepared
def _first_from(
    case_set: Given, start: Given, expert: Given, now: Given, *, piloting: bool, seen: bool, hold: bool
) -> QuerySet[Case, int]:
    sighted = Exists(Sighting.objects.filter(participant=expert, case=OuterRef("pk")))
    label_seen = Q(sighted, doubted_at__isnull=False)
    cases = _free(expert, now, piloting=piloting).filter(case_set=case_set, position__gte=start)
    cases = cases.filter(label_seen if seen else Q(doubted_at=None) | ~sighted).order_by("position")
    if hold:
        cases = cases.select_for_update(no_key=True, skip_locked=True)
    return cases.values_list("pk", flat=True)[:1]


@prepared
def _reserved(project: Given, expert: Given, now: Given, *, piloting: bool) -> QuerySet[Case, int]:
    leased = _others_leases(expert, now).filter(expert__project=project).values("case")
    full = _waiting(expert, piloting=piloting).filter(~_has_free_slot(expert, now), pk__in=leased)
    return full.values_list("pk", flat=True)


def _free(expert: Given, now: Given, *, piloting: bool) -> QuerySet[Case]:
    return _waiting(expert, piloting=piloting).filter(_has_free_slot(expert, now))


def _waiting(expert: Given, *, piloting: bool) -> QuerySet[Case]:
    return Case.objects.filter(waits_for(expert), Q(in_pilot=True) if piloting else Q())


def _has_free_slot(expert: Given, now: Given) -> Q:
    leases = _others_leases(expert, now).filter(case=OuterRef("pk")).values("case").annotate(n=Count("pk"))
    return Q(vote_count__lt=F("votes_needed") - Coalesce(Subquery(leases.values("n")), 0))


def _others_leases(expert: Given, now: Given) -> QuerySet[Assignment]:
    held = Assignment.objects.filter(LEASE.held(now), state=Assignment.State.HELD)
    return held.exclude(expert=expert)
