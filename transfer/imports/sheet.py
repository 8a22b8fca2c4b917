"""A file of cases that may also hold votes, labels and verdicts: a team's sheet, or another tool's export."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import BadFile, Refused
from common.files.columns import CASE_ALIASES
from common.files.sheets.entries import Entry, Said
from common.files.sheets.layout import VOTE, Layout
from common.files.sheets.wide_sheet import Sheet
from common.files.source_file import TextFile
from common.files.tables import Row, read_records
from common.files.tools import recognise_tool
from common.language.formats import numeral
from common.language.punctuation import captioned
from common.text import fold, listed, quoted
from labeling.imports.answer_synonyms import Vocabulary
from labeling.imports.case_tables import CaseTableImporter
from labeling.imports.cases import CaseImporter
from labeling.imports.column_roles import CASE_FIELDS
from labeling.imports.importer import Imported, Importer, Rows, Staging
from labeling.imports.staging import Pace, import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.models import Case, Participant, Project
from labeling.projects.members import participants_by_name
from labeling.rubrics.definition import UNCERTAIN
from transfer.imports.sheet_judges import FileJudge, WaitingVerdicts

MAX_JUDGES = 50


def import_file(
    *,
    project: Project,
    file: TextFile,
    layout: Layout | None = None,
    actor: Participant | None = None,
    pace: Pace | None = None,
    with_splits: bool = True,
) -> Imported:
    """All or nothing. A judge can never be removed, so new ones are added only once the file is read."""
    reader = SheetReader(project, file, layout or Layout(), with_splits=with_splits)
    return import_entries(reader, actor=actor, pace=pace)


class SheetCases(CaseImporter):
    """The cases of a sheet. It tells the importers that follow which ones it adds."""

    def __init__(
        self,
        project: Project,
        file: TextFile,
        fields: Mapping[str, str],
        said: Collection[str],
        with_splits: bool,
    ) -> None:
        """`said` has the folded names of the columns that hold votes, labels and verdicts."""
        self.aliases = {
            name: [one for one in names if one not in said] for name, names in CASE_ALIASES.items()
        }
        self.is_worked_in, self._with_splits = bool(said), with_splits
        super().__init__(project, file, fields)

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        required, optional = super().columns()
        return required, [name for name in optional if self._with_splits or name != "split"]

    def take(self, rows: Sequence[Row], staging: Staging) -> list[Case]:
        added = super().take(rows, staging)
        staging.new_cases = added if rows[0].entry else ()
        for number, case in enumerate(staging.new_cases):
            # Until it is stored, and in a check for good, a number that no other case has.
            case.pk = number - self.result.added
        return added

    def save(self, staged: list[Case]) -> None:
        super().save(staged)
        if staged and self.staging.new_cases:
            hidden = Case._base_manager.filter(
                case_set=self.project.calibration_set, external_id__in=[case.external_id for case in staged]
            )
            keys = dict(hidden.order_by("revision").values_list("external_id", "pk"))
            self.staging.new_keys = {case.pk: keys[case.external_id] for case in staged}
            for case in staged:
                case.pk = keys[case.external_id]


class SheetReader:
    """Each entry is a case, with what was said of it as rows of the plain tables."""

    kind = "cases"

    def __init__(self, project: Project, file: TextFile, layout: Layout, *, with_splits: bool = True) -> None:
        self.project, self.file, self.layout = project, file, layout
        self.tool = recognise_tool(file, pairwise=project.rubric.is_pairwise, mapped=layout.columns)
        criteria = {*map(fold, project.rubric.questions)} - {*CASE_FIELDS}
        renamed = {
            name: column for name, column in layout.fields.items() if self.tool and fold(name) in criteria
        }
        fields = {name: column for name, column in layout.fields.items() if name not in renamed}
        self.cases = SheetCases(project, file, fields, {*map(fold, layout.said_columns)}, with_splits)
        self.cases.corrects = layout.corrects
        self.table = self.cases.table
        self.vocabulary = Vocabulary(layout.words, renamed)
        self.judges: dict[str, FileJudge] = {}
        self._parts: dict[str, CaseTableImporter[Any]] = {}
        self._votes: VoteImporter | None = None
        self._partial_voters: dict[str, None] = {}
        self._uncertain_labels = 0
        self._assumed: list[str] = []
        # People give the same few sets of answers over and over.
        self._remembered_answers = lru_cache(256)(self._read_answers)

    @property
    def importers(self) -> Sequence[Importer[Any]]:
        return [self.cases, *self._parts.values()]

    def entries(self) -> Iterator[Rows]:
        for row in self._case_rows():
            yield [(self.cases, row), *self._said_rows(row)]

    def check_whole_file(self) -> None:
        if self.layout.judge and len(self.judges) > 1:
            cause = _("The file has several judges: %(judges)s. To name one, map `verdict` to it alone.")
            self.table.complain(
                None, cause % {"judges": listed(judge.said_by for judge in self.judges.values())}
            )
        for judge in self.judges.values():
            try:
                judge.check()
            except Refused as refusal:
                self.table.complain(None, str(refusal))

    def held_back(self, staging: Staging) -> Iterator[tuple[Importer[Any], list[Row]]]:
        for judge in self.judges.values():
            if isinstance(waiting := judge.importer, WaitingVerdicts):
                self._assumed += judge.assumptions()
                judge.add(staging.actor)
                self._join(f"verdicts {judge.said_by}", judge.importer)
                for rows, staging.new_cases in waiting.batches():
                    yield judge.importer, rows

    def outcome(self) -> Imported:
        result = self.cases.result
        result.notes = [*self._notes(), *self._assumed]
        for part in self._parts.values():
            total = result.beside.setdefault(part.kind, Imported())
            total.added += part.result.added
            total.unchanged += part.result.unchanged
        result.judges = [judge.version.name for judge in self.judges.values()]
        return result

    def _notes(self) -> Iterator[str]:
        if self.tool:
            yield str(self.tool.read_as)
            yield from self.tool.notes
        yield from self.cases.notes()
        if self.vocabulary.passed_over:
            yield _("Questions that the rubric does not ask, passed over: %(questions)s.") % {
                "questions": listed(map(quoted, self.vocabulary.passed_over))
            }
        if self.cases.duplicates and self.cases.numbered and self.cases.is_worked_in:
            yield _("If a row is one person's vote, give each person a column.")
        if self._partial_voters:
            note = _(
                "These people have columns for only some questions, and their votes count on "
                "those: %(columns)s."
            )
            yield note % {"columns": listed(map(quoted, self._partial_voters))}
        if self._uncertain_labels:
            yield _("Labels that say uncertain, passed over: %(count)s.") % {
                "count": numeral(self._uncertain_labels)
            }
        for part in self._parts.values():
            yield from part.notes_on_stored()
        for judge in self.judges.values():
            yield from judge.notes()

    def _case_rows(self) -> Iterator[Row]:
        if not (self.tool or self.layout.said):
            return iter(self.table)
        entries = self.tool or (
            (line, record if isinstance(record, Refused) else Entry(record))
            for line, record in read_records(self.file, self.table.columns, self.table.notes)
        )
        return self.table.rows_of(
            Sheet(self.file, self._with_known_voters(), self.project.rubric.questions).entries(entries)
        )

    def _with_known_voters(self) -> Layout:
        """An earlier import may have named a voter by a whole heading. They must not vote twice."""
        people = participants_by_name(self.project) if len(self.project.rubric.questions) == 1 else {}
        columns = self.layout.said.get(VOTE, ())
        known = {
            fold(column): people[column.casefold()].name for column in columns if column.casefold() in people
        }
        return replace(self.layout, speakers=known | self.layout.speakers)

    def _said_rows(self, case_row: Row) -> Iterator[tuple[Importer[Any], Row]]:
        if (entry := case_row.entry) is None:
            return
        sayings = [(self._vote, said) for said in entry.votes]
        if entry.label:
            sayings.append((self._label, entry.label))
        sayings += [(self._verdict, said) for said in entry.verdicts]
        for read, said in sayings:
            try:
                if found := read(said):
                    part, record = found
                    row = part.table.row(case_row.line, {"case": "", **record})
                    row.about = case_row
                    yield part, row
            except BadFile:
                raise
            except Refused as refusal:
                cause = captioned(quoted(said.by), refusal) if said.by else str(refusal)
                self.table.complain(case_row.line, cause)

    def _vote(self, said: Said) -> tuple[CaseTableImporter[Any], dict[str, str]] | None:
        if not (answers := self._answers(said)):
            return None
        if self._votes is None:
            self._votes = VoteImporter(self.project, self.file)
            self._join("votes", self._votes)
        record = answers | {"annotator": said.by, "note": said.note}
        # People may share out the questions. An empty cell in one of their own columns is still a slip.
        if not self.tool and len(answers) > len(said.answers) == sum(map(bool, answers.values())):
            self._partial_voters[said.by] = None
            record[self._votes.own_column("partial")] = "true"
        return self._votes, record

    def _label(self, said: Said) -> tuple[CaseTableImporter[Any], dict[str, str]] | None:
        answers = self._answers(said)
        self._uncertain_labels += UNCERTAIN in answers.values()
        if not answers or UNCERTAIN in answers.values():
            return None
        part = self._parts.get("labels") or self._join("labels", LabelImporter(self.project, self.file))
        return part, answers | {"adjudicator": said.by, "reason": said.note}

    def _answers(self, said: Said) -> dict[str, str]:
        return self._remembered_answers(tuple(said.answers.items()), said.only_if_named)

    def _read_answers(self, cells: tuple[tuple[str, str], ...], only_if_named: bool) -> dict[str, str]:
        given = self.vocabulary.asked(self.project.rubric, dict(cells)) if only_if_named else dict(cells)
        answers = self.vocabulary.answers(self.project.rubric, given)
        return answers and dict.fromkeys(self.project.rubric.questions, "") | answers

    def _verdict(self, said: Said) -> tuple[CaseTableImporter[Any], dict[str, str]] | None:
        if (
            not any(text.strip() for text in (*said.answers.values(), said.score, said.note))
            and not self.tool
        ):
            return None
        if said.by not in self.judges:
            if len(self.judges) == MAX_JUDGES:
                raise self.file.error(
                    None,
                    ngettext(
                        "There is more than %(count)s judge.",
                        "There are more than %(count)s judges.",
                        MAX_JUDGES,
                    )
                    % {"count": numeral(MAX_JUDGES)},
                )
            taken = [judge.name for judge in self.judges.values() if not self.layout.judge]
            self.judges[said.by] = FileJudge(self.project, self.file, said.by, self.layout, taken)
            self._join(f"verdicts {said.by}", self.judges[said.by].importer)
        judge = self.judges[said.by]
        return judge.importer, judge.record_of(said, self.vocabulary)

    def _join(self, key: str, part: CaseTableImporter[Any]) -> CaseTableImporter[Any]:
        """One list holds the problems of them all."""
        part.table.problems = self.table.problems
        self._parts[key] = part
        return part
