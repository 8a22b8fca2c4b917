"""Undoing an import. Its cases are withdrawn. Its votes, labels and verdicts stay, and do not count."""

from typing import NamedTuple

from django.db.models import Max, QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.free_text import check_reason
from judging.models import Verdict
from labeling.cases.mending import (
    check_no_import_under_way,
    held_cases,
    hold_for_mending,
    latest_revisions,
    store_withdrawal,
)
from labeling.imports.typed_correction import TYPED
from labeling.labels.refresh_status import lock_case_rows, settle
from labeling.models import TRAFFIC, Case, Import, Participant, Project, Role, Ruling, Vote
from labeling.projects.backlog import (
    for_cases,
    planned_change,
    set_columns,
)
from labeling.projects.event_log import record_event
from labeling.projects.members import require_role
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
        raise Refused(_("There is no import %(number)d.") % {"number": number}, "no_such_import")
    return found[0]


class _Undoing(NamedTuple):
    """By the cases' keys."""

    answered: set[int]
    withdrawn: list[int]
    unplaced: set[int]


def undo_import(*, record: Import, reason: str, actor: Participant | None = None) -> None:
    project = record.project
    if actor:
        require_role(actor, Role.OWNER)
    check_reason(reason)
    with planned_change(project, lambda: _plan(record), stamp=lambda: _last_judged(record)) as plan:
        hold_for_mending(project, actor, reason)
        if plan is None:
            return
        check_no_import_under_way(project)
        Import.objects.filter(pk=record.pk).update(undone=True)
        store_withdrawal(project, plan.withdrawn, reason, actor)
        for_cases(project, set_columns, plan.unplaced, split="")
        for_cases(project, settle, plan.answered)
        record_event(project, "import.undone", actor=actor, file=record.pk, reason=reason.strip())


def _plan(record: Import) -> _Undoing | None:
    """None if there is nothing to undo."""
    project = record.project
    if not imports_of(project).filter(pk=record.pk, undone=False).exists():
        return None
    if project.events.filter(action="cases.corrected", detail__file=record.pk).exists():
        raise Refused(
            _("This import corrected cases. To go back, import the old file as a correction."), "corrected"
        )
    answered = {pk for model in (Vote, Ruling) for pk in _cases_in(model.objects.filter(imported=record))}
    _check_unexamined(project, answered | _cases_in(Verdict.objects.filter(imported=record)))
    lock_case_rows(answered)
    added = dict(latest_revisions(project.every_case.filter(imported=record)).values_list("pk", "split"))
    # A file's own splits go with it, unless a judge's verdict or a lock has made them matter.
    placed = {pk for pk, split in added.items() if split}
    unused = placed - _cases_in(Verdict._base_manager.filter(case__imported=record))
    return _Undoing(
        answered,
        held_cases(project, added, is_withdrawn=False),
        unused - first_locks(project, project.locks.all()).keys(),
    )


def _last_judged(record: Import) -> object:
    return record.project.verdicts.aggregate(Max("pk"))


def _cases_in(rows: QuerySet[Vote] | QuerySet[Ruling] | QuerySet[Verdict]) -> set[int]:
    return set(rows.values_list("case", flat=True))


def _check_unexamined(project: Project, case_ids: set[int]) -> None:
    """Otherwise other labels or verdicts could take the place of those that failed an exam."""
    if not case_ids.isdisjoint(first_locks(project, sat_locks(project))):
        raise Refused(
            _("An exam rests on this import, so it cannot be undone. A wrong test label can be doubted."),
            "examined",
        )
