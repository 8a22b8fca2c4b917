"""The parts of an import: a reader gives a file's entries, and importers make their rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from django.db import models
from django.utils.translation import gettext as _

from common.db.raw_writes import insert_rows
from common.errors import Refused
from common.files.columns import Aliases
from common.files.source_file import TextFile
from common.files.tables import Row, Table
from common.text import listed, quoted
from labeling.imports.answer_synonyms import Vocabulary
from labeling.imports.duplicate_keys import Seen
from labeling.imports.first_standings import FirstStandings
from labeling.models import Case, Import, Participant, Project
from labeling.projects.event_log import record_event

M = TypeVar("M", bound=models.Model)


@dataclass
class Imported:
    added: int = 0
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)
    # Of a file of cases: the votes, labels and verdicts that it also held, and who gave those verdicts.
    beside: dict[str, "Imported"] = field(default_factory=dict)
    judges: list[str] = field(default_factory=list)


@dataclass
class Staging:
    """What the importers of one import share. In a check, `record` is not saved. No actor is the operator."""

    record: Import
    actor: Participant | None
    # Those of the batch in hand, which are not stored yet. What the same file says of them points to the
    # numbers that they have meanwhile, and `new_keys` has the key for each once they are.
    new_cases: Sequence[Case] = ()
    new_keys: dict[int, int] = field(default_factory=dict)
    # The cases that were stored with their standing.
    settled: set[int] = field(default_factory=set)
    # Once the cases are prepared to be published: whether that corrects or restores any, and the restored.
    has_mends: bool = False
    returning: list[int] = field(default_factory=list)

    @cached_property
    def first_standings(self) -> FirstStandings:
        return FirstStandings(self.record.project)


# One entry of a file: the rows that it gives, each with its importer. A case's own row comes first.
Rows = list[tuple["Importer[Any]", Row]]


class Reader(Protocol):
    """It reads its file once. `table` gathers the problems of all its importers."""

    project: Project
    file: TextFile
    table: Table
    vocabulary: Vocabulary

    @property
    def kind(self) -> str: ...

    @property
    def importers(self) -> Sequence["Importer[Any]"]:
        """All that its entries have named."""

    def entries(self) -> Iterator[Rows]: ...

    def check_whole_file(self) -> None:
        """For problems that no single row shows."""

    def held_back(self, staging: Staging) -> Iterable[tuple["Importer[Any]", list[Row]]]:
        """Batches that could be stored only once the whole file had proved sound."""

    def outcome(self) -> Imported: ...


class Importer(ABC, Generic[M]):
    """It makes one model's rows. It is also the reader of a plain table of them."""

    kind: ClassVar[str]
    model: type[M]
    aliases: Aliases
    keeps_other_columns: ClassVar[bool] = False
    staging: Staging

    def __init__(
        self,
        project: Project,
        file: TextFile,
        mapping: Mapping[str, str] | None = None,
        words: Mapping[str, str] | None = None,
    ) -> None:
        self.project = project
        self.file = file
        self.vocabulary = Vocabulary(words or {})
        self.result = Imported()
        required, optional = self.columns()
        self.table = Table(file, required=required, optional=optional, mapping=mapping, aliases=self.aliases)
        self.seen = Seen()
        self.rows_taken = 0

    @property
    def record(self) -> Import:
        return self.staging.record

    @property
    def importers(self) -> Sequence["Importer[Any]"]:
        return [self]

    @abstractmethod
    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        """The required and the optional ones."""

    @abstractmethod
    def prepare(self, rows: Sequence[Row]) -> None:
        """Fetch at once what `build` needs to know for this batch."""

    @abstractmethod
    def build(self, row: Row) -> M | None:
        """The unsaved row, or None when there is nothing to add. Raises Refused for a bad one."""

    def prepare_to_publish(self) -> None:
        """The slow reading that `publish` needs, with the rows still hidden. See `planned_change`."""

    @abstractmethod
    def publish(self) -> None:
        """Runs with the project held and the rows just made visible. Refusing here undoes the import."""

    def save(self, staged: list[M]) -> None:
        insert_rows(staged)

    def announce(self, actor: Participant | None) -> None:
        action = f"{self.kind}.imported"
        record_event(self.project, action, actor=actor, file=self.record.pk, rows=self.result.added)

    def check_whole_file(self) -> None:
        """For problems that no single row shows."""

    def held_back(self, staging: Staging) -> Iterable[tuple["Importer[Any]", list[Row]]]:
        return ()

    def entries(self) -> Iterator[Rows]:
        return ([(self, row)] for row in self.table)

    def outcome(self) -> Imported:
        self.result.notes = list(self.notes())
        return self.result

    def take(self, rows: Sequence[Row], staging: Staging) -> list[M]:
        """The unsaved rows to add. It complains of the bad ones."""
        self.staging = staging
        self.prepare(rows)
        staged = []
        for row in rows:
            try:
                if built := self.build(row):
                    staged.append(built)
            except Refused as refusal:
                row.is_refused = True
                self.table.complain(row.line, str(refusal))
        self.rows_taken += len(rows)
        self.result.added += len(staged)
        return staged

    def notes(self) -> Iterator[str]:
        """Whatever was guessed or passed over, so that none of it is silent."""
        if self.file.encoding_note:
            yield self.file.encoding_note
        yield from self.table.notes
        if self.table.other_columns and not self.keeps_other_columns:
            yield _("Columns not used: %(columns)s.") % {
                "columns": listed(map(quoted, self.table.other_columns))
            }

    def repeat_of(self, cause: str, first_line: int) -> str:
        """`cause` says what is given twice."""
        return f"{cause} {self.file.first_is_on(first_line)}"
