"""Reading a dispute, and the thread on it."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.free_text import check_note
from labeling.disputes.adjudication import ballot_for_ruling, rulable_by, voted_on_by
from labeling.labels.history_steps import add_remark, open_for_adjudication
from labeling.labels.refresh_status import lock_case_row, record_of, records_of
from labeling.models import Case, Participant, Project, Remark, Vote, cast_by
from labeling.projects.event_log import record_event
from labeling.rubrics.definition import Answers
from labeling.visibility import may_take_votes, revealed
from labeling.voting.sightings import record_sightings


def open_to_voter(person: Participant) -> QuerySet[Case]:
    """Only once opened for adjudication since they voted. Any sooner, it would give away a peer's vote."""
    since = Vote.objects.filter(cast_by(person.pk), case=OuterRef("pk"), step__gte=OuterRef("opened_step"))
    return revealed(person.project.asked_cases).filter(
        voted_on_by(person), ~Exists(since), opened_at__isnull=False
    )


def may_discuss(person: Participant, case: Case) -> bool:
    return any(cases.filter(pk=case.pk).exists() for cases in (rulable_by(person), open_to_voter(person)))


def open_to_read(person: Participant, case: Case) -> bool:
    """Whether they may rule on it. Ask `may_discuss` again afterwards: an amendment may have got in first."""
    if may_rule := rulable_by(person).filter(pk=case.pk).exists():
        open_for_adjudication(Case.objects.filter(pk=case.pk))
        case.refresh_from_db()
    return may_rule


def agreed_answers(project: Project, case: Case) -> Answers:
    """A flagged case may go back for votes, so it shows none of theirs."""
    agreed = record_of(project, case).agreed([] if may_take_votes(case) else project.rubric.questions)
    return ballot_for_ruling(project, case).shown_answers(agreed)


def differing_questions(person: Participant, cases: Sequence[Case]) -> dict[int, list[str]]:
    """For a list of disputes. Which questions differ tells a voter how the others voted."""
    project = person.project
    records = records_of(project.rubric_version, [case.pk for case in cases])
    compared = [case for case in cases if records[case.pk].votes and not may_take_votes(case)]
    record_sightings(person, [case.pk for case in compared])
    differing: dict[int, list[str]] = {case.pk: [] for case in cases}
    for case in compared:
        ballot = ballot_for_ruling(project, case)
        agreed = ballot.shown_answers(records[case.pk].agreed(project.rubric.questions))
        differing[case.pk] = [name for name in ballot.questions if name not in agreed]
    return differing


@transaction.atomic
def comment(*, case: Case, author: Participant, text: str) -> Remark:
    case = lock_case_row(case.pk)
    if not may_discuss(author, case):
        raise Refused(_("This discussion is for the case's voters and adjudicators."), "not_a_voter")
    check_note(text)
    if not text.strip():
        raise Refused(_("The comment is empty."), "empty_comment")
    last = case.remarks.order_by("pk").last()
    if last and (last.author, last.kind, last.text) == (author, Remark.Kind.COMMENT, text):
        return last
    record_event(author.project, "comment.added", actor=author, case=case.pk)
    return add_remark(case, author, Remark.Kind.COMMENT, text)
