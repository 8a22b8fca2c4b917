"""How far a judge has got with the cases that its report covers. Until it is done, it cannot pass or fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet
from numpy.typing import NDArray

from common.db.raw_reads import keys_by_group
from judging.models import JudgeVersion, Run, Verdict
from judging.verdicts.results import MISSING, results_of, verdicts_of
from labeling.models import Case
from labeling.visibility import tuning_cases

_PASSES = (Run.Purpose.DEV, Run.Purpose.TRIAL, Run.Purpose.RETRY)


class Stage(StrEnum):
    NOT_RUN = "not_run"
    NOT_IMPORTED = "not_imported"
    TRIED = "tried"
    RUNNING = "running"
    STOPPED = "stopped"
    # Cases have come to dev since its run.
    BEHIND = "behind"


@dataclass(frozen=True)
class Unfinished:
    """`judged` counts the cases that have a verdict, usable or not, and `total` all of dev."""

    stage: Stage
    judged: int
    total: int


class _Progress(NamedTuple):
    judged: int
    total: int
    lacks_labelled: bool


def unfinished(version: JudgeVersion) -> Unfinished | None:
    return unfinished_versions([version]).get(version.pk)


def unfinished_versions(versions: Sequence[JudgeVersion]) -> dict[int, Unfinished]:
    """By primary key, for versions of one project. It tells nothing of what any verdict says."""
    if not versions:
        return {}
    project, names = versions[0].project, {version.name for version in versions}
    cases = tuning_cases(project)
    family = ("version__name", "version__answers_digest")
    own = Q(version__project=project, version__name__in=names, version__is_trial=False)
    runs = Run.objects.filter(own, purpose__in=_PASSES).order_by("pk")
    runs_by: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for name, digest, purpose, state, parent in runs.values_list(*family, "purpose", "state", "parent"):
        # A panel asks a member about some of the cases, as a trial does.
        runs_by.setdefault((name, digest), []).append((Run.Purpose.TRIAL if parent else purpose, state))

    # A file is whole once it has any verdict, and what it leaves out is unscored. So it need not be counted.
    from_files = [one for one in versions if not (one.members or one.kind.can_run or _key(one) in runs_by)]
    whole = _with_any_verdict(from_files, cases)
    versions = [version for version in versions if version.pk not in whole]
    progress = _progress_of([version for version in versions if not version.members], cases)

    found = {}
    for version in versions:
        own_runs = runs_by.get(_key(version), [])
        if version.members:
            if so_far := _of_panel(version, own_runs, cases.filter(status=Case.Status.SETTLED)):
                found[version.pk] = so_far
            continue
        judged, total, lacks_labelled = progress[version.pk]
        stage = _stage(version, own_runs, judged)
        if stage in (Stage.TRIED, Stage.STOPPED):
            judged -= _half_judged_pairs(version, cases)
            is_done = 0 < judged == total
        elif stage == Stage.BEHIND:
            # A new case that has no label yet changes no figure.
            is_done = not (lacks_labelled and version.kind.can_run)
        else:
            is_done = False
        if not is_done:
            found[version.pk] = Unfinished(stage, judged, total)
    return found


def _key(version: JudgeVersion) -> tuple[str, str]:
    return version.name, version.answers_digest


def _siblings_of(versions: Sequence[JudgeVersion]) -> QuerySet[JudgeVersion]:
    """And perhaps a few others."""
    return JudgeVersion.objects.filter(
        project=versions[0].project_id,
        name__in={version.name for version in versions},
        answers_digest__in={version.answers_digest for version in versions},
    )


def _with_any_verdict(versions: Sequence[JudgeVersion], cases: QuerySet[Case]) -> set[int]:
    if not versions:
        return set()
    is_among = Exists(cases.filter(pk=OuterRef("case")))
    verdicts = Verdict.objects.filter(is_among, version=OuterRef("pk"), probe="")
    judging = set(_siblings_of(versions).filter(Exists(verdicts)).values_list("name", "answers_digest"))
    return {version.pk for version in versions if _key(version) in judging}


def _progress_of(versions: Sequence[JudgeVersion], cases: QuerySet[Case]) -> dict[int, _Progress]:
    """The database takes several times as long to count distinct cases as to list them."""
    if not versions:
        return {}
    siblings = {
        pk: (name, digest)
        for pk, name, digest in _siblings_of(versions).values_list("pk", "name", "answers_digest")
    }
    verdicts = Verdict.objects.filter(case__in=cases, version__in=siblings, probe="")
    judged_by = keys_by_group(verdicts, "case", by=["version"])
    none, total = np.empty((1, 0), dtype=np.int64), cases.count()

    @cache
    def labelled() -> NDArray[np.int64]:
        """Only for a judge that lacks some cases, as this reads their rows."""
        return keys_by_group(cases, "pk", by=["status"]).get((Case.Status.SETTLED,), none)

    found = {}
    for version in versions:
        own = (keys for (pk,), keys in judged_by.items() if siblings[pk] == _key(version))
        judged = np.unique(np.hstack([none, *own]))
        lacks_labelled = judged.size < total and not np.isin(labelled(), judged).all()
        found[version.pk] = _Progress(min(judged.size, total), total, lacks_labelled)
    return found


def _of_panel(
    panel: JudgeVersion, runs: Sequence[tuple[str, str]], labelled: QuerySet[Case]
) -> Unfinished | None:
    """Of the labelled cases alone, as which others are settled would tell of hidden verdicts."""
    results, total = results_of(panel, labelled), labelled.count()
    for member in panel.members:
        if member.kind.is_imported and not verdicts_of(member).exists():
            return Unfinished(Stage.NOT_IMPORTED, 0, total)
    if not panel.kind.can_run:
        return None
    judged = sum(
        not result.unscored_cause
        or not any(member.kind.can_run and own.unscored_cause == MISSING for member, own in result.members)
        for result in results.values()
    )
    if judged == total:
        return None
    return Unfinished(_stage(panel, runs, judged) if runs else Stage.NOT_RUN, judged, total)


def _stage(version: JudgeVersion, runs: Sequence[tuple[str, str]], judged: int) -> Stage:
    """Why it lacks verdicts, if it does. `runs` has the purpose and state of each, oldest first."""
    if any(state == Run.State.RUNNING for _purpose, state in runs):
        return Stage.RUNNING
    full_runs = [state for purpose, state in runs if purpose == Run.Purpose.DEV]
    if full_runs and full_runs[-1] == Run.State.STOPPED:
        return Stage.STOPPED
    if not judged:
        return Stage.NOT_RUN if version.kind.can_run else Stage.NOT_IMPORTED
    if runs and not full_runs:
        return Stage.TRIED
    return Stage.BEHIND


def _half_judged_pairs(version: JudgeVersion, cases: QuerySet[Case]) -> int:
    """A run can stop between a pair's two orders."""
    if not version.questions.is_pairwise:
        return 0
    return sum(result.unscored_cause == MISSING for result in results_of(version, cases).values())
