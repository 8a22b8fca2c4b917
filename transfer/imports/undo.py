"""Undoing an import. Its cases are withdrawn. Its votes, labels and verdicts stay, and do not count."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.batches import batches
from common.errors import Refused
from judging.models import Verdict
from labeling.cases.mending import (
    check_no_import_under_way,
    hold_for_mending,
    latest_revisions,
    withdraw_cases,
)
from labeling.imports.typed_correction import TYPED
from labeling.labels.refresh_status import lock_case_rows, settle
from labeling.models import TRAFFIC, Case, Import, Participant, Project, Ruling, Vote
from labeling.projects.event_log import record_event
from labeling.splits.locks import first_locks, sat_locks


def imports_of(project: Project) -> QuerySet[Import]:
    """In their order. An evaluation's is cancelled with it."""
    of_evaluations = Case.objects.filter(case_set__project=project, case_set__is_calibration=False)
    imports = (
        project.imports.filter(published=True)
        .exclude(kind__in=[TYPED, TRAFFIC])
        .exclude(pk__in=of_evaluations.values("imported"))
    )
    return imports.order_by("pk")


def find_import(project: Project, number: int) -> Import:
    if number < 1 or not (found := list(imports_of(project)[min(number, 2**31) - 1 :][:1])):
        raise Refused(_("There is no import %d.") % number, "no_such_import")
    return found[0]


@transaction.atomic
def undo_import(*, record: Import, reason: str, actor: Participant | None = None) -> None:
    project = record.project
    hold_for_mending(project, actor, reason)
    if not imports_of(project).filter(pk=record.pk, undone=False).exists():
        return
    check_no_import_under_way(project)
    added = project.every_case.filter(imported=record)
    corrected = project.events.filter(action="cases.corrected", detail__file=record.pk)
    if corrected.exists():
        raise Refused(
            _("This import corrected cases. To go back, import the old file as a correction."), "corrected"
        )
    answered = {pk for model in (Vote, Ruling) for pk in _cases_in(model.objects.filter(imported=record))}
    _check_unexamined(project, answered | _cases_in(Verdict.objects.filter(imported=record)))

    lock_case_rows(answered)
    Import.objects.filter(pk=record.pk).update(undone=True)
    keys = list(latest_revisions(added).values_list("pk", flat=True))
    withdraw_cases(project=project, case_ids=keys, reason=reason, actor=actor)
    # A file's own splits go with it, unless a judge's verdict or a lock has made them matter.
    unused = set(keys) - _cases_in(Verdict._base_manager.filter(case__imported=record))
    for batch in batches(unused - first_locks(project, project.locks.all()).keys()):
        Case.objects.filter(pk__in=batch).update(split="")
    settle(project, answered)
    record_event(project, "import.undone", actor=actor, file=record.pk, reason=reason.strip())


def _cases_in(rows: QuerySet[Vote] | QuerySet[Ruling] | QuerySet[Verdict]) -> set[int]:
    return set(rows.values_list("case", flat=True))


def _check_unexamined(project: Project, case_ids: set[int]) -> None:
    """Otherwise other labels or verdicts could take the place of those that failed an exam."""
    if not case_ids.isdisjoint(first_locks(project, sat_locks(project))):
        raise Refused(
            _("An exam rests on this import, so it cannot be undone. A wrong test label can be doubted."),
            "examined",
        )
