"""Exporting a table. The page, the command and the API all come through `export_table`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from django.db import DatabaseError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.disk import DiskFull, is_disk_full, write_or_postpone
from common.errors import Refused
from common.files.writing import TableFormat, TableWriter
from common.language.english import in_english
from common.language.formats import numeral
from common.text import listed
from judging.judges.versions import find_version
from judging.models import JudgeVersion
from judging.verdicts.showings import record_showing
from labeling.cases.mending import withdrawn_cases
from labeling.models import Case, Participant, Project, Role
from labeling.projects.event_log import record_event
from labeling.projects.members import require_role
from labeling.visibility import tuning_cases
from releases.evaluations.lifecycle import find_evaluation, is_concluded
from reports.exams.false_accepts import open_exam
from reports.exams.seen_cases import ids_in
from transfer.exports.cases import cases_table
from transfer.exports.kinds import Kind
from transfer.exports.scope import FINISHED, Scope, keys_of
from transfer.exports.table import Table
from transfer.exports.verdicts import verdicts_table
from transfer.exports.votes_and_labels import labels_table, reviews_table, rulings_table, votes_table

_TABLES = {
    Kind.CASES: cases_table,
    Kind.VOTES: votes_table,
    Kind.LABELS: labels_table,
    Kind.RULINGS: rulings_table,
    Kind.REVIEWS: reviews_table,
}
_IN_AUDIT = gettext_lazy("Cases left out until their audit is labelled: %(count)s.")
_WITHDRAWN = gettext_lazy("Cases left out because they were withdrawn or erased: %(count)s.")
_HELD_BACK = gettext_lazy("Cases left out because they are not in dev: %(count)s.")
_UNSETTLED = gettext_lazy("Cases left out until they are settled: %(count)s.")
_VOTING = gettext_lazy("Cases left out until their votes are in: %(count)s.")
_YOURS_TO_LABEL = gettext_lazy("Cases left out because you could be asked to label them: %(count)s.")
_UNLABELLED = gettext_lazy("Cases left out because they have no label: %(count)s.")


@dataclass(frozen=True)
class Export:
    """Iterating gives the file's bytes. `withheld` says what the file leaves out, and why."""

    file_name: str
    withheld: list[str]
    table: Table
    writer: TableWriter

    def __iter__(self) -> Iterator[bytes]:
        # The rows are read as the pieces are asked for, and between two of them a page may be at work.
        pieces = iter(self.writer)
        while True:
            with in_english():
                piece = next(pieces, None)
            if piece is None:
                return
            yield piece

    @property
    def notes(self) -> list[str]:
        """Complete once the file has been written."""
        return [*self.withheld, *self.table.notes, *self.writer.notes]


def export_table(
    *,
    project: Project,
    kind: Kind,
    file_format: TableFormat,
    reader: Participant | None = None,
    judge: str = "",
    evaluation: int | None = None,
    exam: int | None = None,
    spend_test_cases: bool = False,
) -> Export:
    """Whatever can be refused is refused here, before the first byte. No reader means the operator."""
    if reader and not reader.reads_reports:
        raise Refused(_("Only an owner, a reviewer or a viewer may export."), "role_needed")
    if kind != Kind.VERDICTS and (judge or exam is not None):
        raise Refused(_("A judge or an exam can be named only for verdicts."), "bad_choice")
    if bool(judge) + (evaluation is not None) + (exam is not None) > 1:
        raise Refused(_("Name only one of a judge, an evaluation and an exam."), "bad_choice")

    scope, part = scope_of(project, reader, evaluation), ""
    with in_english():
        withheld = [] if exam is not None else list(withheld_from(scope, kind))
    if exam is not None:
        table, part = _exam_verdicts(scope, exam, spend_test_cases), f"-exam-{exam}"
    elif kind != Kind.VERDICTS:
        table = _TABLES[kind](scope)
    elif judged := scope.evaluation:
        if scope.reader:
            scope.record_seen(keys_of(scope.judged_cases))
        table = verdicts_table(judged.version, scope.judged_cases, up_to=judged.conclusion.last_verdict)
    else:
        version = judge_to_export(project, judge)
        record_showing([version], scope.judged_cases)
        table, part = verdicts_table(version, scope.judged_cases), f"-{version.name}-{version.number}"
    if evaluation is not None:
        part = f"-evaluation-{evaluation}"
    log = partial(record_event, project, "table.exported", actor=reader, table=kind, format=file_format)
    if reader and reader.is_expert and kind != Kind.CASES:
        _log_or_refuse(log)
    elif not write_or_postpone(log):
        withheld.append("The disk is full, so this export is not in the project’s log.")
    writer = TableWriter(kind, table.columns, table.rows, file_format)
    return Export(f"{project.slug}{part}-{kind}.{file_format}", withheld, table, writer)


