"""How far a judge has got with the cases that its report covers. Until it is done, it cannot pass or fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Count, Q, QuerySet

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


def unfinished(version: JudgeVersion) -> Unfinished | None:
    return unfinished_versions([version]).get(version.pk)


def unfinished_versions(versions: Sequence[JudgeVersion]) -> dict[int, Unfinished]:
    """By primary key, for versions of one project. It tells nothing of what any verdict says."""
    if not versions:
        return {}
    project, names = versions[0].project, {version.name for version in versions}
    cases = tuning_cases(project)
    sizes = cases.aggregate(total=Count("pk"), labelled=Count("pk", filter=Q(status=Case.Status.SETTLED)))
    family = ("version__name", "version__answers_digest")
    own = Q(version__project=project, version__name__in=names, version__is_trial=False)
    counts = (
        Verdict.objects.filter(own, probe="", case__in=cases)
        .values_list(*family)
        .annotate(
            judged=Count("case", distinct=True),
            labelled=Count("case", distinct=True, filter=Q(case__status=Case.Status.SETTLED)),
        )
    )
    judged_by = {(name, digest): (judged, labelled) for name, digest, judged, labelled in counts}
    runs = Run.objects.filter(own, purpose__in=_PASSES).order_by("pk")
    runs_by: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for name, digest, purpose, state, parent in runs.values_list(*family, "purpose", "state", "parent"):
        # A panel asks a member about some of the cases, as a trial does.
        runs_by.setdefault((name, digest), []).append((Run.Purpose.TRIAL if parent else purpose, state))

    found = {}
    for version in versions:
        key = (version.name, version.answers_digest)
        if version.members:
            if so_far := _of_panel(version, runs_by.get(key, []), cases.filter(status=Case.Status.SETTLED)):
                found[version.pk] = so_far
            continue
        judged, labelled = judged_by.get(key, (0, 0))
        stage = _stage(version, runs_by.get(key, []), judged)
        if stage in (Stage.TRIED, Stage.STOPPED):
            judged -= _half_judged_pairs(version, cases)
            is_done = 0 < judged == sizes["total"]
        elif stage == Stage.BEHIND:
            # A new case that has no label yet changes no figure. What a file leaves out is unscored.
            is_done = labelled == sizes["labelled"] or not version.kind.can_run
        else:
            is_done = False
        if not is_done:
            found[version.pk] = Unfinished(stage, judged, sizes["total"])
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
