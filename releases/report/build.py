"""The whole report of a project's evaluation, as it stands now."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from common.text import digest
from judging.models import JudgeVersion
from releases.decisions.gates import gated
from releases.decisions.policy import policy_of
from releases.models import Evaluation
from releases.report.figures import ComparedCase, compare, summarise
from releases.report.schema import EvaluationReport, JudgeFacts
from releases.review.audits import PRECISIONS, audit_of, withheld_cases
from releases.review.contradictions import contradictions_in
from releases.review.triage import triage_of
from reports.calibration.schema import Provisional
from reports.manifests.provisional import provisional_of
from reports.manifests.staleness import staleness_of


def evaluation_report(
    evaluation: Evaluation, *, precisions: Collection[float] = PRECISIONS
) -> EvaluationReport:
    """It must be concluded."""
    entries, baseline = compare(evaluation)
    manifest = evaluation.manifest
    judge = judge_facts(
        evaluation.version,
        entries,
        manifest_hash=manifest.digest if manifest else None,
        stale=staleness_of(manifest.exam) if manifest else [],
        provisional=provisional_of(manifest.exam) if manifest else None,
    )
    report = summarise(evaluation, entries, judge, baseline=baseline, hidden=withheld_cases(evaluation))
    if audit := audit_of(evaluation, precisions):
        own = [one for one in contradictions_in(evaluation.project) if one.evaluation == evaluation.number]
        audit = replace(audit, contradictions=[finding for one in own for finding in one.findings])
    report = replace(report, audit=audit, triage=triage_of(evaluation))
    return gated(report, policy_of(evaluation.project))


def judge_facts(
    version: JudgeVersion,
    entries: Sequence[ComparedCase],
    *,
    manifest_hash: str | None,
    stale: list[str],
    provisional: Provisional | None,
) -> JudgeFacts:
    return JudgeFacts(
        name=str(version),
        fingerprint=manifest_hash or fingerprint(version),
        calibrated=manifest_hash is not None,
        stale=stale,
        answered_by=sorted({model for entry in entries for model in entry.models}),
        verdicts="recorded" if version.kind.is_imported else "called",
        has_critical=any(map(_can_fail_critically, version.speakers)),
        provisional=provisional,
    )


def _can_fail_critically(version: JudgeVersion) -> bool:
    criteria = version.questions.criteria.values() if version.kind.has_opinion else ()
    return bool(version.definition.checks.names) or any(criterion.critical for criterion in criteria)


def fingerprint(version: JudgeVersion) -> str:
    """Of all that can change a verdict."""
    judge = version.definition.model_dump(
        mode="json", exclude={"name", "owner", "connection", "budgets", "costs"}, exclude_defaults=True
    )
    questions = version.questions.model_dump(mode="json", exclude_defaults=True)
    return digest([judge, questions, version.stored_prompts, *map(fingerprint, version.members)])
