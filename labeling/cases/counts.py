"""Exact counts of cases, at a cost that does not grow with them."""

from typing import Literal

from django.db.models import QuerySet, Sum

from labeling.models import Case, Import, Participant, Project, Tally, Vote, VoterLink


def count_by(project: Project, column: Literal["status", "split"], **only: str) -> dict[str, int]:
    """Of `Project.cases`, or `only` those of a status or split. A value that no case has is left out."""
    tallies = _published().filter(case_set=project.calibration_set, is_withdrawn=False, **only)
    return {value: cases for value, cases in tallies.values_list(column).annotate(n=Sum("cases")) if cases}


def count_asked(project: Project, status: Case.Status) -> int:
    """Of `Project.asked_cases`."""
    tallies = _published().filter(case_set__project=project, status=status)
    return int(tallies.aggregate(n=Sum("cases", default=0))["n"])


def stamps_of(project: Project, split: Case.Split) -> frozenset[float]:
    """They stay the same only while that split has the same cases, with the same statuses and labels."""
    tallies = _published().filter(case_set=project.calibration_set, split=split)
    return frozenset(tallies.values_list("stamp", flat=True))


def case_sets_with_at_least(cases: int) -> "QuerySet[Tally, int]":
    sizes = _published().values("case_set").annotate(n=Sum("cases"))
    return sizes.filter(n__gte=cases).values_list("case_set", flat=True)


def every_vote_of(person: Participant) -> QuerySet[Vote]:
    """As `cast_by`, with undone ones, in a form for which PostgreSQL need not read other people's."""
    linked = VoterLink.objects.filter(person=person).values_list("voter", flat=True)
    return Vote._base_manager.filter(voter__in=[person.pk, *linked])


def _published() -> QuerySet[Tally]:
    return Tally.objects.exclude(imported_id__in=Import.objects.filter(published=False).values("pk"))
