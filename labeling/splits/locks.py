"""The seeded split by group, and the lock on its test cases."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeVar

from django.db.models import Count, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import digest, fold, listed, quoted
from labeling.cases.content import comparable_text
from labeling.cases.counts import count_by
from labeling.cases.metadata import slices_of
from labeling.labels.doubts import doubted_cases
from labeling.models import Case, Lock, Mend, Participant, Project, RubricVersion, Split
from labeling.projects.backlog import (
    ROUTINE,
    for_cases,
    planned_change,
    set_columns,
)
from labeling.projects.event_log import record_event
from labeling.rubrics.definition import Answers, Rubric
from labeling.splits.draw import clusters, draw

MAX_SEED = 2**63 - 1
# A shorter answer, such as `Yes.`, can turn up in any text by chance.
SHORTEST_QUOTE = 40
_LINKS = ("group_key", "text_key")
T = TypeVar("T")


@dataclass(frozen=True)
class Draw:
    """`by` has the metadata fields to balance, beside the label."""

    test: float
    seed: int
    reserve: float = 0
    by: Sequence[str] = ()


class TooFewGroups(Refused):
    code = "too_few_groups"


def split_cases(
    *,
    project: Project,
    test: float,
    seed: int,
    reserve: float = 0,
    by: Sequence[str] = (),
    actor: Participant | None = None,
) -> int:
    """Places the cases that have no split, and says how many. A case that has one never moves.

    It knows nothing of what judges have met. For an owner's split, see `judging.runs.split_first`.
    """
    asked = Draw(test, seed, reserve, by)
    with planned_change(project, lambda: draw_as_asked(project, asked)) as splits:
        store_split(project, asked, splits, actor=actor)
    return len(splits)


def draw_as_asked(
    project: Project, asked: Draw, *, dev_only: Collection[int] = (), seen: Collection[int] = ()
) -> dict[int, str]:
    """Empty if this very split has been drawn already."""
    test, reserve, seed = asked.test, asked.reserve, asked.seed
    if not (test > 0 and reserve >= 0 and test + reserve < 1):
        raise Refused(
            _("The test share must be above zero, and with the reserve leave some cases for dev."),
            "bad_shares",
        )
    if not 0 <= seed <= MAX_SEED:
        raise Refused(_("The seed must be a whole number between 0 and %d.") % MAX_SEED, "bad_seed")

    if not project.cases.filter(split="").exists():
        _check_drawn_already(project, asked)
        return {}
    return draw_cases(project, asked, dev_only=dev_only, seen=seen)


def draw_cases(
    project: Project, asked: Draw, *, dev_only: Collection[int] = (), seen: Collection[int] = ()
) -> dict[int, str]:
    """Where each case that has no split would go. Nothing is stored.

    Each split gets its share of accepted, rejected and unlabelled cases, and of each slice of `by`.
    """
    unplaced = project.cases.filter(split="")
    rows: list[Any] = [*unplaced.values_list("pk", "group_key", "text_key", "label", "metadata", named=True)]
    known = {fold(field) for row in rows for field in row.metadata}
    if unknown := [quoted(field) for field in asked.by if fold(field) not in known]:
        raise Refused(_("The cases have no metadata field %s.") % listed(unknown), "no_such_field")

    cluster_of = clusters((row.group_key, row.text_key) for row in rows)
    strata: dict[str, Counter[Hashable]] = defaultdict(Counter)
    for row in rows:
        accepted = None if row.label is None else project.rubric.accepts(row.label)
        strata[cluster_of[row.group_key]].update(_strata(accepted, row.metadata, asked.by))
    kept = {*dev_only, *(case.pk for case in _quoted_in_rubric(unplaced, project.rubric))}
    kept_clusters = {cluster_of[row.group_key] for row in rows if row.pk in kept}
    placed = draw(
        strata,
        shares={Case.Split.TEST: asked.test, Case.Split.RESERVE: asked.reserve},
        seed=asked.seed,
        dev_only=kept_clusters,
        seen={cluster_of[row.group_key] for row in rows if row.pk in seen},
    )
    if not {Case.Split.DEV, Case.Split.TEST} <= {*placed.values(), *split_sizes(project)}:
        cause = _(
            "There are too few groups of cases to fill both dev and test at these shares: %d. "
            "Cases with the same input are one group, unless a `group` column says otherwise."
        )
        message = cause % len(strata)
        if kept_clusters:
            cause = _("Groups that must stay in dev, as a judge was tried on them or is told them: %d.")
            message += " " + cause % len(kept_clusters)
        raise TooFewGroups(message)
    return {row.pk: placed[cluster_of[row.group_key]] for row in rows}


def store_split(
    project: Project,
    asked: Draw,
    splits: Mapping[int, str],
    *,
    actor: Participant | None,
    unasked: bool = False,
) -> None:
    """The project must be held. `unasked` marks a split whose shares and seed nobody chose."""
    if not splits:
        return
    ids = sorted(project.cases.filter(split="").values_list("external_id", flat=True))
    place_cases(project, splits)
    drawn = Split.objects.create(
        project=project,
        seed=asked.seed,
        test_share=asked.test,
        reserve_share=asked.reserve,
        balanced_by=list(asked.by),
        cases=ids,
    )
    record_event(project, "cases.split", actor=actor, split=drawn.pk, cases=len(splits), unasked=unasked)


def place_cases(project: Project, splits: Mapping[int, str]) -> None:
    for split in Case.Split:
        for_cases(project, set_columns, (pk for pk, placed in splits.items() if placed == split), split=split)


def standing_splits(project: Project) -> QuerySet[Split]:
    """The draws that were not undone, oldest first."""
    return project.splits.filter(undo=None).defer("cases").order_by("pk")


def _check_drawn_already(project: Project, asked: Draw) -> None:
    """Asking again for the same split is no mistake. Nor is asking for the one that a run has just drawn."""
    if not project.cases.exists():
        raise Refused(_("Import some cases first."), "no_cases")
    events = project.events.filter(action="cases.split").values_list("detail", flat=True)
    unasked = {detail["split"] for detail in events if detail.get("unasked")}
    for drawn in standing_splits(project).filter(test_share=asked.test, reserve_share=asked.reserve):
        is_alike = {*map(fold, drawn.balanced_by)} == {*map(fold, asked.by)}
        if is_alike and (drawn.seed == asked.seed or drawn.pk in unasked):
            return
    message = _("Every case already has a split, and cases never move between splits.")
    if unasked:
        message += " " + _("A run splits them first, so other shares must be chosen before it.")
    sat = {entry["id"] for lock in sat_locks(project) for entry in lock.cases}
    latest = standing_splits(project).last()
    if latest and sat.isdisjoint(sat if latest.cases is None else latest.cases):
        message += " " + _("To draw them again, undo the split.")
    raise Refused(message, "already_split")


def quoted_cases(project: Project, prompt: str) -> set[int]:
    """Of those that have no split."""
    return {case.pk for case in _quoted(project.cases.filter(split=""), project.rubric, text=prompt)}


def splits_to_follow(
    project: Project, cases: QuerySet[Case], returning: Collection[int] = ()
) -> dict[int, str]:
    """Neither groups nor duplicates straddle splits: a case that names none follows those it belongs with.

    `cases` are all of the calibration set. It refuses them if they cannot be kept apart, or if the rubric
    quotes one that would be held back. The `returning` ones are about to be withdrawn no longer.
    """
    # One that was withdrawn still binds its copies, which could otherwise take its verdicts to another split.
    placed, unplaced = cases.filter(split__in=Case.Split.values), cases.filter(split="")
    if not placed.exists():
        return {}
    for link in _LINKS:
        torn = placed.values(link).annotate(splits=Count("split", distinct=True)).filter(splits__gt=1)
        for key in torn.values_list(link, flat=True)[:1]:
            raise _straddling(placed.filter(**{link: key}).order_by("pk").values_list("split", "external_id"))
    splits = _followers(placed, unplaced, returning)
    candidates = (cases if splits else placed).exclude(split=Case.Split.DEV)
    for case in _quoted_in_rubric(candidates, project.rubric):
        is_present = not case.is_withdrawn or case.pk in returning
        if is_present and splits.get(case.pk, case.split) in (Case.Split.TEST, Case.Split.RESERVE):
            raise _quoted_example(case)
    return splits


def follow_placed_cases(project: Project) -> None:
    place_cases(project, splits_to_follow(project, project.every_case))


def _followers(
    placed: QuerySet[Case], unplaced: QuerySet[Case], returning: Collection[int]
) -> dict[int, str]:
    leaders = {}
    for link in _LINKS:
        linked = placed.filter(**{f"{link}__in": unplaced.values(link)}).order_by("pk")
        leaders[link] = {
            key: (split, name) for key, split, name in linked.values_list(link, "split", "external_id")
        }
    if not any(leaders.values()):
        return {}
    found: Any = unplaced.order_by("pk").values_list("pk", "external_id", "is_withdrawn", *_LINKS, named=True)
    rows = [row for row in found if not row.is_withdrawn or row.pk in returning]
    cluster_of = clusters((row.group_key, row.text_key) for row in rows)
    split_of: dict[str, str] = {}
    for link, row in product(_LINKS, rows):
        if leader := leaders[link].get(getattr(row, link)):
            split = split_of.setdefault(cluster_of[row.group_key], leader[0])
            if split != leader[0]:
                raise _straddling([(split, row.external_id), leader])
    return {
        row.pk: split_of[cluster_of[row.group_key]] for row in rows if cluster_of[row.group_key] in split_of
    }


def _straddling(examples: Iterable[tuple[str, str]]) -> Refused:
    """From the splits and ids of the cases."""
    named = listed(f"{quoted(case_id)} ({split})" for split, case_id in sorted(dict(examples).items()))
    return Refused(
        _("Cases %s share a group, an input or their text, so they must be in one split.") % named,
        "group_straddles",
    )


def check_anchors(project: Project, rubric: Rubric) -> None:
    if case := next(_quoted_in_rubric(_held_back(project), rubric), None):
        raise _quoted_example(case)


def _quoted_example(case: Case) -> Refused:
    cause = _("The answer of case %s is an example in the rubric, so its group must be in dev.")
    return Refused(cause % quoted(case.external_id), "quotes_test_case")


def check_prompt(project: Project, prompt: str) -> None:
    if case := next(_quoted(_held_back(project), project.rubric, text=prompt), None):
        cause = _("The prompt quotes the answer of case %s, which is held back to test judges.")
        raise Refused(cause % quoted(case.external_id), "quotes_test_case")


def _held_back(project: Project) -> QuerySet[Case]:
    return project.cases.filter(split__in=[Case.Split.TEST, Case.Split.RESERVE])


def _quoted_in_rubric(cases: QuerySet[Case], rubric: Rubric) -> Iterator[Case]:
    """A judge's prompt holds the anchors and guidelines, so a case that they quote cannot test it."""
    anchors = [anchor.answer for criterion in rubric.criteria.values() for anchor in criterion.anchors]
    return _quoted(cases, rubric, text=rubric.guidelines, examples=anchors)


