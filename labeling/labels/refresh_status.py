"""Keeping each case's stored standing true to its history."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from common.batches import batches
from common.db.prepared import Given, prepared
from common.db.raw_writes import update_rows
from labeling.labels.detours import versions_to_pass_over
from labeling.labels.status_rule import Record, Standing, Team, standing_of
from labeling.models import (
    FRESH,
    Case,
    Chore,
    Participant,
    Project,
    Remark,
    RubricVersion,
    Ruling,
    Vote,
    person_behind,
)
from labeling.projects.backlog import (
    Job,
    do_chores,
    for_cases,
)
from labeling.voting.stances import standing_answers

Rows = Sequence[tuple[Any, ...]]


def records_of(version: RubricVersion, case_ids: Collection[int]) -> dict[int, Record]:
    cases = list(case_ids)
    return records_from(
        version,
        facts=_facts(cases=cases),
        votes=_votes(cases=cases),
        rulings=_rulings(cases=cases),
        remarks=_remarks(cases=cases),
    )


def records_from(
    version: RubricVersion, *, facts: Rows, votes: Rows, rulings: Rows, remarks: Rows
) -> dict[int, Record]:
    """The rows are as the queries below give them."""
    records = {
        case_id: Record(votes, is_withdrawn and status == Case.Status.UNASKED, is_erased)
        for case_id, votes, status, is_withdrawn, is_erased in facts
    }

    said_under = [(vote[0], vote[3]) for vote in votes] + [(ruling[0], ruling[2]) for ruling in rulings]
    passed_over = versions_to_pass_over(version, dict(sorted(said_under, reverse=True)))

    cast = []
    for case_id, voter, answers, number in votes:
        records[case_id].voted_under.setdefault(voter, set()).add(number)
        if number not in passed_over.get(case_id, ()):
            cast.append(((case_id, voter), answers, number))
    for (case_id, voter), answers in standing_answers(version, cast).items():
        records[case_id].votes[voter] = answers

    for case_id, answers, number, excluded, imported in rulings:
        if number in passed_over.get(case_id, ()):
            continue
        record, valid = records[case_id], version.still_valid(answers, number)
        # After going back, an earlier ruling may answer a question that the latest was not asked.
        record.ruled, record.excluded = {} if excluded else record.ruled | valid, excluded
        if valid:
            record.ruled_by = Case.SettledBy.IMPORT if imported else Case.SettledBy.RULING

    for case_id, author, kind, answered in remarks:
        record = records[case_id]
        if kind != Remark.Kind.SKIP:
            record.flagged = kind == Remark.Kind.FLAG and not answered and case_id not in passed_over
        if kind != Remark.Kind.DISMISSAL:
            record.skipped_by.add(author)
    return records


def record_of(project: Project, case: Case) -> Record:
    return records_of(project.rubric_version, [case.pk])[case.pk]


def team_of(project: Project) -> Team:
    experts = dict(_past_and_present_experts(project=project.pk))
    return Team(frozenset(pk for pk, active in experts.items() if active), ever=len(experts))


def settle(project: Project, case_ids: Iterable[int]) -> None:
    """Call it in the transaction that changes what is known of these cases, with them held."""
    # Read only now: a change to either holds every case that it bears on, and so has finished or will follow.
    project.reread_rubric()
    team = team_of(project)

    for batch in batches(case_ids):
        # Few standings are possible, so a large import takes few updates.
        cases_in: dict[Standing, list[int]] = defaultdict(list)
        for case_id, record in records_of(project.rubric_version, batch).items():
            cases_in[standing_of(record, project.rubric_version, team)].append(case_id)
        for standing, ids in cases_in.items():
            update_rows(Case, ids, **standing.columns())


def settle_returned(project: Project, case_ids: Collection[int]) -> None:
    """For cases that were out of the queue. The number of votes may have changed while they were away."""
    settle(project, case_ids)
    for batch in batches(case_ids):
        short = Case.objects.filter(Case.SHORT_OF_VOTES, pk__in=batch)
        keys = list(short.exclude(votes_needed=project.votes_per_case).values_list("pk", flat=True))
        if keys:
            Case.objects.filter(pk__in=keys).update(votes_needed=project.votes_per_case)
            settle(project, keys)


def settle_again(project: Project, cases: QuerySet[Case], job: Job = settle) -> None:
    """After a change to the rubric, the experts or the number of votes. It may leave chores."""
    if connection.features.has_select_for_update:
        list(cases.order_by("pk").select_for_update(no_key=True).values_list("pk"))
    for_cases(project, job, _spoken_of(cases))


def ask_for_usual_votes(project: Project, case_ids: list[int]) -> None:
    """A job: these cases need the project's number of votes."""
    update_rows(Case, case_ids, votes_needed=project.votes_per_case)
    settle(project, _spoken_of(Case.objects.filter(pk__in=case_ids)))


