"""Sending a label back to the blind queue, which is the only way to change a locked one."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.free_text import check_reason
from labeling.labels.history_steps import add_remark
from labeling.labels.refresh_status import lock_case_row, settle
from labeling.models import Case, Participant, Project, Remark, Role
from labeling.projects.event_log import record_event
from labeling.voting.sightings import record_sightings

DOUBTERS = (Role.OWNER, Role.ADJUDICATOR, Role.REVIEWER)


@transaction.atomic
def doubt_label(*, case: Case, actor: Participant, reason: str) -> None:
    """All that was said of the case stays on record, and none of it counts any longer."""
    project = actor.project
    # A lock is taken with the project held, and must see this doubt or come before it.
    project.hold()
    actor.hold()
    if not actor.has_any(*DOUBTERS):
        raise Refused(_("Only an owner, an adjudicator or a reviewer can doubt a label."), "role_needed")
    check_reason(reason)
    case = lock_case_row(case.pk)
    is_own = project.cases.filter(pk=case.pk).exists()
    if is_own and case.in_doubt:
        return
    if not (is_own and case.status == Case.Status.SETTLED):
        raise Refused(_("Only the label of a settled case can be doubted."), "not_settled")

    doubt = add_remark(case, actor, Remark.Kind.DOUBT, reason)
    Case.objects.filter(pk=case.pk).update(
        doubted_at=doubt.created_at, doubted_step=doubt.step + 1, votes_needed=project.votes_per_case
    )
    record_sightings(actor, [case.pk])
    record_event(project, "label.doubted", actor=actor, case=case.pk)
    settle(project, [case.pk])


def doubted_cases(project: Project) -> QuerySet[Case]:
    """Those that are not yet settled or excluded again."""
    return project.cases.filter(doubted_at__isnull=False, status__in=Case.UNSETTLED)
