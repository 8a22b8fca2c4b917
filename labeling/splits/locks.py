"""The lock on the test cases."""

from collections.abc import Collection, Hashable, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from common.batches import batches
from common.errors import Refused
from common.language.formats import numeral
from common.text import digest
from labeling.cases.counts import stamps_of
from labeling.labels.doubts import doubted_cases
from labeling.models import Case, Lock, Mend, Participant, Project, RubricVersion
from labeling.projects.backlog import (
    ROUTINE,
    planned_change,
)
from labeling.projects.event_log import record_event
from labeling.rubrics.definition import Answers

T = TypeVar("T")


def lock_test_split(*, project: Project, actor: Participant | None = None) -> Lock:
    """Locking again gives the same lock, unless the test cases or the rubric have changed since."""
    with planned_change(project, lambda: next_lock(project), despite=ROUTINE) as lock:
        store_lock(lock, actor)
    return lock


def store_lock(lock: Lock, actor: Participant | None) -> None:
    """As `next_lock` gave it. The project must be held."""
    if lock.pk is None:
        lock.created_at = timezone.now()
        lock.save()
        record_event(lock.project, "split.locked", actor=actor, lock=lock.number, digest=lock.digest)


def next_lock(
    project: Project, splits: Sequence[str] = (Case.Split.TEST,), without: Set[int] = frozenset()
) -> Lock:
    """Unsaved, unless it is the latest. One query reads the cases, so they are of one moment.

    Its cases are those of these `splits`, `without` the ones that are about to leave them.
    """

    def keys_of(cases: QuerySet[Case]) -> set[int]:
        return set(cases.filter(split__in=splits).values_list("pk", flat=True)) - without

    # Otherwise a doubt would be a way to drop an awkward case from an exam.
    if doubted := len(keys_of(doubted_cases(project))):
        cause = _("Doubted test cases must be settled again before a new lock. Still waiting: %(count)s.")
        raise Refused(cause % {"count": numeral(doubted)}, "doubts_unsettled")
    if reopened := len(keys_of(project.cases.filter(status__in=Case.UNSETTLED)) & _rows_at_risk(project)):
        cause = _(
            "Test cases that were locked before the rubric changed and went back must be settled again "
            "before a new lock. Still waiting: %(count)s."
        )
        raise Refused(cause % {"count": numeral(reopened)}, "reopened_unsettled")
    settled, left_out = [], []
    for case in project.every_case.filter(split__in=splits).iterator():
        if case.pk in without:
            continue
        if case.label is None:
            left_out.append(case.external_id)
        else:
            settled.append(_entry_for(case))
    left_out = list({*left_out} - {entry["id"] for entry in settled})
    if not settled:
        raise Refused(
            _("No test case is labelled yet.") if left_out else _("Split the cases first."), "no_labels"
        )

    # Sorted here, because databases order text differently.
    settled.sort(key=lambda entry: entry["id"])
    rubric = project.rubric.model_dump(mode="json", exclude_defaults=True)
    snapshot = digest({"cases": settled, "rubric": rubric})
    latest = latest_lock(project)
    if (
        latest
        and (latest.digest, latest.left_out) == (snapshot, sorted(left_out))
        and not is_outdated(latest)
    ):
        return latest
    return Lock(
        project=project,
        number=project.locks.count() + 1,
        rubric_version=project.rubric_version,
        cases=settled,
        left_out=sorted(left_out),
        digest=snapshot,
    )


def _rows_at_risk(project: Project) -> set[int]:
    """While a lock is outdated, asking for more votes or linking voters can cost its cases their labels."""
    lock, current = _lock_in_force(project), project.rubric_version
    if lock is None:
        return set()
    since = range(lock.rubric_version.number, current.number)
    if all(current.numbered(number).accepts_like(current) for number in since):
        return set()
    return set(rows_in(lock))


def _entry_for(case: Case) -> dict[str, Any]:
    content = digest([case.content, case.metadata])
    entry = {"id": case.external_id, "group": case.group_key, "content": content, "label": case.label}
    return entry | ({"revision": case.revision} if case.revision > 1 else {})


def rows_in(lock: Lock) -> dict[int, dict[str, Any]]:
    """Its entries by their cases' keys, also of those that have been withdrawn or corrected since."""
    return _by_case_key(lock.project, {_name_of(entry): entry for entry in lock.cases})


def first_locks(project: Project, locks: QuerySet[Lock]) -> dict[int, int]:
    """By case key, the number of the first of these that holds it."""
    latest_first = locks.order_by("-number")
    return _by_case_key(project, {_name_of(entry): one.number for one in latest_first for entry in one.cases})


def _name_of(entry: Mapping[str, Any]) -> tuple[str, int]:
    return entry["id"], entry.get("revision", 1)


def _by_case_key(project: Project, named: Mapping[tuple[str, int], T]) -> dict[int, T]:
    rows = project.every_case.values_list("pk", "external_id", "revision") if named else ()
    return {pk: named[name, revision] for pk, name, revision in rows if (name, revision) in named}


def reworded_since(lock: Lock) -> set[str]:
    """The ids of its cases whose text, metadata or group has been corrected."""
    mended = lock.project.mends.filter(last_lock__gte=lock.number).values("case__external_id")
    now = {case.external_id: _entry_for(case) for case in lock.project.cases.filter(external_id__in=mended)}
    unlabelled = {"label": None}
    return {
        entry["id"]
        for entry in lock.cases
        if entry["id"] in now and now[entry["id"]] | unlabelled != entry | unlabelled
    }


