"""Which held-back cases have had their verdicts shown outside an exam."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any

from django.db.models import QuerySet

from common.batches import batches
from common.text import digest
from judging.models import Verdict
from judging.verdicts.showings import seen_before_split
from labeling.cases.fields import SOURCE_FIELDS, CaseContent
from labeling.models import Case, Lock, Project
from labeling.splits.kin import Kin

HELD_BACK = (Case.Split.TEST, Case.Split.RESERVE)


def ids_in(lock: Lock) -> set[str]:
    return {entry["id"] for entry in lock.cases}


def seen_ids(project: Project) -> set[str]:
    return set(seen_before_split(project).values_list("external_id", flat=True))


def held_back_copies(project: Project, cases: QuerySet[Case]) -> set[str]:
    """The held-back cases whose input and answers are also among these."""
    held = project.every_case.filter(split__in=HELD_BACK, text_key__in=cases.values("text_key"))
    return set(held.values_list("external_id", flat=True))


def evaluated_ids(project: Project) -> set[str]:
    evaluated = Case.objects.filter(case_set__in=project.case_sets.filter(is_calibration=False))
    return held_back_copies(project, evaluated)


def twinned_ids(project: Project, retired: Collection[int] = ()) -> set[str]:
    """The held-back cases that a judge cannot tell from a dev case that it has judged.

    Duplicates share a split, but a judge that is not shown every field can get one request for two cases.
    It then has one verdict for both, from the cache. The `retired` cases count as in dev already.
    """
    versions: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for version in project.judgeversions.all():
        sources = tuple(field for field in SOURCE_FIELDS if field in version.definition.fields)
        if version.kind.is_called and not {"input", "context"} <= {*sources}:
            versions[sources].append(version.pk)

    found: set[str] = set()
    for sources, pks in versions.items():
        judged = Verdict.objects.filter(version__in=pks).values("case")
        tried = project.every_case.filter(pk__in=judged)
        parts = [tried.filter(split=Case.Split.DEV), *(tried.filter(pk__in=one) for one in batches(retired))]
        dev = chain.from_iterable(part.values_list("content", flat=True).iterator() for part in parts)
        if sent := {_as_sent(content, sources) for content in dev}:
            held = project.cases.filter(split__in=HELD_BACK).values_list("external_id", "content")
            found |= {case_id for case_id, content in held.iterator() if _as_sent(content, sources) in sent}
    return found


def used_cases(project: Project, retired: Collection[int] = ()) -> dict[int, str]:
    """The held-back cases that were in an exam or had a verdict shown, and their kin, with their splits."""
    used = seen_ids(project) | evaluated_ids(project) | twinned_ids(project, retired)
    for lock in project.locks.filter(exams__isnull=False).distinct():
        used |= ids_in(lock)
    kin = Kin(project.every_case)
    tainted = kin.of(used)
    held = project.every_case.filter(split__in=HELD_BACK).values_list("pk", "external_id", "split")
    return {pk: split for pk, case_id, split in held if kin.cluster.get(case_id) in tainted}


def _as_sent(content: Mapping[str, Any], sources: Iterable[str]) -> str:
    """A pair's sides are left in no order, as it is judged in both."""
    answers = sorted(map(digest, CaseContent(content).answers.values()))
    return digest([[content.get(field) for field in sources], answers])
