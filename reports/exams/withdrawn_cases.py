"""Mending never earns a pass: a withdrawn test case that counted against a judge goes on counting."""

from dataclasses import replace

from django.db.models import Count, F, Q

from judging.models import JudgeVersion
from judging.verdicts.results import Result
from labeling.models import Case, Lock
from labeling.splits.locks import restored_since, rows_in
from reports.calibration.scored_cases import ScoredCase, gather_locked, with_results
from reports.models import Exam


def with_withdrawn_mistakes(
    scored_cases: list[ScoredCase], lock: Lock, version: JudgeVersion, before: Exam | None = None
) -> list[ScoredCase]:
    """Each as this judge last did on it. If it never sat that one, as any judge that got it wrong did.

    A corrected text takes the place of the old only once people have labelled it blind.
    """
    project = lock.project
    withdrawn = project.every_case.filter(is_withdrawn=True, split=Case.Split.TEST) | restored_since(lock)
    if not (keys := set(withdrawn.values_list("pk", flat=True)) - rows_in(lock).keys()):
        return scored_cases
    own: dict[int, ScoredCase] = {}
    of_others: dict[int, ScoredCase] = {}
    for exam in project.exams.filter(Q(number__lt=before.number) if before else Q()).order_by("number"):
        for case in gather_locked(exam.lock, exam.version, after=exam.after_verdict, up_to=exam.last_verdict):
            if case.pk not in keys:
                continue
            label = lock.rubric_version.still_valid(case.label or {}, exam.lock.rubric_version.number)
            case = replace(case, label=label, votes={})
            if exam.version.family == version.family:
                own[case.pk] = case
            elif _counts_against(case):
                of_others[case.pk] = case

    votes = Count("votes__voter", distinct=True, filter=Q(votes__blind=True, votes__imported=None))
    corrected = project.cases.filter(revision__gt=1, label__isnull=False).exclude(
        settled_by=Case.SettledBy.IMPORT
    )
    relabelled = (
        corrected.annotate(blind=votes).filter(blind__gte=F("votes_needed")).values_list("pk", flat=True)
    )
    cleared = {*relabelled}
    cleared_ids = {case.id for case in scored_cases if case.pk in cleared}
    # A case counts once, though several of its texts were mistakes.
    against = {case.id: case for case in (of_others | own).values() if _counts_against(case)}
    mistakes = [case for case in against.values() if case.id not in cleared_ids]
    # Without the verdicts themselves, which may be another model's.
    results = {
        case.pk: Result(
            accepted=case.accepted,
            unscored_cause=case.result.unscored_cause,
            deferred=case.result.deferred,
            flipped=case.result.flipped,
        )
        for case in mistakes
    }
    ids = {case.id for case in mistakes}
    return [*(case for case in scored_cases if case.id not in ids), *with_results(mistakes, results)]


def _counts_against(case: ScoredCase) -> bool:
    return case.cell not in ("tp", "tn") or bool(case.result.flipped)
