"""The whole report of a project's evaluation, as it stands now."""

from collections.abc import Collection
from dataclasses import replace

from common.text import digest
from judging.models import JudgeVersion
from labeling.projects.backlog import catch_up
from releases.decisions.as_decided import decisions_beside
from releases.decisions.gates import gated
from releases.decisions.policy import policy_of
from releases.evaluations.comparisons import ComparedCase
from releases.models import Evaluation
from releases.report.figures import summarise
from releases.report.findings import cancellation_of, findings_of, found_elsewhere
from releases.report.results import Results
from releases.report.schema import Canaries, EvaluationReport, JudgeFacts, Stage
from releases.review.audits import PRECISIONS, OtherEvidence, audit_of
from releases.review.contradictions import contradictions_in
from releases.review.hiding import hidden_by_own_audit, other_audits_of, withheld_cases
from releases.review.same_answers import said_elsewhere
from releases.review.triage import triage_of
from reports.canaries.checks import replay_before
from reports.exams.schema import Provisional
from reports.manifests.provisional import provisional_of
from reports.manifests.staleness import staleness_of
from stats.canaries import Tally


def evaluation_report(evaluation: Evaluation) -> EvaluationReport:
    """It must be concluded. This reads every case's text, which `report_in_brief` does not."""
    results = Results(evaluation)
    report, shown = _report(results, PRECISIONS, first=None)
    return replace(report, cases=results.in_full(shown))


def report_in_brief(evaluation: Evaluation) -> EvaluationReport:
    """The same figures and gates, with no case and no answer's text."""
    return _report(Results(evaluation), PRECISIONS, first=0)[0]


def report_with_first_few(
    evaluation: Evaluation, first: int, precisions: Collection[float]
) -> tuple[EvaluationReport, int]:
    """With only the cases that head `failing_again` and `newly_failing`, and how many newly fail in all."""
    results = Results(evaluation)
    report, shown = _report(results, precisions, first=first)
    failed = set(report.past.failed if report.past else ())
    again = [case for case in shown if case.id in failed]
    failing = [case for case in shown if case.newly_fails and case.id not in failed]
    failing.sort(key=lambda case: (not case.is_new_critical, -case.new_deductions))
    return replace(report, cases=results.in_full([*again[:first], *failing[:first]])), len(failing)


def _report(
    results: Results, precisions: Collection[float], *, first: int | None
) -> tuple[EvaluationReport, list[ComparedCase]]:
    evaluation, entries = results.evaluation, results.cases
    # It may have been concluded since this request began, and no gate may see half of its review queue.
    catch_up(evaluation.project)
    manifest = evaluation.manifest
    judge = judge_facts(
        results,
        manifest_hash=manifest.digest if manifest else None,
        stale=staleness_of(manifest.exam) if manifest else [],
        provisional=provisional_of(manifest.exam) if manifest else None,
    )
    judge = replace(judge, canaries=_canaries_before(evaluation))
    hidden = withheld_cases(evaluation)
    # While its own audit hides a case, a gate waits, and what was said of that answer would sway the votes.
    elsewhere = said_elsewhere(evaluation, without=hidden_by_own_audit(evaluation))
    report, shown = summarise(results, judge, hidden=hidden, found_elsewhere=elsewhere.bad_stages)
    accepted = {entry.pk for entry in entries if entry.stage == Stage.ACCEPTED}
    if audit := audit_of(
        evaluation, OtherEvidence(accepted, elsewhere.bad_in, elsewhere.audited), precisions
    ):
        own = [one for one in contradictions_in(evaluation.project) if one.evaluation == evaluation.number]
        audit = replace(audit, contradictions=[finding for one in own for finding in one.findings])
    report = replace(
        report,
        audit=audit,
        triage=triage_of(evaluation),
        other_audits=other_audits_of(evaluation),
        elsewhere=found_elsewhere(evaluation, entries, elsewhere, audit.critical_fails if audit else []),
        findings=findings_of(evaluation, entries, elsewhere, hidden, first=first),
        cancelled=cancellation_of(evaluation),
    )
    report = gated(report, policy_of(evaluation.project))
    return replace(report, decisions=decisions_beside(evaluation, report)), shown


def judge_facts(
    results: Results,
    *,
    manifest_hash: str | None,
    stale: list[str],
    provisional: Provisional | None,
) -> JudgeFacts:
    version = results.evaluation.version
    return JudgeFacts(
        name=str(version),
        fingerprint=manifest_hash or fingerprint(version),
        calibrated=manifest_hash is not None,
        stale=stale,
        answered_by=results.comparison.answered_by,
        verdicts="recorded" if version.kind.is_imported else "called",
        has_critical=any(map(_can_fail_critically, version.speakers)),
        provisional=provisional,
    )


def _canaries_before(evaluation: Evaluation) -> Canaries | None:
    manifest, run = evaluation.manifest, evaluation.run
    if not (manifest and run and (total := manifest.canaries.count())):
        return None
    if result := replay_before(run, manifest):
        return Canaries.of(result.asked.run.version, result.tally)
    return Canaries.of(evaluation.version, Tally(total=total, changed=0, failed=total))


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
