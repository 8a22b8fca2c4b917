"""Whether a judge finds the step at which people say that a conversation first went wrong."""

from collections.abc import Sequence

from labeling.labels.wrong_steps import marked_steps
from labeling.models import Project
from reports.calibration.schema import StepAgreement
from reports.calibration.scored_cases import ScoredCase
from stats.rates import grouped_rate


def step_agreement(project: Project, cases: Sequence[ScoredCase]) -> StepAgreement | None:
    """None unless both name steps. To name no step is to miss it."""
    scored = {case.pk: case for case in cases if case.is_scored}
    if not any(verdict.wrong_steps for case in scored.values() for verdict in case.result.all_verdicts):
        return None
    marked = [
        (scored[pk], field, steps)
        for pk, fields in marked_steps(project.rubric, project.cases).items()
        for field, steps in fields.items()
        if pk in scored
    ]
    if not marked:
        return None
    same = grouped_rate(
        (case.result.wrong_steps.get(field) in steps, case.group)
        for case, field, steps in marked
        if len(steps) == 1
    )
    return StepAgreement(same, unsettled=len(marked) - same.n)
