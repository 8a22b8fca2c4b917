"""What an evaluation is compared with: a set of cases in the database, or an earlier report."""

from dataclasses import dataclass
from typing import Self

from django.db.models import QuerySet

from judging.models import JudgeVersion
from judging.verdicts.results import NO_RESULT, results_of
from labeling.models import Case
from releases.evaluations.case_outcomes import side_of
from releases.evaluations.matching import CaseKey, case_key, past_answers_in
from releases.report.schema import EvaluationReport, Side


@dataclass(frozen=True)
class EarlierCase:
    """One from a report has no `pk`."""

    side: Side
    past_answers: list[str]
    pk: int | None = None


@dataclass(frozen=True)
class Baseline:
    """From a report. `is_evaluation` says that it is a project's, and so can be a regression set's source."""

    name: str
    cases: dict[CaseKey, EarlierCase]
    is_evaluation: bool

    @classmethod
    def from_report(cls, name: str, report: EvaluationReport) -> Self:
        cases = {
            CaseKey(case.id, case.input_hash): EarlierCase(case.candidate, case.past_answers)
            for case in report.cases
        }
        return cls(name, cases, is_evaluation=report.triage is not None)


def earlier_cases(
    version: JudgeVersion, cases: QuerySet[Case], last_verdict: int
) -> dict[CaseKey, EarlierCase]:
    results = results_of(version, cases, up_to=last_verdict)
    return {
        case_key(case): EarlierCase(
            side_of(version, results.get(case.pk, NO_RESULT), case.content), past_answers_in(case), case.pk
        )
        for case in cases.order_by("pk").iterator()
    }
