"""A decision as it stood, and beside a report of today."""

from collections import Counter
from dataclasses import replace

from releases.decisions.policy import Policy
from releases.models import Evaluation, ReleaseDecision, Review
from releases.report import wording
from releases.report.findings import act_of, with_text, without_text
from releases.report.retelling import retold_report
from releases.report.schema import Decision, EvaluationReport, Finding
from releases.review.hiding import withheld_cases


def to_store(report: EvaluationReport) -> str:
    return replace(report, cases=[], decisions=[], findings=without_text(report.findings or [])).to_json()


def report_as_decided(decision: ReleaseDecision) -> EvaluationReport:
    """It leaves out only what an audit hides now. Its sentences are stored in English, and are retold."""
    report = EvaluationReport.from_json(decision.stored_report)
    stored = _reviewed_by_then(decision) if report.findings is None else report.findings
    findings = list(with_text(decision.evaluation, stored, withheld_cases(decision.evaluation)))
    return replace(
        retold_report(report),
        findings=findings,
        hidden=report.hidden + len(stored) - len(findings),
        decisions=[_described(decision, report)],
        as_decided=True,
    )


def decisions_beside(evaluation: Evaluation, now: EvaluationReport) -> list[Decision]:
    decisions = []
    for decision in evaluation.decisions.select_related("author").order_by("-pk"):
        then = EvaluationReport.from_json(decision.stored_report)
        decisions.append(
            replace(
                _described(decision, then),
                # Read as policies, since an old one lacks the keys that were added later.
                policy_changed=Policy.model_validate(then.policy) != Policy.model_validate(now.policy),
                gates_changed=_outcomes(then) != _outcomes(now),
            )
        )
    return decisions


def _described(decision: ReleaseDecision, then: EvaluationReport) -> Decision:
    made = act_of(decision.choice, decision.author, decision.created_at, decision.reason)
    return Decision(made, decision.against_gates, wording.verdict(then))


def _outcomes(report: EvaluationReport) -> dict[str, str]:
    return {gate.name: gate.outcome for gate in report.gates}


def _reviewed_by_then(decision: ReleaseDecision) -> list[Finding]:
    """Release 0.1.0 stored no findings with a decision, but every review has its time."""
    reviews = Review.objects.filter(
        case__case_set=decision.evaluation.case_set_id, created_at__lte=decision.created_at
    )
    counts = Counter(reviews.order_by("case").values_list("case__external_id", flat=True))
    return [Finding(case_id, count) for case_id, count in counts.items()]
