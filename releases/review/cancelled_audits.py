"""Cancelling gets rid of no audit: it goes on for the answers that another evaluation has too.

A changed batch gets a sample of its own as well. With the old sample alone, mending just the answers that
it drew would leave a sample of good answers in a batch as bad as ever.
"""

from django.db.models import Exists, OuterRef, Q, QuerySet

from common.batches import batches
from labeling.labels.refresh_status import lock_case_rows, settle_returned
from labeling.models import Case, Project
from releases.models import AuditCase, Evaluation
from releases.review.audits import is_begun
from releases.review.hiding import broken_off_audits


def call_off_cancelled_audits(project: Project) -> None:
    """All of them, since one may have gone on for the evaluation that has just been cancelled."""
    cancelled = project.evaluations.filter(cancellation__isnull=False)
    unfinished = Case.objects.filter(audit__evaluation__in=cancelled, status__in=Case.UNSETTLED)
    lock_case_rows(unfinished.values_list("pk", flat=True))
    unfinished.update(status=Case.Status.UNASKED, dispute=None)


def resume_cancelled_audits(project: Project) -> None:
    """The project must be held."""
    keys = [pk for one in broken_off_audits(project) for pk in _owed_by(one).values_list("pk", flat=True)]
    lock_case_rows(keys)
    for batch in batches(keys):
        Case.objects.filter(pk__in=batch).update(status=Case.Status.OPEN)
    if keys:
        settle_returned(project, keys)


def _owed_by(cancelled: Evaluation) -> QuerySet[Case]:
    """Of the cases that it called off, those that experts must label after all."""
    project = cancelled.project
    standing = project.evaluations.filter(cancellation=None, conclusion__isnull=False)
    called_off = Case.objects.filter(audit__evaluation=cancelled, status=Case.Status.UNASKED)
    # Its votes may have been going badly, so no reviewer and no other draw takes their place.
    begun = is_begun("pk") & _is_also_in(standing)
    if project.events.filter(action="audit.ended", detail__evaluation=cancelled.number).exists():
        return called_off.filter(begun)
    if standing.filter(baseline_set=cancelled.case_set_id).exists():
        # That evaluation shows these verdicts as soon as the audit is over.
        return called_off
    drawn_since = AuditCase.objects.filter(
        project=project, case__text_key=OuterRef("text_key"), pk__gt=OuterRef("audit__pk")
    )
    has_returned = _is_also_in(standing.filter(number__gt=cancelled.number))
    return called_off.filter(begun | (has_returned & ~Exists(drawn_since)))


def _is_also_in(evaluations: QuerySet[Evaluation]) -> Q:
    twins = Case.objects.filter(text_key=OuterRef("text_key"), case_set__in=evaluations.values("case_set"))
    return Q(Exists(twins))
