"""A fresh test split, in place of one that has been used."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from common.errors import Refused
from labeling.models import Case, Lock, Participant, Project
from labeling.projects.backlog import ROUTINE, for_cases, planned_change, set_columns
from labeling.projects.event_log import record_event
from labeling.splits.locks import next_lock, store_lock
from reports.exams.seen_cases import HELD_BACK, used_cases
from reports.exams.sittings import sittings_under_way


class _Renewal(NamedTuple):
    retired: set[int]
    promoted: set[int]
    lock: Lock


def lock_fresh_cases(*, project: Project, use_reserve: bool = True, actor: Participant | None = None) -> Lock:
    """Used cases go to dev for good, with their groups. Unused test cases and the reserve are locked.

    A case that is used while this is worked out spends the new lock, as it would a moment later.
    """
    with planned_change(project, lambda: _plan(project, use_reserve=use_reserve), despite=ROUTINE) as renewal:
        for_cases(project, set_columns, renewal.retired, split=Case.Split.DEV)
        for_cases(project, set_columns, renewal.promoted, split=Case.Split.TEST)
        record_event(project, "split.renewed", actor=actor, cases=len(renewal.retired))
        store_lock(renewal.lock, actor)
    return renewal.lock


def _plan(project: Project, *, use_reserve: bool) -> _Renewal:
    if sitting := sittings_under_way(project).first():
        raise Refused(
            _("The exam of %(judge)s is under way. Wait for it to end.") % {"judge": sitting.version},
            "exam_under_way",
        )
    retired: set[int] = set()
    # A case that comes to dev shows its verdicts, and so those of any twin that is still held back.
    while used := used_cases(project, retired).keys() - retired:
        retired |= used
    if not retired:
        raise Refused(_("No test case has been used, so the test split is fresh as it is."), "already_fresh")
    splits = HELD_BACK if use_reserve else (Case.Split.TEST,)
    labelled = project.cases.filter(split__in=splits, label__isnull=False)
    if retired.issuperset(labelled.values_list("pk", flat=True)):
        raise Refused(
            _("No labelled case is left for a fresh test split. Import, label and split new cases."),
            "no_fresh_cases",
        )
    reserve = project.every_case.filter(split=Case.Split.RESERVE).values_list("pk", flat=True)
    promoted = set(reserve) - retired if use_reserve else set()
    return _Renewal(retired, promoted, next_lock(project, splits, without=retired))
