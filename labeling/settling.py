"""Keeping each case's stored standing true to its history."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet

from labeling.batches import batches
from labeling.models import FRESH, Case, Project, Remark, RubricVersion, Ruling, Vote
from labeling.standing import Record, Standing, Team, standing_of


def records_of(version: RubricVersion, case_ids: Collection[int]) -> dict[int, Record]:
    needed = Case.objects.filter(pk__in=case_ids).values_list("pk", "votes_needed")
    records = {case_id: Record(votes) for case_id, votes in needed}

    votes = Vote.objects.filter(FRESH, case__in=case_ids).order_by("pk")
    for case_id, voter, answers, number in votes.values_list(
        "case", "voter", "answers", "rubric_version__number"
    ):
        record = records[case_id]
        record.last_voted_under[voter] = max(number, record.last_voted_under.get(voter, 0))
        if valid := version.still_valid(answers, number):
            record.votes[voter] = record.votes.get(voter, {}) | valid

    rulings = Ruling.objects.filter(FRESH, case__in=case_ids).order_by("pk")
    columns = ("case", "answers", "rubric_version__number", "excluded", "imported")
    for case_id, answers, number, excluded, imported in rulings.values_list(*columns):
        record = records[case_id]
        record.ruled, record.excluded = version.still_valid(answers, number), excluded
        record.ruled_by = Case.SettledBy.IMPORT if imported else Case.SettledBy.RULING

    remarks = Remark.objects.filter(FRESH, case__in=case_ids).exclude(kind=Remark.Kind.COMMENT).order_by("pk")
    ruled_since = Exists(Ruling.objects.filter(case=OuterRef("case"), created_at__gte=OuterRef("created_at")))
    for case_id, author, kind, answered in remarks.annotate(answered=ruled_since).values_list(
        "case", "author", "kind", "answered"
    ):
        record = records[case_id]
        if kind != Remark.Kind.SKIP:
            record.flagged = kind == Remark.Kind.FLAG and not answered
        if kind != Remark.Kind.DISMISSAL:
            record.skipped_by.add(author)
    return records


def record_of(project: Project, case: Case) -> Record:
    return records_of(project.rubric_version, [case.pk])[case.pk]


def settle(project: Project, case_ids: Iterable[int]) -> None:
    """Call it in the transaction that changes what is known of these cases, with them held."""
    # Read only now: a change to either holds every case that it bears on, and so has finished or will follow.
    project.reread_rubric()
    experts = dict(project.participants.filter(was_expert=True).values_list("pk", "is_expert"))
    team = Team(frozenset(pk for pk, active in experts.items() if active), ever=len(experts))

    for batch in batches(case_ids):
        # Few standings are possible, so a large import takes few updates.
        cases_in: dict[Standing, list[int]] = defaultdict(list)
        for case_id, record in records_of(project.rubric_version, batch).items():
            cases_in[standing_of(record, project.rubric_version, team)].append(case_id)
        for standing, ids in cases_in.items():
            label = None if standing.label is None else dict(standing.label)
            Case.objects.filter(pk__in=ids).update(**asdict(standing) | {"label": label})


def settle_again(project: Project, cases: QuerySet[Case]) -> None:
    """After a change to the rubric, the experts or the number of votes."""
    if connection.features.has_select_for_update:
        list(cases.order_by("pk").select_for_update(no_key=True).values_list("pk"))
    voted, ruled, remarked = (
        Exists(model.objects.filter(case=OuterRef("pk"))) for model in (Vote, Ruling, Remark)
    )
    settle(project, list(cases.filter(voted | ruled | remarked).values_list("pk", flat=True)))


def hold_case(case_id: int) -> Case:
    """The case as it stands now. Nobody else can change it until this transaction ends."""
    return Case.objects.select_for_update(no_key=True).get(pk=case_id)


def hold_cases(case_ids: Iterable[int]) -> None:
    for batch in batches(sorted(case_ids)):
        list(
            Case.objects.filter(pk__in=batch).order_by("pk").select_for_update(no_key=True).values_list("pk")
        )