def _quoted(
    cases: QuerySet[Case], rubric: Rubric, *, text: str, examples: Sequence[str] = ()
) -> Iterator[Case]:
    text, whole = comparable_text(text), {*map(comparable_text, examples)}
    for case in cases.iterator() if text or whole else ():
        answers = map(comparable_text, case.parts.answers.values())
        if any(answer in whole or (len(answer) >= SHORTEST_QUOTE and answer in text) for answer in answers):
            yield case


def _strata(accepted: bool | None, metadata: Mapping[str, Any], by: Sequence[str]) -> list[Hashable]:
    fields = {fold(field) for field in by}
    slices: list[Hashable] = [key for key in slices_of(metadata) if key[0] in fields]
    return [(part, label) for part in ["all", *slices] for label in ("any", accepted)]


def split_sizes(project: Project) -> dict[str, int]:
    return count_by(project, "split")


def lock_test_split(*, project: Project, actor: Participant | None = None) -> Lock:
    """Locking again gives the same lock, unless the test cases or the rubric have changed since."""
    with planned_change(project, lambda: _snapshot(project), despite=ROUTINE) as lock:
        if lock.pk is None:
            lock.created_at = timezone.now()
            lock.save()
            record_event(project, "split.locked", actor=actor, lock=lock.number, digest=lock.digest)
    return lock


