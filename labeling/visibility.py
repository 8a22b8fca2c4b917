"""Who may see what. Everything above filters its cases through these."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Concat, StrIndex

from common.db.prepared import Given, prepared
from common.text import fold
from labeling.models import FRESH, Case, Participant, Project, Remark, Sighting, Vote, cast_by
from labeling.voting.ballots import Ballot


def is_split(project: Project) -> bool:
    return bool(_a_placed_case(case_set=project.calibration_set.pk))


@prepared
def _a_placed_case(case_set: Given) -> QuerySet[Case, str]:
    placed = Case.objects.filter(case_set=case_set, split__in=Case.Split.values)
    # The order makes PostgreSQL go by the index, and not read cases in the hope of an early find.
    return placed.order_by("split").values_list("split", flat=True)[:1]


def tuning_cases(project: Project) -> QuerySet[Case]:
    """The cases that a judge may be run and reported on: dev, or all of them before a split."""
    return project.cases.filter(split=Case.Split.DEV) if is_split(project) else project.cases


def revealed(cases: QuerySet[Case]) -> QuerySet[Case]:
    """Those whose votes, label and verdicts may be shown: nobody can be handed them."""
    return cases.exclude(status=Case.Status.OPEN)


def may_take_votes(case: Case) -> bool:
    """A flag only pauses the voting: whoever dismisses it may be handed the case next."""
    return case.status == Case.Status.OPEN or case.dispute == Case.Dispute.FLAGGED


def browsable(person: Participant) -> QuerySet[Case]:
    """Browsing shows a case's id and metadata, which an expert may not see while it collects votes.

    Having voted is not enough: they could amend that vote, knowing the model or a pair's sides.
    """
    cases = person.project.cases
    return revealed(cases).exclude(dispute=Case.Dispute.FLAGGED) if person.is_expert else cases


def finished_cases(person: Participant) -> QuerySet[Case]:
    """Until a case is settled, its voters go unnamed: this person may also rule on it."""
    return browsable(person).filter(status__in=[Case.Status.SETTLED, Case.Status.EXCLUDED])


def cases_with_open_verdicts(project: Project) -> QuerySet[Case]:
    """A disputed case stays closed too: a verdict would sway an adjudicator who also reads reports."""
    return tuning_cases(project).filter(label__isnull=False)


def could_be_handed(person: Participant) -> QuerySet[Case]:
    return person.project.asked_cases.filter(waits_for(person.pk))


def waits_for(person_id: Any) -> Q:
    """The case is open, and this person has neither voted on what it asks nor passed it on.

    The id is a number, or the `Given` of a prepared query.
    """
    number = Concat(
        Value(","), Cast("rubric_version__number", TextField()), Value(","), output_field=TextField()
    )
    voted = Vote.objects.alias(taken_back=StrIndex(OuterRef("asking_except"), number)).filter(
        FRESH,
        cast_by(person_id),
        case=OuterRef("pk"),
        rubric_version__number__gte=OuterRef("asking_since"),
        taken_back=0,
    )
    passed = Remark.objects.filter(
        FRESH, case=OuterRef("pk"), author=person_id, kind__in=[Remark.Kind.SKIP, Remark.Kind.FLAG]
    )
    return Q(~Exists(voted), ~Exists(passed), status=Case.Status.OPEN)


def hidden_from_import(importer: Participant | None, cases: QuerySet[Case]) -> set[int]:
    """Those whose votes and labels this person's file is not compared with, as that would confirm a guess.

    They are the unsettled ones and, for someone who also labels, those that they have not been shown.
    The operator can read the database, so nothing is hidden from them.
    """
    if importer is None:
        return set()
    hidden = Q(status__in=Case.UNSETTLED)
    if importer.was_expert:
        hidden |= ~Q(Exists(Sighting.objects.filter(participant=importer, case=OuterRef("pk"))))
    return set(cases.filter(hidden).values_list("pk", flat=True))


def may_read_doubt(reader: Participant, doubt: Remark) -> bool:
    """The reason of someone who had read an exam's cases may tell a test verdict.

    Doubting must spend nothing, so while the case is in test, only readers of the same exams are shown it.
    """
    if doubt.case.split != Case.Split.TEST:
        return True
    openings = reader.project.events.filter(action__in=["exam.opened", "exam.review_begun"])
    # A case's doubts and their events are in the same order.
    earlier = doubt.case.remarks.filter(kind=Remark.Kind.DOUBT, pk__lt=doubt.pk).count()
    logged = reader.project.events.filter(action="label.doubted", detail__case=doubt.case_id).order_by("pk")
    known = openings.filter(actor=doubt.author_id, pk__lt=logged[earlier].pk)
    return {event.detail["exam"] for event in known} <= {
        event.detail["exam"] for event in openings.filter(actor=reader)
    }


def blind_view(case: Case, project: Project, ballot: Ballot) -> dict[str, Any]:
    """All that an expert or adjudicator learns of a case: no id, split, model or other metadata."""
    shown = {fold(name) for name in project.shown_fields}
    metadata = {name: value for name, value in sorted(case.metadata.items()) if fold(name) in shown}
    return {"input": "", **ballot.shown_content(case.content)} | ({"metadata": metadata} if metadata else {})
