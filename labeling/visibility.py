"""Who may see what. Everything above filters its cases through these."""

from typing import Any

from django.db.models import QuerySet

from labeling.models import Case, Project
from labeling.words import fold


def is_split(project: Project) -> bool:
    return project.cases.filter(split__in=Case.Split.values).exists()


def tuning_cases(project: Project) -> QuerySet[Case]:
    """The cases that a judge may be run and reported on: dev, or all of them before a split."""
    return project.cases.filter(split=Case.Split.DEV) if is_split(project) else project.cases


def revealed(cases: QuerySet[Case]) -> QuerySet[Case]:
    """Those whose votes, label and verdicts may be shown: nobody can be handed them any more."""
    return cases.exclude(status=Case.Status.OPEN)


def blind_view(case: Case, project: Project) -> dict[str, Any]:
    """All that an expert or adjudicator learns of a case: no id, split, model or other metadata."""
    shown = {fold(name) for name in project.shown_fields}
    metadata = {name: value for name, value in sorted(case.metadata.items()) if fold(name) in shown}
    return {"input": "", **case.content} | ({"metadata": metadata} if metadata else {})
