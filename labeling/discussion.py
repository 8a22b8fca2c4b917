"""The thread on a dispute."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from labeling.adjudication import rulable_by, voted_on_by
from labeling.audit import record_event
from labeling.errors import Refused
from labeling.models import Case, Participant, Remark, Vote
from labeling.notes import check_note
from labeling.settling import hold_case
from labeling.visibility import revealed


def open_to_voter(person: Participant) -> QuerySet[Case]:
    """Only once opened for adjudication since they voted. Any sooner, it would give away a peer's vote."""
    since = Vote.objects.filter(case=OuterRef("pk"), voter=person, created_at__gt=OuterRef("opened_at"))
    return revealed(person.project.asked_cases).filter(
        voted_on_by(person), ~Exists(since), opened_at__isnull=False
    )


def may_discuss(person: Participant, case: Case) -> bool:
    return any(cases.filter(pk=case.pk).exists() for cases in (rulable_by(person), open_to_voter(person)))


@transaction.atomic
def comment(*, case: Case, author: Participant, text: str) -> Remark:
    case = hold_case(case.pk)
    if not may_discuss(author, case):
        raise Refused(_("This discussion is for the case's voters and adjudicators."))
    check_note(text)
    if not text.strip():
        raise Refused(_("The comment is empty."))
    last = case.remarks.order_by("pk").last()
    if last and (last.author, last.kind, last.text) == (author, Remark.Kind.COMMENT, text):
        return last
    record_event(author.project, "comment.added", actor=author, case=case.pk)
    return Remark.objects.create(
        project=author.project, case=case, author=author, kind=Remark.Kind.COMMENT, text=text
    )
