"""A file of cases that may also hold votes, labels and verdicts: a team's sheet, or another tool's export."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from django.utils.translation import gettext as _

from common.errors import BadFile, Refused
from common.files.columns import CASE_ALIASES
from common.files.sheets.entries import Entry, Said
from common.files.sheets.layout import SCORE, VERDICT, Layout
from common.files.sheets.wide_sheet import Sheet
from common.files.source_file import TextFile
from common.files.tables import Row, read_records
from common.files.tools import recognise_tool
from common.text import fold, listed, quoted
from labeling.imports.answer_synonyms import Vocabulary
from labeling.imports.cases import CaseImporter
from labeling.imports.importer import Imported, Pace
from labeling.imports.votes_and_labels import CaseTableImporter, LabelImporter, VoteImporter
from labeling.models import Case, Participant, Project
from labeling.rubrics.definition import UNCERTAIN
from transfer.imports.sheet_judges import FileJudge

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
    """All or nothing. A judge can never be removed, so new ones are added only after a check."""

    def importer() -> CombinedImporter:
        return CombinedImporter(project, file, layout or Layout(), with_splits=with_splits)

    trial = importer()
    if not trial.may_have_judges:
        return trial.run(actor=actor, pace=pace)
    trial.check(pace and pace.waiting(), actor=actor)
    notes: list[str] = []
    for judge in trial.judges.values():
        notes += judge.assumptions()
        judge.add(actor)
    imported = importer().run(actor=actor, pace=pace)
    imported.notes += notes
    return imported


class CombinedImporter(CaseImporter):
    """Each batch of cases is followed by what was said of them, through the importers of the plain tables."""

    def __init__(self, project: Project, file: TextFile, layout: Layout, *, with_splits: bool = True) -> None:
        self.layout, self.with_splits = layout, with_splits
        self.tool = recognise_tool(file, pairwise=project.rubric.is_pairwise, mapped=layout.columns)
        said = {*map(fold, layout.said_columns)}
        self.aliases = {
            name: [one for one in names if one not in said] for name, names in CASE_ALIASES.items()
        }
        self.project, self.is_worked_in = project, bool(said)
        criteria = {*map(fold, project.rubric.questions)} - {*chain(*self.columns())}
        renamed = {
            name: column for name, column in layout.fields.items() if self.tool and fold(name) in criteria
        }
        super().__init__(
            project, file, {name: column for name, column in layout.fields.items() if name not in renamed}
        )
        self.vocabulary = Vocabulary(layout.words, renamed)
        self.judges: dict[str, FileJudge] = {}
        self._parts: dict[str, CaseTableImporter[Any]] = {}
        self._entries: list[tuple[Row, Entry]] = []
        self._counts: Counter[str] = Counter()

    @property
    def may_have_judges(self) -> bool:
        return bool(self.tool or self.layout.said.get(VERDICT) or self.layout.said.get(SCORE))

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        required, optional = super().columns()
        return required, [name for name in optional if self.with_splits or name != "split"]

    def rows(self) -> Iterator[Row]:
        if not (self.tool or self.layout.said):
            return iter(self.table)
        entries = self.tool or (
            (line, record if isinstance(record, Refused) else Entry(record))
            for line, record in read_records(self.file, self.table.columns, self.table.notes)
        )
        return self.table.rows_of(
            Sheet(self.file, self.layout, self.project.rubric.questions).entries(entries)
        )

    def build(self, row: Row) -> Case | None:
        case = super().build(row)
        if row.entry:
            self._entries.append((row, row.entry))
            if case and self.numbered and self.is_worked_in:
                self._counts["repeats"] += bool(self.seen.add(("text", case.text_key), row.line))
        return case

    def take(self, rows: Sequence[Row]) -> list[Case]:
        self._entries = []
        added = super().take(rows)
        if not self._entries:
            return added
        hidden = Case._base_manager.filter(case_set=self.project.calibration_set)
        ids = dict(
            hidden.filter(external_id__in=[case.external_id for case in added]).values_list(
                "external_id", "pk"
            )
        )
        for number, case in enumerate(added):
            # Where nothing is being stored, a number that no other case has.
            case.pk = ids.get(case.external_id, number - self.result.added)
        batches: dict[CaseTableImporter[Any], list[Row]] = {}
        for row, entry in self._entries:
            for read, said in (
                *((self._vote, said) for said in entry.votes),
                *((self._label, said) for said in [entry.label] if said),
                *((self._verdict, said) for said in entry.verdicts),
            ):
                try:
                    if found := read(said):
                        part, record = found
                        batches.setdefault(part, []).append(
                            part.table.row(row.line, {"case": row.text("id"), **record})
                        )
                except Refused as refusal:
                    self.table.complain(
                        row.line, f"{quoted(said.by)}: {refusal}" if said.by else str(refusal)
                    )
        for part, said_rows in batches.items():
            part.brought = added
            part.take(said_rows)
        return added

    def check_whole_file(self) -> None:
        if self.layout.judge and len(self.judges) > 1:
            cause = _("The file has several judges: %s. To name one, map `verdict` to it alone.")
            self.table.complain(None, cause % listed(judge.said_by for judge in self.judges.values()))
        for judge in self.judges.values():
            try:
                judge.check()
            except Refused as refusal:
                self.table.complain(None, str(refusal))

    def publish(self) -> None:
        super().publish()
        for part in self._parts.values():
            part.publish()

    def announce(self, actor: Participant | None) -> None:
        super().announce(actor)
        for part in self._parts.values():
            part.announce(actor)

    def outcome(self) -> Imported:
        result = super().outcome()
        for part in self._parts.values():
            total = result.beside.setdefault(part.kind, Imported())
            total.added += part.result.added
            total.unchanged += part.result.unchanged
        result.judges = [judge.version.name for judge in self.judges.values()]
        return result

    def notes(self) -> Iterator[str]:
        if self.tool:
            yield _("Read as %s.") % self.tool.name
            yield from self.tool.notes
        yield from super().notes()
        if self.vocabulary.passed_over:
            yield _("Questions that the rubric does not ask, passed over: %s.") % listed(
                map(quoted, self.vocabulary.passed_over)
            )
        if self._counts["repeats"]:
            note = _(
                "Rows with an earlier row's input and answer: %d. Each is a case of its own. "
                "If a row is one person's vote, give each person a column."
            )
            yield note % self._counts["repeats"]
        if self._counts[UNCERTAIN]:
            yield _("Labels that say uncertain, passed over: %d.") % self._counts[UNCERTAIN]
        for part in self._parts.values():
            yield from part.notes_on_stored()
        for judge in self.judges.values():
            yield from judge.notes()

    def _read_file(self, pace: Pace) -> None:
        try:
            super()._read_file(pace)
        except BadFile as refusal:
            raise self.vocabulary.with_unknown_words(refusal) from None

    def _vote(self, said: Said) -> tuple[CaseTableImporter[Any], dict[str, str]] | None:
        if not (answers := self._answers(said)):
            return None
        part = self._parts.get("votes") or self._join("votes", VoteImporter(self.project, self.file))
        return part, answers | {"annotator": said.by, "note": said.note}

    def _label(self, said: Said) -> tuple[CaseTableImporter[Any], dict[str, str]] | None:
        answers = self._answers(said)
        self._counts[UNCERTAIN] += UNCERTAIN in answers.values()
        if not answers or UNCERTAIN in answers.values():
            return None
        part = self._parts.get("labels") or self._join("labels", LabelImporter(self.project, self.file))
        return part, answers | {"adjudicator": said.by, "reason": said.note}

    def _answers(self, said: Said) -> dict[str, str]:
        answers = self.vocabulary.answers(self.project.rubric, said.answers)
        return answers and dict.fromkeys(self.project.rubric.questions, "") | answers

    def _verdict(self, said: Said) -> tuple[CaseTableImporter[Any], dict[str, str]] | None:
        if (
            not any(text.strip() for text in (*said.answers.values(), said.score, said.note))
            and not self.tool
        ):
            return None
        if said.by not in self.judges:
            if len(self.judges) == MAX_JUDGES:
                raise self.file.error(None, _("There are more than %d judges.") % MAX_JUDGES)
            taken = [judge.name for judge in self.judges.values() if not self.layout.judge]
            self.judges[said.by] = FileJudge(self.project, self.file, said.by, self.layout, taken)
            self._join(f"verdicts {said.by}", self.judges[said.by].importer)
        judge = self.judges[said.by]
        return judge.importer, judge.record_of(said, self.vocabulary)

    def _join(self, key: str, part: CaseTableImporter[Any]) -> CaseTableImporter[Any]:
        """One import row hides and publishes them all, and one list holds their problems."""
        part.record, part.actor, part.table.problems = self.record, self.actor, self.table.problems
        self._parts[key] = part
        return part
