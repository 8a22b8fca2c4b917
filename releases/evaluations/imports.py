"""Reading an evaluation's answers, and verdicts that were recorded for them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from common.errors import BadFile
from common.files.source_file import TextFile
from common.files.tables import Row, Table
from common.files.tools import recognise_tool
from common.text import fold
from judging.models import JudgeVersion
from judging.verdicts.imports import VerdictImporter
from labeling.imports.cases import CaseReader
from labeling.imports.importer import Importer, Reader, Rows
from labeling.imports.staging import import_entries
from labeling.models import Case, CaseSet, Participant, Project
from labeling.rubrics.definition import SIDES
from releases.evaluations.matching import PAST_ANSWER


def holds_both_sides(project: Project, file: TextFile) -> bool:
    """Whether a pointwise project's file has a baseline's and a candidate's answers, in place of one."""

    def has(columns: Sequence[str]) -> bool:
        with suppress(BadFile):
            return next(iter(Table(file, required=columns)), None) is not None
        return False

    return not project.rubric.is_pairwise and has(SIDES) and not has(["answer"])


class AnswerImporter(CaseReader):
    """With `side`, that column is the answer."""

    kind = "answers"

    def __init__(self, version: JudgeVersion, case_set: CaseSet, file: TextFile, side: str = "") -> None:
        self.case_set, self.side = case_set, side
        self.keeps_cells_as_written = all(one.message_format == 1 for one in version.speakers)
        super().__init__(case_set.project, file, {"answer": side} if side else None)

    def _rows(self) -> Iterable[Row]:
        """Of another tool's file, only the cases count: the evaluation has its own judge."""
        tool = None if self.side else recognise_tool(self.file, pairwise=self.project.rubric.is_pairwise)
        if tool is None or (tool.was_plain_table and self.keeps_cells_as_written):
            yield from self.table
        else:
            yield from self.table.rows_of(tool)
            self.table.notes += [
                _("Read as %(format)s, for its cases alone.") % {"format": tool.name},
                *tool.notes,
            ]

    def build(self, row: Row) -> Case:
        if self.side:
            row.others = {name: value for name, value in row.others.items() if fold(name) not in SIDES}
        case = self._checked_case(row)
        case.case_set, case.status = self.case_set, Case.Status.UNASKED
        # An empty answer can be the bad one. In a sheet, though, an empty cell only says that there is none.
        is_sheet = not self.file.is_json
        if not (is_sheet and case.parts.judged):
            case.metadata |= {
                name: "" for name, value in row.others.items() if value == "" and fold(name) == PAST_ANSWER
            }
        return case

    def entries(self) -> Iterator[Rows]:
        self.case_set.save()
        return ([(self, row)] for row in self._rows())

    def publish(self) -> None:
        """Answers settle nothing."""

    def announce(self, actor: Participant | None) -> None:
        """The evaluation is announced instead."""


class BatchImport:
    """An evaluation's answers and verdicts as one import, which is published only with the evaluation.

    So one that is refused or killed leaves nothing in view, and its rows are cleared like any import's.
    """

    def __init__(
        self,
        version: JudgeVersion,
        cases: TextFile,
        verdicts: TextFile | Mapping[str, TextFile] | None,
        sides: Sequence[str],
    ) -> None:
        self.project = version.project
        self.sets = {side: CaseSet(project=version.project) for side in sides}
        self._answers = [AnswerImporter(version, self.sets[side], cases, side) for side in sides]
        self._verdicts = []
        imported = [one for one in version.speakers if one.kind.is_imported] if verdicts else []
        for judge in imported:
            assert verdicts
            # One file for several members has columns such as `gpt-4.verdict`.
            is_shared = isinstance(verdicts, TextFile) and len(imported) > 1
            file = verdicts if isinstance(verdicts, TextFile) else verdicts[str(judge)]
            has_namesake = sum(other.name == judge.name for other in imported) > 1
            name = str(judge) if has_namesake else judge.name
            for side in sides:
                prefix = ".".join(filter(None, [name if is_shared else "", side]))
                self._verdicts.append(RecordedVerdicts(judge, self.sets[side], file, prefix))

    def store(self, *, check: Callable[[], None], start: Callable[[], None]) -> list[str]:
        """`check` may refuse the answers while they are hidden. `start` runs as they are published."""

        def the_rest() -> Iterator[Reader]:
            # A project has one import at a time, so any other such set is what a killed one left.
            self._empty_sets().delete()
            yield from self._answers[1:]
            check()
            yield from self._verdicts

        try:
            import_entries(self._answers[0], followed_by=the_rest(), on_publish=start)
        except BaseException:
            self._empty_sets().filter(pk__in=[one.pk for one in self.sets.values() if one.pk]).delete()
            raise
        # With several in one file, each table of verdicts would call the others' columns unused.
        told: list[Importer[Any]] = [*self._answers]
        if len(self._verdicts) == 1:
            told += self._verdicts
        return list(dict.fromkeys(one.file.problem(None, note) for one in told for note in one.notes()))

    @property
    def staged(self) -> QuerySet[Case]:
        return Case._base_manager.filter(case_set__in=self.sets.values())

    def _empty_sets(self) -> QuerySet[CaseSet]:
        has_cases = Exists(Case._base_manager.filter(case_set=OuterRef("pk")))
        return self.project.case_sets.filter(~has_cases, is_calibration=False, watch_start=None)


class RecordedVerdicts(VerdictImporter):
    """With `side`, the columns that begin with its name count: `candidate.correct`, say."""

    def __init__(self, version: JudgeVersion, case_set: CaseSet, file: TextFile, side: str = "") -> None:
        self.case_set = case_set
        super().__init__(version, file, _columns_of(side, version, file) if side else None)

    @property
    def cases(self) -> QuerySet[Case]:
        return Case._base_manager.filter(case_set=self.case_set)

    def announce(self, actor: Participant | None) -> None:
        """The evaluation is announced instead."""


def _columns_of(side: str, version: JudgeVersion, file: TextFile) -> Mapping[str, str]:
    fields = [name for name in VerdictImporter(version, file).columns()[1] if name != "repeat"]
    table = Table(file, required=["case"])
    found = {fold(column) for row in table for column in row.others}
    mapping = {name: f"{side}.{name}" for name in fields if fold(f"{side}.{name}") in found}
    if not (mapping or table.problems):
        example = f"{side}.{next(iter(version.questions.questions))}"
        raise file.error(
            None,
            _("each case has more than one verdict here, so name the columns like %(example)s")
            % {"example": example},
        )
    return mapping
