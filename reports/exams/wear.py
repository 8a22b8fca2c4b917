"""How much a lock's cases have been used. That follows the cases, so a new lock does not make them fresh."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from judging.models import JudgeVersion
from judging.results import seen_before_split
from labeling.models import Case, Lock
from labeling.words import digest
from reports.data import Correction
from reports.models import Opening, Wear

MAX_EXAMS = 3


@dataclass(frozen=True)
class Use:
    """`exams` is the most that any one of the cases has been through."""

    exams: int
    wear: list[Wear]


def ids_in(lock: Lock) -> set[str]:
    return {entry["id"] for entry in lock.cases}


def use_of(lock: Lock, version: JudgeVersion | None = None) -> Use:
    """With a version, the wear in its way: what was seen after its own exam cannot have shaped it."""
    ids, exams = ids_in(lock), Counter[str]()
    opened = examined_before = False
    # Whoever becomes an owner still knows what they read.
    by_owners = Opening.objects.filter(Q(as_owner=True) | Q(reader__is_owner=True))
    for earlier in _examined(lock):
        if shared := ids & ids_in(earlier):
            exams.update(dict.fromkeys(shared, earlier.exams.count()))
            opened |= by_owners.filter(exam__lock=earlier).exists()
            own = earlier.exams.filter(version=version).values_list("sitting__overridden", flat=True)
            examined_before |= any(Wear.OPENED not in overridden for overridden in own)
    most = max(exams.values(), default=0)
    found = {
        Wear.OPENED: opened and not examined_before,
        Wear.EXAMS: most >= MAX_EXAMS,
        Wear.SEEN: not ids.isdisjoint(seen_before_split(lock.project).values_list("external_id", flat=True)),
    }
    return Use(most, [wear for wear, applies in found.items() if applies])


def corrections_to(lock: Lock) -> list[Correction]:
    """Labels that have changed, or been left out, since an exam on an earlier lock."""
    now, rubric_version = {entry["id"]: entry["label"] for entry in lock.cases}, lock.rubric_version
    found: dict[str, Correction] = {}
    for earlier in _examined(lock).filter(number__lt=lock.number):
        is_same_rubric = earlier.rubric_version.number >= rubric_version.meaning_since
        for entry in earlier.cases:
            label = now.get(entry["id"])
            if label == entry["label"] or (label is None and entry["id"] not in lock.left_out):
                continue
            before = earlier.rubric_version.rubric.accepts(entry["label"])
            after = label and rubric_version.rubric.accepts(label)
            if is_same_rubric or before != after:
                found.setdefault(
                    entry["id"], Correction(digest(entry["id"])[:12], earlier.number, before, after)
                )
    return list(found.values())


def cost_of_exam(use: Use) -> str:
    if use.wear:
        return _("These test cases are spent, so the manifest will print your reason for using them again.")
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
        "The test cases can take %d more exam before they are spent.",
        "The test cases can take %d more exams before they are spent.",
        left,
    )
    return text % left


def way_to_fresh_cases(lock: Lock) -> str:
    if reserve := lock.project.cases.filter(split=Case.Split.RESERVE).count():
        text = ngettext(
            "The reserve has %s case, from which a fresh test split can be locked.",
            "The reserve has %s cases, from which a fresh test split can be locked.",
            reserve,
        )
        return text % f"{reserve:,}"
    return _("There is no reserve, so a fresh test split needs new cases: import, label and split them.")


def _examined(lock: Lock) -> QuerySet[Lock]:
    return lock.project.locks.filter(exams__isnull=False).distinct().order_by("number")
