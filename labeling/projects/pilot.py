"""A first round on a few cases, which stops so that the rubric can be mended before the rest is labelled."""

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.batches import batches
from common.errors import Refused
from labeling.models import Case, Participant, Project, Role
from labeling.projects.event_log import record_event
from labeling.projects.members import hold_project_as


@transaction.atomic
def start_pilot(*, owner: Participant, size: int) -> None:
    """Takes the cases that have a vote already, and then the next in the queue's shuffled order."""
    project = owner.project
    hold_project_as(owner, Role.OWNER)
    if project.piloting:
        raise Refused(_("A pilot round is already under way."), "pilot_under_way")
    waiting = project.cases.filter(status=Case.Status.OPEN)
    if not (count := waiting.count()):
        raise Refused(_("No case needs votes, so there is nothing to pilot."), "no_open_cases")
    if not 1 <= size <= count:
        raise Refused(
            ngettext(
                "A pilot takes between 1 case and the %(count)d that still needs votes.",
                "A pilot takes between 1 case and the %(count)d that still need votes.",
                count,
            )
            % {"count": count},
            "bad_size",
        )

    project.cases.filter(in_pilot=True).update(in_pilot=False)
    for batch in batches(
        list(waiting.order_by("-vote_count", "position").values_list("pk", flat=True)[:size])
    ):
        Case.objects.filter(pk__in=batch).update(in_pilot=True)
    _set_piloting(project, True)
    record_event(project, "pilot.started", actor=owner, cases=size)


@transaction.atomic
def end_pilot(*, owner: Participant) -> None:
    project = owner.project
    hold_project_as(owner, Role.OWNER)
    if project.piloting:
        _set_piloting(project, False)
        record_event(project, "pilot.ended", actor=owner)


def pilot_progress(project: Project) -> dict[str, int] | None:
    if not project.piloting:
        return None
    cases = project.cases.filter(in_pilot=True)
    size, left = cases.count(), cases.filter(status=Case.Status.OPEN).count()
    return {"size": size, "done": size - left, "left": left}


def _set_piloting(project: Project, piloting: bool) -> None:
    project.piloting = piloting
    project.save(update_fields=["piloting"])
