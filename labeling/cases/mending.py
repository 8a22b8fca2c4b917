"""Withdrawing and restoring cases. A corrected text is a new case under the same id, and withdraws the old.

A case that is withdrawn from calibration leaves `Project.cases`, and with that every queue and figure. One of
an evaluation keeps its place in the audit and the review. What exams and evaluations go on counting is in
`reports.exams.withdrawn_cases` and `releases.report.figures`.
"""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils.translation import gettext as _

from common.batches import batches
from common.errors import Refused
from common.free_text import check_reason
from common.text import quoted
from labeling.cases.search_index import CHANGES_OF_TEXT, forget_texts
from labeling.labels.refresh_status import lock_case_rows, settle_returned
from labeling.models import Case, Mend, Participant, Project, Role
from labeling.projects.backlog import (
    for_cases,
    planned_change,
)
from labeling.projects.event_log import record_event
from labeling.projects.members import require_role
from labeling.splits.placing import place_cases, splits_to_follow


def latest_revisions(cases: QuerySet[Case]) -> QuerySet[Case]:
    later = Case.objects.filter(
        case_set=OuterRef("case_set"), external_id=OuterRef("external_id"), revision__gt=OuterRef("revision")
    )
    return cases.filter(~Exists(later))


def withdrawn_cases(project: Project) -> QuerySet[Case]:
    """With the erased ones, and without the earlier texts of those that were corrected."""
    return latest_revisions(project.every_case.filter(is_withdrawn=True))


def cases_named(cases: QuerySet[Case], ids: Iterable[str]) -> list[int]:
    keys: list[int] = []
    for batch in batches(dict.fromkeys(case_id.strip() for case_id in ids)):
        found = dict(latest_revisions(cases.filter(external_id__in=batch)).values_list("external_id", "pk"))
        if unknown := [case_id for case_id in batch if case_id not in found]:
            raise Refused(_("There is no case %(case)s.") % {"case": quoted(unknown[0])}, "no_such_case")
        keys += found.values()
    return keys


def withdraw_cases(
    *, project: Project, case_ids: Collection[int], reason: str, actor: Participant | None = None
) -> int:
    """Says how many were not withdrawn already."""
    with planned_change(project, lambda: held_cases(project, case_ids, is_withdrawn=False)) as taken:
        hold_for_mending(project, actor, reason)
        store_withdrawal(project, taken, reason, actor)
    return len(taken)


def store_withdrawal(project: Project, taken: list[int], reason: str, actor: Participant | None) -> None:
    """Of cases as `held_cases` gave them."""
    if taken:
        for_cases(project, withdraw_batch, taken, reason=reason, author_id=actor.pk if actor else None)
        record_event(project, "cases.withdrawn", actor=actor, cases=len(taken))


def withdraw_batch(project: Project, case_ids: list[int], *, reason: str, author_id: int | None) -> None:
    """A job."""
    take_out(project, case_ids)
    record_mends(project, case_ids, Mend.Kind.WITHDRAWAL, reason, author_of(project, author_id))


def restore_cases(
    *, project: Project, case_ids: Collection[int], reason: str, actor: Participant | None = None
) -> int:
    """Their votes and verdicts count again. Says how many had been withdrawn."""

    def plan() -> tuple[list[int], dict[int, str]]:
        taken = cases_to_restore(project, case_ids)
        # A split may have been drawn, or the rubric may have quoted one, while they were away.
        coming = {pk: {"is_withdrawn": False} for pk in taken}
        return taken, splits_to_follow(project, project.every_case, coming) if taken else {}

    with planned_change(project, plan) as (taken, splits):
        hold_for_mending(project, actor, reason)
        store_restoration(project, taken, reason, actor)
        place_cases(project, splits)
    return len(taken)


def cases_to_restore(project: Project, case_ids: Collection[int]) -> list[int]:
    taken = held_cases(project, case_ids, is_withdrawn=True)
    for batch in batches(taken):
        erased = Case.objects.filter(pk__in=batch, is_erased=True)
        for case_id in erased.values_list("external_id", flat=True)[:1]:
            raise Refused(
                _("The text of case %(case)s was erased for good.") % {"case": quoted(case_id)}, "erased"
            )
    return taken


def store_restoration(project: Project, taken: list[int], reason: str, actor: Participant | None) -> None:
    """Of cases as `cases_to_restore` gave them."""
    if taken:
        for_cases(project, restore_batch, taken, reason=reason, author_id=actor.pk if actor else None)
        record_event(project, "cases.restored", actor=actor, cases=len(taken))


def restore_batch(project: Project, case_ids: list[int], *, reason: str, author_id: int | None) -> None:
    """A job."""
    Case.objects.filter(pk__in=case_ids).update(is_withdrawn=False)
    settle_returned(project, list(project.cases.filter(pk__in=case_ids).values_list("pk", flat=True)))
    record_mends(project, case_ids, Mend.Kind.RESTORATION, reason, author_of(project, author_id))


def author_of(project: Project, author_id: int | None) -> Participant | None:
    return project.participants.get(pk=author_id) if author_id else None


def hold_for_mending(project: Project, actor: Participant | None, reason: str) -> None:
    project.hold()
    if actor:
        actor.hold()
        require_role(actor, Role.OWNER)
    check_reason(reason)


def check_no_import_under_way(project: Project) -> None:
    if project.imports.filter(published=False, abandoned=False).exists():
        raise Refused(_("An import is under way. Try again when that has ended."), "import_under_way")


def take_out(project: Project, case_ids: Collection[int]) -> None:
    for batch in batches(case_ids):
        Case.objects.filter(pk__in=batch).update(is_withdrawn=True)
        unasked = {"status": Case.Status.UNASKED, "label": None, "dispute": None, "settled_by": ""}
        project.every_case.filter(pk__in=batch).update(**unasked)


def record_mends(
    project: Project,
    case_ids: Collection[int],
    kind: Mend.Kind,
    reason: str,
    author: Participant | None,
    before: dict[int, dict[str, Any]] | None = None,
) -> list[Mend]:
    if kind in CHANGES_OF_TEXT:
        forget_texts(project, case_ids)
    lock = project.locks.aggregate(last=Max("number", default=0))["last"]
    said = {"project": project, "kind": kind, "reason": reason.strip(), "author": author, "last_lock": lock}
    mends = [Mend(case_id=pk, before=(before or {}).get(pk, {}), **said) for pk in case_ids]
    return Mend.objects.bulk_create(mends, batch_size=1000)


def held_cases(project: Project, case_ids: Collection[int], *, is_withdrawn: bool) -> list[int]:
    lock_case_rows(case_ids)
    own = latest_revisions(Case.objects.filter(case_set__project=project, is_withdrawn=is_withdrawn))
    return [pk for batch in batches(case_ids) for pk in own.filter(pk__in=batch).values_list("pk", flat=True)]