def _spoken_of(cases: QuerySet[Case]) -> list[int]:
    # With hidden rows too, as the indexes alone can then answer.
    voted, ruled, remarked = (
        Exists(model._base_manager.filter(case=OuterRef("pk"))) for model in (Vote, Ruling, Remark)
    )
    return list(cases.filter(voted | ruled | remarked).values_list("pk", flat=True))


def settle_after_upgrade(project: Project) -> None:
    """The cases that release 0.1.0 may have got wrong: by its clock, or by calling a pair's dispute minor."""
    remarked = Remark.objects.filter(case=OuterRef("pk"), kind__in=[Remark.Kind.DOUBT, Remark.Kind.FLAG])
    in_use = Q(case_set=project.calibration_set) | Q(status__in=Case.UNSETTLED)
    with transaction.atomic():
        settle_again(
            project, project.asked_cases.filter(in_use, Exists(remarked) | Q(dispute=Case.Dispute.MINOR))
        )


def lock_case_row(case_id: int) -> Case:
    """The case as it stands now. Nobody else can change it until this transaction ends."""
    if found := _held_case(pk=case_id):
        return found[0]
    if not do_chores(Chore.objects.filter(_bears_on(case_id), project__case_sets__cases=case_id)):
        raise Case.DoesNotExist
    return lock_case_row(case_id)


def lock_case_rows(case_ids: Iterable[int]) -> None:
    """With the project held."""
    if not connection.features.has_select_for_update:
        return
    for batch in batches(sorted(case_ids)):
        list(
            Case.objects.filter(pk__in=batch).order_by("pk").select_for_update(no_key=True).values_list("pk")
        )


@prepared
def _held_case(pk: Given) -> QuerySet[Case]:
    """Unless a chore has yet to change it."""
    chores = Chore.objects.filter(_bears_on(pk), project__case_sets=OuterRef("case_set"))
    return Case.objects.select_for_update(no_key=True).filter(~Exists(chores), pk=pk)


def _bears_on(case_id: int | Given) -> Q:
    return Q(first_case__lte=case_id, last_case__gte=case_id)


@prepared
def _past_and_present_experts(project: Given) -> QuerySet[Participant, tuple[int, bool]]:
    return Participant.objects.filter(project=project, was_expert=True).values_list("pk", "is_expert")


@prepared
def _facts(cases: Given) -> QuerySet[Case, Any]:
    return Case.objects.filter(pk__in=cases).values_list(
        "pk", "votes_needed", "status", "is_withdrawn", "is_erased"
    )


@prepared
def _votes(cases: Given) -> QuerySet[Vote, Any]:
    votes = Vote.objects.filter(FRESH, case__in=cases).order_by("pk")
    return votes.values_list("case", person_behind("voter"), "answers", "rubric_version__number")


@prepared
def _rulings(cases: Given) -> QuerySet[Ruling, Any]:
    rulings = Ruling.objects.filter(FRESH, case__in=cases).order_by("pk")
    return rulings.values_list("case", "answers", "rubric_version__number", "excluded", "imported")


@prepared
def _remarks(cases: Given) -> QuerySet[Remark, Any]:
    remarks = Remark.objects.filter(FRESH, case__in=cases).exclude(kind=Remark.Kind.COMMENT).order_by("pk")
    ruled_since = Exists(Ruling.objects.filter(case=OuterRef("case"), step__gt=OuterRef("step")))
    return remarks.annotate(answered=ruled_since).values_list("case", "author", "kind", "answered")
