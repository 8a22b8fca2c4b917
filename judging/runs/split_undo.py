"""Taking back a split. No case comes out of it a fresher test than it went in."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from common.batches import batches
from common.errors import Conflict, Refused
from common.free_text import check_reason
from judging.models import Call, JudgeVersion, Verdict
from labeling.models import Case, Participant, Project, Split, SplitUndo
from labeling.projects.event_log import record_event
from labeling.splits.draw import clusters
from labeling.splits.locks import ever_locked_ids, has_begun_an_exam, standing_splits


@dataclass(frozen=True)
class Undoing:
    split: Split
    freed: list[int]
    kept: int
    lifts_locks: bool


def plan_undo(project: Project) -> Undoing:
    """What undoing the latest draw would do. Later cases that followed its groups go with them."""
    if (split := standing_splits(project).last()) is None:
        raise Refused(_("No split has been drawn, so there is none to undo."), "no_split")
    placed = project.every_case.exclude(split="")
    rows: list[Any] = list(
        placed.values_list("pk", "external_id", "group_key", "text_key", "split", named=True)
    )
    # The rows of one id belong together too, whatever became of its text.
    cluster_of = clusters(
        (row.group_key, key) for row in rows for key in (row.text_key, f"id {row.external_id}")
    )

    drawn_ids = {row.external_id for row in rows} if split.cases is None else set(split.cases)
    drawn = {cluster_of[row.group_key] for row in rows if row.external_id in drawn_ids}
    rows = [row for row in rows if cluster_of[row.group_key] in drawn]
    # Every exam is on a lock, so this also keeps whatever an exam has counted.
    is_locked = not ever_locked_ids(project).isdisjoint(row.external_id for row in rows)
    if is_locked and has_begun_an_exam(project):
        raise Refused(
            _("Test cases of this split are locked, and exams have begun, so it cannot be undone."), "locked"
        )

    met = _met_by_judges(project)
    kept = {cluster_of[row.group_key] for row in rows if row.split == Case.Split.DEV and row.pk in met}
    freed = [row.pk for row in rows if cluster_of[row.group_key] not in kept]
    return Undoing(split, freed, len(rows) - len(freed), is_locked)


@transaction.atomic
def undo_split(
    *, project: Project, reason: str, number: int | None = None, actor: Participant | None = None
) -> SplitUndo:
    """With the draw's `number`, asking again changes nothing, and never undoes the draw before it."""
    check_reason(reason)
    project.hold()
    draws = dict(enumerate(project.splits.order_by("pk").values_list("pk", flat=True), start=1))
    if done := project.splitundos.filter(split=draws.get(number or 0)).first():
        return done
    plan = plan_undo(project)
    if number not in (None, plan.split.number):
        raise Conflict(
            _("Only the latest split can be undone, which is number %d.") % plan.split.number, "not_latest"
        )
    for batch in batches(plan.freed):
        Case.objects.filter(pk__in=batch).update(split="")
    lifted = project.locks.count() if plan.lifts_locks else 0
    record_event(
        project, "split.undone", actor=actor, split=plan.split.pk, cases=len(plan.freed), locks_lifted=lifted
    )
    return SplitUndo.objects.create(
        project=project, split=plan.split, author=actor, reason=reason, freed=len(plan.freed), kept=plan.kept
    )


def _met_by_judges(project: Project) -> set[int]:
    """Nothing records who reads a dev verdict, so each counts as read, even if it is only on its way."""
    examples = {
        case_id
        for version in JudgeVersion.with_trials.filter(project=project)
        for case_id in version.definition.examples
    }
    return {
        *Verdict._base_manager.filter(project=project).values_list("case", flat=True).distinct(),
        *Call.objects.filter(run__version__project=project).values_list("case", flat=True).distinct(),
        *project.showings.values_list("case", flat=True),
        *project.every_case.filter(external_id__in=examples).values_list("pk", flat=True),
    }