def _log_or_refuse(log: Callable[[], None]) -> None:
    """Better now than halfway through the file, where what an expert has seen could not be recorded."""
    try:
        log()
    except DatabaseError as error:
        if not is_disk_full(error):
            raise
        cause = _(
            "The disk is full, so Jurat cannot record what you would see, and you also label. "
            "Someone who does not label can still export this, and so can the command `jurat export`."
        )
        raise DiskFull(cause) from error


def scope_of(project: Project, reader: Participant | None, evaluation: int | None) -> Scope:
    found = None if evaluation is None else find_evaluation(project, evaluation)
    if found and not is_concluded(found):
        raise Refused(
            _("Evaluation %(number)d is still being judged.") % {"number": found.number}, "still_judging"
        )
    return Scope(project, reader, found)


def withheld_from(scope: Scope, kind: Kind) -> Iterator[str]:
    """It counts cases and never their rows, which would tell what is hidden."""
    if kind == Kind.REVIEWS and not scope.evaluation:
        evaluations = scope.project.evaluations.filter(conclusion__isnull=False)
        scopes = [Scope(scope.project, scope.reader, evaluation) for evaluation in evaluations]
        counts = [(sum(one.every_case.count() - one.cases.count() for one in scopes), _IN_AUDIT)]
    elif scope.evaluation:
        counts = [(scope.every_case.count() - scope.cases.count(), _IN_AUDIT)]
    elif kind == Kind.VERDICTS:
        tuning = tuning_cases(scope.project).count()
        counts = [
            (scope.every_case.count() - tuning, _HELD_BACK),
            (tuning - scope.judged_cases.count(), _UNSETTLED),
        ]
    elif kind == Kind.CASES:
        counts = [(scope.every_case.count() - scope.cases.count(), _YOURS_TO_LABEL)]
    elif kind == Kind.LABELS:
        counts = [(scope.every_case.exclude(status__in=FINISHED).count(), _UNLABELLED)]
    else:
        counts = [
            (scope.every_case.count() - scope.voted_cases.count(), _UNSETTLED if scope.reader else _VOTING)
        ]
    withdrawn = (
        scope.evaluation.cases.filter(is_withdrawn=True)
        if scope.evaluation
        else withdrawn_cases(scope.project)
    )
    counts.append((withdrawn.count(), _WITHDRAWN))
    return (reason % {"count": numeral(count)} for count, reason in counts if count)


def judge_to_export(project: Project, name: str) -> JudgeVersion:
    names = sorted({*project.judgeversions.values_list("name", flat=True)})
    if not name and len(names) > 1:
        raise Refused(
            _("Name the judge whose verdicts to export: %(judges)s.") % {"judges": listed(names)},
            "judge_needed",
        )
    return find_version(project, name or "".join(names))


def _exam_verdicts(scope: Scope, number: int, spend_test_cases: bool) -> Table:
    """The same as opening the exam's cases, and as costly."""
    if scope.reader:
        require_role(scope.reader, Role.OWNER)
    if (exam := scope.project.exams.filter(number=number).first()) is None:
        raise Refused(_("The project has no exam %(number)d.") % {"number": number}, "no_such_exam")
    if not spend_test_cases:
        raise Refused(
            _(
                "An exam's verdicts spend its test cases: a later version of the judge will need fresh ones. "
                "To go on, choose to spend the test cases."
            ),
            "spends_test_cases",
        )
    open_exam(exam=exam, reader=scope.reader)
    cases = scope.project.cases.exclude(status__in=Case.UNSETTLED)
    return verdicts_table(exam.version, cases, up_to=exam.last_verdict, only_ids=ids_in(exam.lock))
