"""All or nothing, without a long transaction: rows are staged in batches, then published in one step."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain, islice
from operator import length_hint
from pathlib import PurePath
from typing import Any, ClassVar, Generic, TypeVar

from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from common.batches import BATCH_SIZE
from common.clock import within
from common.db.raw_writes import insert_rows
from common.errors import BadFile, Conflict, Refused
from common.files.columns import Aliases
from common.files.source_file import TextFile
from common.files.tables import Row, Table
from common.text import listed, quoted, storable
from labeling.imports.duplicate_keys import Seen
from labeling.models import Case, Import, Participant, Project
from labeling.projects.event_log import record_event

M = TypeVar("M", bound=models.Model)

# An import that has written nothing for this long is taken to have been killed.
SILENCE = timedelta(seconds=15)
LARGEST_BATCH = 2500
BATCH_CHARACTERS = 5_000_000


@dataclass
class Imported:
    added: int = 0
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)
    # Of a file of cases: the votes, labels and verdicts that it also held, and who gave those verdicts.
    beside: dict[str, "Imported"] = field(default_factory=dict)
    judges: list[str] = field(default_factory=list)


@dataclass
class Pace:
    """`on_progress` is called after each batch, with the line reached, and with 0 while the import waits its
    turn or clears rows away.

    With `first_rows`, a check reads no further.
    """

    on_progress: Callable[[int], object] = lambda line: None
    first_rows: int | None = None

    def waiting(self) -> "Pace":
        """For the check before an import, which is alive but has stored no line yet."""
        return Pace(lambda line: self.on_progress(0))


class Importer(ABC, Generic[M]):
    """It reads its file once: for `check`, or for `run`."""

    kind: ClassVar[str]
    model: type[M]
    aliases: Aliases
    keeps_other_columns: ClassVar[bool] = False

    def __init__(self, project: Project, file: TextFile, mapping: Mapping[str, str] | None = None) -> None:
        self.project = project
        self.file = file
        self.record = Import(project=project, kind=self.kind, file_name=storable(PurePath(file.name).name))
        self.result = Imported()
        required, optional = self.columns()
        self.table = Table(file, required=required, optional=optional, mapping=mapping, aliases=self.aliases)
        self.seen = Seen()
        # None is the operator.
        self.actor: Participant | None = None
        self.rows_taken = 0

    @abstractmethod
    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        """The required and the optional ones."""

    @abstractmethod
    def prepare(self, rows: Sequence[Row]) -> None:
        """Fetch at once what `build` needs to know for this batch."""

    @abstractmethod
    def build(self, row: Row) -> M | None:
        """The unsaved row, or None when there is nothing to add. Raises Refused for a bad one."""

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

    def rows(self) -> Iterable[Row]:
        return self.table

    def check(self, pace: Pace | None = None, *, actor: Participant | None = None) -> Imported:
        """Refuses the file as `run` would, or says what that would add. It stores nothing."""
        self.actor = actor
        self._read_file(pace or Pace())
        return self.outcome()

    def run(self, *, actor: Participant | None = None, pace: Pace | None = None) -> Imported:
        pace = Pace(pace.on_progress) if pace else Pace()
        self.actor, self.record.file_digest = actor, self.file.digest
        _begin(self.record, pace)
        try:
            self._read_file(pace)
            with transaction.atomic():
                self.project.hold()
                self._touch(published=True)
                self.publish()
                self.announce(actor)
        except BaseException:
            _discard(self.record, pace)
            raise
        return self.outcome()

    def outcome(self) -> Imported:
        self.result.notes = list(self.notes())
        return self.result

    def take(self, rows: Sequence[Row]) -> list[M]:
        """After a problem nothing more is written, and reading goes on to find the others."""
        self.prepare(rows)
        staged = []
        for row in rows:
            try:
                if built := self.build(row):
                    staged.append(built)
            except Refused as refusal:
                self.table.complain(row.line, str(refusal))
        if self.record.pk:
            with transaction.atomic():
                self._touch()
                self.save([] if self.table.problems else staged)
        self.rows_taken += len(rows)
        self.result.added += len(staged)
        return staged

    def notes(self) -> Iterator[str]:
        """Whatever was guessed or passed over, so that none of it is silent."""
        if self.file.encoding_note:
            yield self.file.encoding_note
        yield from self.table.notes
        if self.table.other_columns and not self.keeps_other_columns:
            yield _("Columns not used: %s.") % listed(map(quoted, self.table.other_columns))

    def repeat_of(self, what: str, line: int) -> str:
        return _("%(what)s is also on %(place)s.") % {"what": what, "place": self.file.place(line)}

    def _read_file(self, pace: Pace) -> None:
        for rows in _growing_batches(islice(self.rows(), pace.first_rows)):
            self.take(rows)
            pace.on_progress(rows[-1].line)
        if not self.table.problems:
            self.check_whole_file()
        if self.table.problems:
            raise BadFile(self.table.problems)

    def _touch(self, published: bool = False) -> None:
        mine = Import.objects.filter(pk=self.record.pk, abandoned=False)
        if not mine.update(touched_at=timezone.now(), published=published):
            raise Conflict(
                _("This import stalled and another took its place. Nothing was stored; try again.")
            )


def _growing_batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """The larger the table, the more pages of its indexes a commit rewrites. So commits get rarer."""
    batch: list[Row] = []
    size, characters = BATCH_SIZE, 0
    for row in rows:
        batch.append(row)
        characters += sum(map(length_hint, chain(row.values.values(), row.others.values())))
        if len(batch) == size or characters > BATCH_CHARACTERS:
            yield batch
            batch, size, characters = [], min(2 * size, LARGEST_BATCH), 0
    if batch:
        yield batch


def _begin(record: Import, pace: Pace) -> None:
    """Waits its turn: one import at a time in a project, so each is checked against all before it."""
    hidden = record.project.imports.filter(published=False)
    while True:
        for dead in hidden.exclude(within("touched_at", SILENCE)):
            _discard(dead, pace)
        with transaction.atomic():
            record.project.hold()
            if not hidden.exists():
                record.touched_at = timezone.now()
                record.save()
                return
        pace.on_progress(0)
        time.sleep(0.2)


def _discard(record: Import, pace: Pace) -> None:
    if not Import.objects.filter(pk=record.pk, published=False).update(abandoned=True):
        return
    staged = [key.model for key in _keys_to(Import)]
    # Cases go last, as the same file's votes point to them.
    for model in sorted(staged, key=lambda model: model is Case):
        rows = model._base_manager
        while ids := list(rows.filter(imported=record).values_list("pk", flat=True)[:BATCH_SIZE]):
            rows.filter(pk__in=ids).delete()
            # This can outlast an upload's lease. One that was cancelled must still clear its rows away.
            with suppress(Refused):
                pace.on_progress(0)
    with transaction.atomic():
        record.project.hold()
        # Names that came only with this file go with it.
        unused = [
            ~models.Exists(key.model._base_manager.filter(**{key.name: models.OuterRef("pk")}))
            for key in _keys_to(Participant)
        ]
        record.project.participants.filter(*unused, user=None, was_expert=False).delete()
        Import.objects.filter(pk=record.pk).delete()


def _keys_to(model: type[models.Model]) -> "list[models.ForeignKey[Any]]":
    relations = model._meta.get_fields(include_hidden=True)
    return [relation.field for relation in relations if isinstance(relation, models.ManyToOneRel)]
