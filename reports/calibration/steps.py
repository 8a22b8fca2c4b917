"""Whether a judge finds the step at which people say that a conversation first went wrong."""

from labeling.labels.wrong_steps import marked_steps
from labeling.models import Project
from reports.calibration.case_table import CaseTable
from reports.calibration.schema import StepAgreement
from stats.rates import grouped_rate


def step_agreement(project: Project, cases: CaseTable) -> StepAgreement | None:
    """None unless both name steps. To name no step is to miss it."""
    is_scored = cases.outcomes.is_scored
    names_steps = cases.shapes.where(lambda shape: any(one.wrong_steps for one in shape.result.all_verdicts))
    if not (is_scored & names_steps).any():
        return None
    marked = [
        (position, field, steps)
        for pk, fields in marked_steps(project.rubric, project.cases).items()
        if (position := cases.position_of.get(pk)) is not None and is_scored[position]
        for field, steps in fields.items()
    ]
    if not marked:
        return None
    named = list(cases.shapes.mapped(lambda shape: shape.result.wrong_steps))
    same = grouped_rate(
        (named[position].get(field) in steps, cases.groups.item(position))
        for position, field, steps in marked
        if len(steps) == 1
    )
    return StepAgreement(same, unsettled=len(marked) - same.n)
