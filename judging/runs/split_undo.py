"""Taking back a split. No case comes out of it a fresher test than it went in."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Max
from django.utils.translation import gettext as _

from common.errors import Conflict, Refused
from common.free_text import check_reason
from judging.models import Call, JudgeVersion, Verdict
from labeling.models import Case, Participant, Project, Split, SplitUndo
from labeling.projects.backlog import (
    for_cases,
    planned_change,
    set_columns,
)
from labeling.projects.event_log import record_event
from labeling.splits.kin import Kin
from labeling.splits.locks import sat_locks, standing_locks
from labeling.splits.placing import standing_splits


@dataclass(frozen=True)
class Undoing:
    split: Split
    freed: list[int]
    kept: int
    lifted_locks: list[int]


def plan_undo(project: Project) -> Undoing:
    """What undoing the latest draw would do. Later cases that followed its groups go with them."""
    if (split := standing_splits(project).last()) is None:
        raise Refused(_("No split has been drawn, so there is none to undo."), "no_split")
    placed = project.every_case.exclude(split="")
    kin = Kin(placed)
    drawn = kin.of(kin.cluster.keys() if split.cases is None else kin.cluster.keys() & split.cases)
    ids = {case_id for case_id, cluster in kin.cluster.items() if cluster in drawn}
    lifted = [lock.number for lock in standing_locks(project) if any(one["id"] in ids for one in lock.cases)]
    # Every exam is on a lock, so this keeps whatever an exam has counted.
    if sat_locks(project).filter(number__in=lifted).exists():
        raise Refused(_("An exam has used test cases of this split, so it cannot be undone."), "locked")

    everything = placed.values_list("pk", "external_id", "split", named=True)
    rows: list[Any] = [row for row in everything if row.external_id in ids]
    met = _met_by_judges(project)
    kept = kin.of(row.external_id for row in rows if row.split == Case.Split.DEV and row.pk in met)
    freed = [row.pk for row in rows if kin.cluster[row.external_id] not in kept]
    return Undoing(split, freed, len(rows) - len(freed), sorted(lifted))


def undo_split(
    *, project: Project, reason: str, number: int | None = None, actor: Participant | None = None
) -> SplitUndo:
    """With the draw's `number`, asking again changes nothing, and never undoes the draw before it."""
    check_reason(reason)

    def undo_or_plan() -> SplitUndo | Undoing:
        draws = dict(enumerate(project.splits.order_by("pk").values_list("pk", flat=True), start=1))
        return project.splitundos.filter(split=draws.get(number or 0)).first() or plan_undo(project)

    def last_met() -> object:
        calls = Call.objects.filter(run__version__project=project)
        return project.showings.aggregate(Max("pk")), calls.aggregate(Max("pk"))

    with planned_change(project, undo_or_plan, stamp=last_met) as plan:
        if isinstance(plan, SplitUndo):
            return plan
        if number not in (None, plan.split.number):
            raise Conflict(
                _("Only the latest split can be undone, which is number %(number)d.")
                % {"number": plan.split.number},
                "not_latest",
            )
        for_cases(project, set_columns, plan.freed, split="")
        record_event(
            project,
            "split.undone",
            actor=actor,
            split=plan.split.pk,
            cases=len(plan.freed),
            locks_lifted=plan.lifted_locks,
        )
        return SplitUndo.objects.create(
            project=project,
            split=plan.split,
            author=actor,
            reason=reason,
            freed=len(plan.freed),
            kept=plan.kept,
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
