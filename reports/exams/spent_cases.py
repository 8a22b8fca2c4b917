"""How much a lock's cases have been used. That follows the cases, so a new lock does not make them fresh."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import numeral
from common.text import digest
from judging.models import JudgeVersion
from labeling.models import Case, Lock, Project, Role, RubricVersion
from labeling.rubrics.definition import Answers
from labeling.splits.kin import Kin
from labeling.splits.locks import locked_labels, reworded_since
from reports.exams.schema import Correction
from reports.exams.seen_cases import HELD_BACK, evaluated_ids, ids_in, seen_ids, twinned_ids, used_cases
from reports.models import SpentBy

MAX_EXAMS = 3


@dataclass(frozen=True)
class Use:
    """`exams` is the most that any one of the cases has been through.

    `is_exempt` marks opened cases that are still open to a version, as it was examined before that.
    """

    exams: int
    wear: list[SpentBy]
    is_exempt: bool = False


def use_of(lock: Lock, version: JudgeVersion | None = None) -> Use:
    """With a version, the wear in its way: what was seen after its own exam cannot have shaped it."""
    project, kin, exams = lock.project, Kin(lock.project.every_case), Counter[str]()
    cases, opened_locks = kin.of(ids_in(lock)), _opened_by_owners(project)
    opened = examined_before = False
    taken = list(project.exams.values_list("lock", "version", "sitting__overridden"))
    for earlier in _examined(lock):
        if shared := cases & kin.of(ids_in(earlier)):
            on_it = [(examined, overridden) for pk, examined, overridden in taken if pk == earlier.pk]
            exams.update(dict.fromkeys(shared, len(on_it)))
            opened |= earlier.pk in opened_locks
            own = [overridden for examined, overridden in on_it if version and examined == version.pk]
            examined_before |= any(SpentBy.OPENED not in overridden for overridden in own)
    most = max(exams.values(), default=0)
    found = {
        SpentBy.OPENED: opened and not examined_before,
        SpentBy.EXAMS: most >= MAX_EXAMS,
        SpentBy.SEEN: any(kin.cluster.get(case_id) in cases for case_id in seen_ids(project)),
        SpentBy.EVALUATED: any(kin.cluster.get(case_id) in cases for case_id in evaluated_ids(project)),
        SpentBy.TWIN: any(kin.cluster.get(case_id) in cases for case_id in twinned_ids(project)),
    }
    return Use(most, [wear for wear, applies in found.items() if applies], opened and examined_before)


def corrections_to(lock: Lock) -> list[Correction]:
    """Labels that have changed, or been left out, since an exam on an earlier lock."""
    labels = {entry["id"]: entry["label"] for entry in lock.cases}
    found: dict[str, Correction] = {}
    for earlier in _examined(lock).filter(number__lt=lock.number):
        for correction in _changes(earlier, labels, set(lock.left_out), lock.rubric_version):
            found.setdefault(correction.case, correction)
    return list(found.values())


def corrections_since(lock: Lock) -> list[Correction]:
    """Its own labels that have changed by now, or been withdrawn. An exam on it knows nothing of them."""
    labels = dict(lock.project.every_case.order_by("revision").values_list("external_id", "label"))
    return list(_changes(lock, labels, labels.keys(), lock.project.rubric_version))


def cost_of_exam(use: Use) -> str:
    if use.wear:
        return _("These test cases are spent, so the manifest will print your reason for using them again.")
    if use.is_exempt:
        text = _(
            "These test cases are spent for later versions, but this one was examined before they were "
            "opened. This is exam %(number)d on them."
        )
        return text % {"number": use.exams + 1}
    if use.exams + 1 >= MAX_EXAMS:
        return _("This is the third exam on these test cases, and spends them.")
    text = _("This is exam %(attempt)d of the %(most)d that these test cases can take before they are spent.")
    return text % {"attempt": use.exams + 1, "most": MAX_EXAMS}


def state_in_words(use: Use) -> str:
    if use.wear:
        later = _("The test cases are spent: a later version needs fresh ones, or an override.")
        return " ".join([later, *(str(kind.label) for kind in use.wear)])
    left = MAX_EXAMS - use.exams
    text = ngettext(
        "The test cases can take %(count)s more exam before they are spent.",
        "The test cases can take %(count)s more exams before they are spent.",
        left,
    )
    return text % {"count": numeral(left)}


def way_to_fresh_cases(lock: Lock) -> str:
    used = used_cases(lock.project)
    rows = list(lock.project.cases.filter(split__in=HELD_BACK).values_list("pk", "split", "status"))
    unused = [(split, status) for pk, split, status in rows if pk not in used]
    ways = []
    if test := unused.count((Case.Split.TEST, Case.Status.SETTLED)):
        text = ngettext(
            "%(count)s labelled test case is unused, and can be locked without the used ones.",
            "%(count)s labelled test cases are unused, and can be locked without the used ones.",
            test,
        )
        ways.append(text % {"count": numeral(test)})
    if reserve := sum(split == Case.Split.RESERVE for split, _status in unused):
        text = ngettext(
            "The reserve has %(count)s case, from which a fresh test split can be locked.",
            "The reserve has %(count)s cases, from which a fresh test split can be locked.",
            reserve,
        )
        ways.append(text % {"count": numeral(reserve)})
    if ways:
        return " ".join(ways)
    if Case.Split.RESERVE in used.values():
        return _(
            "The reserve is no fresher, so a fresh test split needs new cases: import, label and split them."
        )
    return _("There is no reserve, so a fresh test split needs new cases: import, label and split them.")


def _opened_by_owners(project: Project) -> set[int]:
    """The locks. Whoever becomes an owner, even for a while, still knows what they read."""
    events = project.events.filter(action__in=["roles.changed", "exam.review_begun"]).order_by("pk")
    reviewed: set[tuple[int | None, int]] = set()
    owners_since = set()
    for action, actor, detail in events.values_list("action", "actor", "detail"):
        if action == "exam.review_begun":
            reviewed.add((actor, detail["exam"]))
        elif Role.OWNER in detail["roles"]:
            owners_since |= {(reader, exam) for reader, exam in reviewed if reader == detail["participant"]}
    openings = project.openings.values_list("exam__lock", "reader", "exam__number", "as_owner")
    return {lock for lock, reader, exam, as_owner in openings if as_owner or (reader, exam) in owners_since}


def _changes(
    earlier: Lock, labels: Mapping[str, Answers | None], left_out: Collection[str], under: RubricVersion
) -> Iterator[Correction]:
    is_same_rubric, locked = earlier.rubric_version.accepts_like(under), locked_labels(earlier, under)
    old_rubric, new_rubric = earlier.rubric_version.rubric, under.rubric
    reworded = reworded_since(earlier)
    for entry in earlier.cases:
        label = labels.get(entry["id"])
        if label is None and entry["id"] not in left_out:
            continue
        before, after = old_rubric.accepts(entry["label"]), new_rubric.accepts(label) if label else None
        if before != after or (is_same_rubric and label != locked[entry["id"]]) or entry["id"] in reworded:
            yield Correction(digest(entry["id"])[:12], earlier.number, before, after)


def _examined(lock: Lock) -> QuerySet[Lock]:
    return lock.project.locks.filter(exams__isnull=False).distinct().order_by("number")
