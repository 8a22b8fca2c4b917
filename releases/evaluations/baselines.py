"""What an evaluation is compared with: a set of cases in the database, or an earlier report."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from django.utils.translation import gettext as _

from judging.verdicts.results import NO_RESULT, results_of
from labeling.models import Case
from releases.evaluations.case_outcomes import side_of
from releases.evaluations.matching import CaseKey, case_key, past_answers_in
from releases.models import Evaluation
from releases.report.schema import EvaluationReport, Side


@dataclass(frozen=True)
class EarlierCase:
    side: Side
    past_answers: list[str]


@dataclass(frozen=True)
class Baseline:
    """`is_evaluation` says that it is a project's, and so can be the source of a regression set."""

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

    @classmethod
    def stored_for(cls, evaluation: Evaluation, kept: Mapping[int, str]) -> Self | None:
        """`kept` has the hash of each answer in the regression set, by its case's key."""
        if evaluation.baseline_set_id is None:
            return None
        version, stored = evaluation.version, Case.objects.filter(case_set=evaluation.baseline_set_id)
        results = results_of(version, stored, up_to=evaluation.conclusion.last_verdict)
        cases = {
            case_key(case): EarlierCase(
                side_of(version, results.get(case.pk, NO_RESULT), case.content), past_answers_of(case, kept)
            )
            for case in stored.order_by("pk").iterator()
        }
        earlier = Evaluation.objects.filter(case_set=evaluation.baseline_set_id).first()
        return cls(earlier.name if earlier else _("the baseline"), cases, is_evaluation=earlier is not None)

    def missing(self, matched: Collection[CaseKey | None], *, all_are_past: bool) -> list[str]:
        """Their ids. A run of an evaluation's regression set owes only the cases that are in that set."""
        owes_all = not (all_are_past and self.is_evaluation)
        return [
            key.id
            for key, case in self.cases.items()
            if key not in matched and (owes_all or case.past_answers)
        ]


def past_answers_of(case: Case, kept: Mapping[int, str]) -> list[str]:
    """The one that it came with, and its own if that has been kept."""
    found = past_answers_in(case)
    if case.pk in kept:
        found.append(kept[case.pk])
    return found