def _snapshot(project: Project) -> Lock:
    """Unsaved, unless it is the latest. One query reads the cases, so they are of one moment."""
    # Otherwise a doubt would be a way to drop an awkward case from an exam.
    if doubted := doubted_cases(project).filter(split=Case.Split.TEST).count():
        cause = _("Doubted test cases must be settled again before a new lock. Still waiting: %d.")
        raise Refused(cause % doubted, "doubts_unsettled")
    if reopened := _count_reopened(project):
        cause = _(
            "Test cases that were locked before the rubric changed and went back must be settled again "
            "before a new lock. Still waiting: %d."
        )
        raise Refused(cause % reopened, "reopened_unsettled")
    settled, left_out = [], []
    for case in project.every_case.filter(split=Case.Split.TEST).iterator():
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


def _count_reopened(project: Project) -> int:
    """While a lock is outdated, asking for more votes or linking voters can cost its cases their labels."""
    lock, current = _lock_in_force(project), project.rubric_version
    if lock is None:
        return 0
    since = range(lock.rubric_version.number, current.number)
    if all(current.numbered(number).accepts_like(current) for number in since):
        return 0
    unsettled = project.cases.filter(split=Case.Split.TEST, status__in=Case.UNSETTLED)
    return len(rows_in(lock).keys() & set(unsettled.values_list("pk", flat=True)))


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
    return standing_locks(project).order_by("number").last()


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


def locked_ids(project: Project) -> set[str]:
    if (lock := _lock_in_force(project)) is None:
        return set()
    restored = set(_back_in_use(lock).values_list("external_id", flat=True))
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
    reworded = reworded_since(lock)
    labels = dict(lock.project.cases.filter(split=Case.Split.TEST).values_list("external_id", "label"))
    locked = locked_labels(lock, lock.project.rubric_version)
    return sum(labels.get(case_id) != label or case_id in reworded for case_id, label in locked.items())


def is_outdated(lock: Lock) -> bool:
    """Its rubric has since changed its meaning. It stays on record, and the cases need a new one."""
    return not lock.rubric_version.accepts_like(lock.project.rubric_version)
