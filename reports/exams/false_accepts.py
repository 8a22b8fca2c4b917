"""The only way to a test case's verdict: opening an exam, on the record, and reading its false accepts."""

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Refused
from common.free_text import check_note
from labeling.models import Case, Participant, Role
from labeling.projects.event_log import record_event
from reports.calibration.scored_cases import ScoredCase, gather_locked
from reports.exams.withdrawn_cases import with_withdrawn_mistakes
from reports.models import Exam, Opening, Reading

READERS = (Role.OWNER, Role.REVIEWER)


@transaction.atomic
def open_exam(*, exam: Exam, reader: Participant | None) -> None:
    """An owner's opening spends the test cases, as does the operator's. A mere reviewer's spends nothing."""
    exam.project.hold()
    if reader:
        reader.hold()
        if not reader.has_any(*READERS):
            raise Refused(_("Only an owner or a reviewer may read an exam's cases."), "role_needed")
    if not has_opened(exam, reader):
        as_owner = reader is None or reader.is_owner
        Opening.objects.create(project=exam.project, exam=exam, reader=reader, as_owner=as_owner)
        action = "exam.opened" if as_owner else "exam.review_begun"
        record_event(exam.project, action, actor=reader, exam=exam.number)


def has_opened(exam: Exam, reader: Participant | None) -> bool:
    return exam.openings.filter(reader=reader, as_owner=reader is None or reader.is_owner).exists()


def opened_cases(exam: Exam, reader: Participant) -> list[ScoredCase]:
    """All of them for an owner, and the false accepts for a reviewer. None that is being voted on again."""
    if not (reader.has_any(*READERS) and has_opened(exam, reader)):
        raise Refused(_("Open the exam's cases first."), "not_opened")
    unsettled = exam.project.cases.filter(status__in=[Case.Status.OPEN, Case.Status.DISPUTED])
    withheld = set(unsettled.values_list("external_id", flat=True))
    cases = gather_locked(exam.lock, exam.version, after=exam.after_verdict, up_to=exam.last_verdict)
    cases = with_withdrawn_mistakes(cases, exam.lock, exam.version, before=exam)
    return [case for case in cases if case.id not in withheld and (reader.is_owner or case.cell == "fp")]


@transaction.atomic
def record_reading(*, exam: Exam, case_id: int, reader: Participant, cause: str, note: str) -> Reading:
    if not (reader.has_any(*READERS) and has_opened(exam, reader) and case_id in exam.false_accepts):
        raise Refused(_("This is not a false accept that you have opened."), "not_opened")
    if cause not in Reading.Cause.values:
        raise Refused(_("Say what caused the false accept."), "cause_needed")
    check_note(note)
    if not note.strip():
        raise Refused(_("Add a note, so that this can be understood later."), "note_needed")
    exam.project.hold()
    last = exam.readings.filter(case=case_id).order_by("pk").last()
    if last and (last.reader, last.cause, last.note) == (reader, cause, note):
        return last
    record_event(exam.project, "false_accept.read", actor=reader, exam=exam.number)
    return Reading.objects.create(
        project=exam.project, exam=exam, case_id=case_id, reader=reader, cause=cause, note=note
    )


def latest_readings(exam: Exam) -> dict[int, Reading]:
    return {reading.case_id: reading for reading in sorted(exam.readings.all(), key=lambda one: one.pk)}
