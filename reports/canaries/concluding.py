"""Recording what a check of canaries found. The first check makes them, and ends in the manifest."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Max, QuerySet

from common.errors import Refused
from judging.models import JudgeVersion, Run, Verdict
from labeling.models import Case
from labeling.projects.backlog import stuck_projects
from reports.canaries.asking import heard_in, says_of
from reports.canaries.candidates import Candidates, candidates_among
from reports.manifests.conditions import exam_to_freeze
from reports.manifests.content import store_manifest
from reports.models import CanaryCheck, CanaryResult, Exam
from stats.canaries import Health, Tally, balanced, choose_canaries, tally
from stats.panel_rule import Says


def conclude_check(run: Run) -> None:
    for check in CanaryCheck.objects.filter(run=run):
        _conclude(check)


def conclude_stopped_checks(exam: Exam | None = None) -> None:
    """A run that stops concludes nothing, and what it heard until then may be enough to trip."""
    stopped = CanaryCheck.objects.filter(run__state=Run.State.STOPPED, result=None)
    going_on = stopped.filter(project__hidden_at=None).exclude(project__in=stuck_projects())
    for check in stopped.filter(exam=exam) if exam else going_on:
        _conclude(check)


def latest_round(checks: QuerySet[CanaryCheck]) -> list[CanaryCheck]:
    """Of one exam's checks, those that were started together last."""
    newest = checks.order_by("-number").values("number")[:1]
    return list(checks.filter(number=newest).select_related("run__version", "result").order_by("pk"))


def result_of(check: CanaryCheck) -> CanaryResult:
    """Unsaved, for a check that has not been concluded."""
    if hasattr(check, "result"):
        return check.result
    judge = _judge_of(check)
    if check.is_for_freezing:
        found, outcome = _tally_candidates(check, judge)
    else:
        own = check.exam.manifest.canaries.filter(judge=judge).values_list("case", "accepted")
        found = tally({case: says_of(accepted) for case, accepted in own}, heard_in(check.run, judge))
        outcome = found.outcome
    return CanaryResult(project_id=check.project_id, asked_id=check.pk, outcome=outcome, **vars(found))


@transaction.atomic
def _conclude(check: CanaryCheck) -> None:
    check.project.hold()
    if CanaryResult.objects.filter(asked=check).exists():
        return
    result = result_of(check)
    result.last_verdict = Verdict.objects.aggregate(last=Max("pk", default=0))["last"]
    result.save()
    if check.is_for_freezing:
        _freeze_if_steady(check.exam, check.number)


def _freeze_if_steady(exam: Exam, number: int) -> None:
    checks = list(exam.canary_checks.filter(number=number).order_by("pk"))
    steady = CanaryResult.objects.filter(asked__in=checks, outcome=Health.STEADY)
    if steady.count() < len(checks) or exam.project.manifests.filter(exam=exam).exists():
        return
    chosen = {}
    for check in checks:
        judge = _judge_of(check)
        chosen[judge] = choose_canaries(_candidates_of(check, judge).expected, heard_in(check.run, judge))
    # Whoever asked to freeze it has agreed to a provisional manifest, and is told of any new obstacle.
    with suppress(Refused):
        if exam_to_freeze(exam.version, provisional=True) == exam:
            store_manifest(exam, chosen, actor=checks[0].run.started_by)


def _tally_candidates(check: CanaryCheck, judge: JudgeVersion) -> tuple[Tally, Health]:
    """Only a judge that differs from itself trips. One that differs from the labels may just be wrong."""
    candidates, heard = _candidates_of(check, judge), heard_in(check.run, judge)
    expected = balanced(candidates.expected)
    own = tally({case: says for case, says in expected.items() if case not in candidates.by_label}, heard)
    if own.outcome == Health.TRIPPED:
        return own, Health.TRIPPED
    found = tally(expected, heard)
    has_gaps = any(Says.UNSCORED in said for said in heard.values())
    # An endpoint's bad hour must not leave a manifest without canaries for good.
    is_spoiled = has_gaps and not choose_canaries(candidates.expected, heard)
    if found.outcome != Health.STEADY or is_spoiled or check.run.state == Run.State.STOPPED:
        return found, Health.UNSURE
    return found, Health.STEADY


def _candidates_of(check: CanaryCheck, judge: JudgeVersion) -> Candidates:
    return candidates_among(Case.objects.filter(pk__in=check.run.calls.values("case")), judge, check.exam)


def _judge_of(check: CanaryCheck) -> JudgeVersion:
    """As the examined version counts it: a panel of one may have a threshold of its own."""
    return next(one for one in check.exam.version.speakers if one.pk == check.run.version_id)