def standing_locks(project: Project) -> QuerySet[Lock]:
    """Undoing a split lifts the locks that have its cases. They stay on record, and hold nothing."""
    undoings = project.events.filter(action="split.undone").values_list("detail", flat=True)
    return project.locks.exclude(number__in=[one for detail in undoings for one in detail["locks_lifted"]])


def sat_locks(project: Project) -> QuerySet[Lock]:
    """Those on which an exam was begun."""
    return project.locks.filter(sittings__isnull=False).distinct()


def latest_lock(project: Project) -> Lock | None:
    """Its long lists are read only if they are asked for."""
    return standing_locks(project).defer("cases", "left_out").order_by("number").last()


def is_locked(project: Project, case: Case) -> bool:
    return label_locked_for(project, case) is not None


def label_locked_for(project: Project, case: Case) -> Answers | None:
    """In today's words. None while it is voted on again, after a doubt or a correction."""
    lock = _lock_holding(project, case) if case.split == Case.Split.TEST and not case.in_doubt else None
    if lock is None:
        return None
    label = next(entry["label"] for entry in lock.cases if entry["id"] == case.external_id)
    return project.rubric_version.still_valid(label, lock.rubric_version.number)


def _lock_holding(project: Project, case: Case) -> Lock | None:
    """A withdrawal is no way to unlock a label: a case that comes back has the lock that it had."""
    lock = _lock_in_force(project)
    if lock is None or _holds(lock, case):
        return lock
    if not _back_in_use(lock).filter(pk=case.pk).exists():
        return None
    return next((one for one in _locks_in_force(project).reverse() if _holds(one, case)), None)


def restored_since(lock: Lock) -> QuerySet[Case]:
    """The test cases that it may lack only because they were withdrawn at the time."""
    mends = lock.project.mends.filter(kind=Mend.Kind.RESTORATION, last_lock__gte=lock.number)
    return lock.project.every_case.filter(split=Case.Split.TEST, pk__in=mends.values("case"))


def _back_in_use(lock: Lock) -> QuerySet[Case]:
    return restored_since(lock).filter(is_withdrawn=False).exclude(status=Case.Status.EXCLUDED)


def was_locked(project: Project, case: Case, *, since_version: int) -> bool:
    """By a lock that a change of the rubric has outdated, and that going back would revive."""
    if case.split != Case.Split.TEST:
        return False
    outdated = project.locks.exclude(rubric_version__meaning_since=project.rubric_version.meaning_since)
    return any(_holds(lock, case) for lock in outdated.filter(rubric_version__number__gte=since_version))


def _holds(lock: Lock, case: Case) -> bool:
    return (case.external_id, case.revision) in map(_name_of, lock.cases)


def locked_ids(project: Project, returning: Collection[int] = ()) -> set[str]:
    """The `returning` cases are about to be restored."""
    if (lock := _lock_in_force(project)) is None:
        return set()
    restored = set(_back_in_use(lock).values_list("external_id", flat=True))
    for batch in batches(returning):
        back = Case.objects.filter(pk__in=batch, split=Case.Split.TEST)
        restored.update(back.values_list("external_id", flat=True))
    if restored:
        restored &= {entry["id"] for one in _locks_in_force(project) for entry in one.cases}
    return {entry["id"] for entry in lock.cases} | restored


def _lock_in_force(project: Project) -> Lock | None:
    return _locks_in_force(project).last()


def _locks_in_force(project: Project) -> QuerySet[Lock]:
    """After going back to an earlier rubric, that one's lock holds its cases again."""
    meaning_since = project.rubric_version.meaning_since
    return standing_locks(project).filter(rubric_version__meaning_since=meaning_since).order_by("number")


def locked_labels(lock: Lock, under: RubricVersion) -> dict[str, Answers]:
    """By case id, in that version's words."""
    number = lock.rubric_version.number
    return {entry["id"]: under.still_valid(entry["label"], number) for entry in lock.cases}


def ever_locked_ids(project: Project) -> set[str]:
    return {entry["id"] for lock in standing_locks(project) for entry in lock.cases}


def count_changed_labels(lock: Lock) -> int:
    """Its labels that have changed since or are being voted on again, and its cases that were mended."""
    project = lock.project
    mends = project.mends.filter(last_lock__gte=lock.number).count()
    state = lock.digest, mends, stamps_of(project, Case.Split.TEST)
    return _count_changed(lock.pk, project.rubric_version.number, state)


@lru_cache(maxsize=256)
def _count_changed(lock_id: int, rubric_number: int, _state: Hashable) -> int:
    """It compares every label, so the count is kept until anything that it rests on changes."""
    lock = Lock.objects.get(pk=lock_id)
    reworded = reworded_since(lock)
    settled = lock.project.cases.filter(split=Case.Split.TEST, status=Case.Status.SETTLED)
    labels = dict(settled.values_list("external_id", "label"))
    locked = locked_labels(lock, lock.project.rubric_version.numbered(rubric_number))
    return sum(labels.get(case_id) != label or case_id in reworded for case_id, label in locked.items())


def is_outdated(lock: Lock) -> bool:
    """Its rubric has since changed its meaning. It stays on record, and the cases need a new one."""
    return not lock.rubric_version.accepts_like(lock.project.rubric_version)
