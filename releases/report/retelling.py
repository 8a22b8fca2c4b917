"""A report that was made in English, for a reader in another language."""

from dataclasses import replace

from common.language.retelling import retold
from releases.report.schema import Deduction, EvaluationReport, Judged, Side


def retold_report(report: EvaluationReport) -> EvaluationReport:
    judge, canaries = report.judge, report.judge.canaries
    if canaries:
        canaries = replace(canaries, sentence=retold(canaries.sentence))
    return replace(
        report,
        judge=replace(judge, stale=list(map(retold, judge.stale)), canaries=canaries),
        cases=list(map(_retold_case, report.cases)),
        gates=[replace(gate, finding=retold(gate.finding)) for gate in report.gates],
        headline=retold(report.headline),
        banner=retold(report.banner),
        warnings=list(map(retold, report.warnings)),
        trouble=retold(report.trouble),
    )


def _retold_case(case: Judged) -> Judged:
    return replace(
        case,
        candidate=_retold_side(case.candidate),
        baseline=case.baseline and _retold_side(case.baseline),
        new=list(map(_retold_deduction, case.new)),
    )


def _retold_side(side: Side) -> Side:
    return replace(side, deductions=list(map(_retold_deduction, side.deductions)))


def _retold_deduction(deduction: Deduction) -> Deduction:
    """Jurat explains a failed check. The other explanations are the judge's own."""
    return replace(deduction, explanation=retold(deduction.explanation)) if deduction.is_check else deduction
