"""Where people put an evaluation's cases, by their reviews and the audit's labels."""

from collections.abc import Collection, Mapping

from labeling.models import Case
from labeling.rubrics.definition import Answers
from releases.evaluations.case_outcomes import is_otherwise_rejected
from releases.models import Action, Evaluation, Source
from releases.report.schema import Stage
from releases.review.audits import fails_critically, people_accept
from releases.review.hiding import is_broken_off
from releases.review.triage import side_without_checks

_WORST_FIRST = (Stage.CHECK, Stage.CRITICAL, Stage.REJECTED, Stage.UNSCORED, Stage.DEFERRED, Stage.ACCEPTED)


def peoples_stage(source: Source, label: Mapping[str, str] | None, action: str | None) -> Stage | None:
    """Where a label and a review differ, the worse counts. None if neither says anything."""
    accepted = people_accept(source, label) if label else None
    if action == Action.CONFIRM or (label and fails_critically(source, label)):
        return Stage.CRITICAL
    if action == Action.REJECT or accepted is False:
        return Stage.REJECTED
    if action in (Action.ACCEPT, Action.OVERTURN) or accepted:
        return Stage.ACCEPTED
    return None


def worse_stage(first: Stage, second: Stage) -> Stage:
    return min(first, second, key=_WORST_FIRST.index)


def audit_labels(evaluation: Evaluation) -> dict[int, Answers]:
    """By case key. There are none until the whole audit has them."""
    audited = Case.objects.filter(audit__evaluation=evaluation)
    if audited.filter(status__in=Case.UNSETTLED).exists() or is_broken_off(evaluation):
        return {}
    return {
        pk: label for pk, label in audited.filter(label__isnull=False).values_list("pk", "label") if label
    }


def reviewed_stages(evaluation: Evaluation, otherwise_rejected: Collection[int]) -> dict[int, Stage]:
    """By case key, of those that people have looked at. The `otherwise_rejected` need no critical fail."""
    labels = audit_labels(evaluation)
    actions = dict(evaluation.tasks.exclude(action="").values_list("case", "action"))
    waived = {
        case.pk: side_without_checks(evaluation, case)
        for case in evaluation.cases.filter(reviews__action=Action.WAIVE)
    }
    stages = {pk: side.stage for pk, side in waived.items()}
    for pk in labels.keys() | actions.keys():
        is_only_overturned = actions.get(pk) == Action.OVERTURN and pk not in labels
        if pk in waived:
            stays_rejected = is_otherwise_rejected(evaluation.version, waived[pk])
        else:
            stays_rejected = pk in otherwise_rejected
        if is_only_overturned and stays_rejected:
            stages[pk] = Stage.REJECTED
        elif stage := peoples_stage(evaluation, labels.get(pk), actions.get(pk)):
            stages[pk] = stage
    return stages
