"""The step at which people say that a labelled conversation first went wrong. Never a silent majority."""

from collections import defaultdict
from collections.abc import Mapping

from django.db.models import QuerySet

from labeling.models import FRESH, Case, Ruling, Vote, person_behind
from labeling.rubrics.definition import Rubric


def marked_steps(rubric: Rubric, cases: QuerySet[Case]) -> dict[int, dict[str, set[int]]]:
    """By case and field: the ruling's, or else every voter's. An answer that people accept has none."""
    labelled = cases.filter(label__isnull=False)
    votes = Vote.objects.filter(FRESH, case__in=labelled).order_by("pk")
    columns = ("case", person_behind("voter", "name"), "wrong_steps", "revision")
    standing = {
        (case, voter): steps
        for case, voter, steps, revision in votes.values_list(*columns)
        if steps or revision > 1
    }
    marked: dict[int, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for (case, _voter), steps in standing.items():
        for field, step in steps.items():
            marked[case][field].add(step)
    rulings = Ruling.objects.filter(FRESH, case__in=labelled).order_by("pk")
    for case, steps in dict(rulings.values_list("case", "wrong_steps")).items():
        marked[case] |= {field: {step} for field, step in steps.items()}
    for pk, label in () if rubric.is_pairwise else labelled.values_list("pk", "label"):
        if rubric.accepts(label or {}):
            marked.pop(pk, None)
    return marked


def settled_steps(rubric: Rubric, cases: QuerySet[Case]) -> Mapping[int, dict[str, int]]:
    """Without those on which the voters differ."""
    return {
        case: {field: min(steps) for field, steps in fields.items() if len(steps) == 1}
        for case, fields in marked_steps(rubric, cases).items()
    }
