"""Where people put an evaluation's cases, by their reviews and the audit's labels."""

from collections.abc import Mapping

from labeling.models import Case
from labeling.rubrics.definition import PREFERENCE
from releases.models import Action, Evaluation
from releases.report.schema import Side, Stage
from releases.review.audits import fails_critically, people_accept
from releases.review.triage import side_without_checks


def peoples_stage(
    evaluation: Evaluation, label: Mapping[str, str] | None, action: str | None
) -> Stage | None:
    """Where a label and a review differ, the worse counts. None if neither says anything."""
    accepted = people_accept(evaluation, label) if label else None
    if action == Action.CONFIRM or (label and fails_critically(evaluation, label)):
        return Stage.CRITICAL
    if action == Action.REJECT or accepted is False:
        return Stage.REJECTED
    if action in (Action.ACCEPT, Action.OVERTURN) or accepted:
        return Stage.ACCEPTED
    return None


def reviewed_stages(evaluation: Evaluation, sides: Mapping[int, Side]) -> dict[int, Stage]:
    """By case key, of those that people have looked at. Labels count once the whole audit has them."""
    audited = Case.objects.filter(audit__evaluation=evaluation)
    labels = {}
    if not audited.filter(status__in=Case.UNSETTLED).exists():
        labels = dict(audited.filter(label__isnull=False).values_list("pk", "label"))
    actions = dict(evaluation.tasks.exclude(action="").values_list("case", "action"))
    waived = {
        case.pk: side_without_checks(evaluation, case)
        for case in evaluation.cases.filter(reviews__action=Action.WAIVE)
    }
    stages = {pk: side.stage for pk, side in waived.items()}
    for pk in labels.keys() | actions.keys():
        is_only_overturned = actions.get(pk) == Action.OVERTURN and pk not in labels
        if is_only_overturned and _is_otherwise_rejected(evaluation, waived.get(pk) or sides[pk]):
            stages[pk] = Stage.REJECTED
        elif stage := peoples_stage(evaluation, labels.get(pk), actions.get(pk)):
            stages[pk] = stage
    return stages


def _is_otherwise_rejected(evaluation: Evaluation, side: Side) -> bool:
    """Overturning a critical fail leaves the judge's other deductions standing."""
    # Of a panel, the strictest member's rule.
    questions = min(
        (one.questions for one in evaluation.version.speakers), key=lambda one: one.accept.max_failures
    )
    others = [deduction.name for deduction in side.deductions if not deduction.critical]
    if questions.is_pairwise:
        return PREFERENCE in others
    return len(others) > questions.accept.max_failures
