"""Reading an evaluation's answers, and verdicts that were recorded for them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from judging.imports import VerdictImporter
from judging.models import JudgeVersion
from labeling.errors import BadFile
from labeling.files.tables import Row, Table
from labeling.files.text import TextFile
from labeling.files.tools import recognise_tool
from labeling.imports.cases import CaseReader
from labeling.models import Case, CaseSet, Participant, Project
from labeling.rubric import SIDES
from labeling.words import fold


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

    def __init__(self, case_set: CaseSet, file: TextFile, side: str = "") -> None:
        self.case_set, self.side = case_set, side
        super().__init__(case_set.project, file, {"answer": side} if side else None)

    def rows(self) -> Iterable[Row]:
        """Of another tool's file, only the cases count: the evaluation has its own judge."""
        tool = None if self.side else recognise_tool(self.file, pairwise=self.project.rubric.is_pairwise)
        if tool is None:
            yield from self.table
        else:
            yield from self.table.rows_of(tool)
            self.table.notes += [_("Read as %s, for its cases alone.") % tool.name, *tool.notes]

    def build(self, row: Row) -> Case:
        if self.side:
            row.others = {name: value for name, value in row.others.items() if fold(name) not in SIDES}
        case = self._checked_case(row)
        case.case_set, case.status = self.case_set, Case.Status.UNASKED
        return case

    def publish(self) -> None:
        """Nobody sees these cases until their evaluation exists."""

    def announce(self, actor: Participant | None) -> None:
        """The evaluation is announced instead."""


class RecordedVerdicts(VerdictImporter):
    """With `side`, the columns that begin with its name count: `candidate.correct`, say."""

    def __init__(self, version: JudgeVersion, case_set: CaseSet, file: TextFile, side: str = "") -> None:
        self.case_set = case_set
        super().__init__(version, file, _columns_of(side, version, file) if side else None)

    @property
    def cases(self) -> QuerySet[Case]:
        return self.case_set.cases.all()

    def announce(self, actor: Participant | None) -> None:
        """The evaluation is announced instead."""


def _columns_of(side: str, version: JudgeVersion, file: TextFile) -> Mapping[str, str]:
    fields = [name for name in VerdictImporter(version, file, None).columns()[1] if name != "repeat"]
    table = Table(file, required=["case"])
    found = {fold(column) for row in table for column in row.others}
    mapping = {name: f"{side}.{name}" for name in fields if fold(f"{side}.{name}") in found}
    if not (mapping or table.problems):
        example = f"{side}.{next(iter(version.questions.questions))}"
        raise file.error(None, _("the cases have two answers each, so name the columns like %s") % example)
    return mapping
