"""The one way in. An import is all or nothing, and has no long transaction.

Rows are written in batches under a hidden import row, and published in one step.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from common.batches import BATCH_SIZE
from common.clock import within
from common.db.raw_writes import inserting_many
from common.db.turns import giving_way
from common.errors import BadFile, Conflict, Refused
from common.files.tables import Row
from common.text import storable
from labeling.imports.importer import Imported, Importer, Reader, Rows, Staging
from labeling.models import Case, Import, Participant
from labeling.projects.backlog import (
    long_change,
    planned_change,
)

# An import that has written nothing for this long is taken to have been killed.
SILENCE = timedelta(seconds=15)
LARGEST_BATCH = 2500
BATCH_CHARACTERS = 5_000_000
# With the votes, labels and verdicts that come with its cases. Other writers wait while they are stored.
BATCH_ROWS = 5000
# A row may only name its images, and each takes a while to check.
LARGEST_BATCH_FROM_ZIP = 20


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


def import_entries(
    reader: Reader,
    *,
    actor: Participant | None = None,
    pace: Pace | None = None,
    followed_by: Iterable[Reader] = (),
    on_publish: Callable[[], object] | None = None,
) -> Imported:
    """`followed_by` is read next, into the same import. `on_publish` runs in the step that shows it all."""
    pace = Pace(pace.on_progress) if pace else Pace()
    staging = _staging_for(reader, actor)
    staging.record.file_digest = reader.file.digest
    _begin(staging.record, pace)
    try:
        importers: list[Importer[Any]] = []
        for one in chain([reader], followed_by):
            _read(one, staging, pace)
            importers += one.importers

        def prepare() -> None:
            for importer in importers:
                importer.prepare_to_publish()

        with planned_change(reader.project, prepare):
            touch_import(staging.record, published=True)
            for importer in importers:
                importer.publish()
            for importer in importers:
                importer.announce(actor)
            if on_publish:
                on_publish()
    except BaseException:
        _discard(staging.record, pace)
        raise
    return reader.outcome()


def check_entries(reader: Reader, *, actor: Participant | None = None, pace: Pace | None = None) -> Imported:
    """Refuses the file as `import_entries` would, or says what that would add. It stores nothing."""
    _read(reader, _staging_for(reader, actor), pace or Pace())
    return reader.outcome()


def _staging_for(reader: Reader, actor: Participant | None) -> Staging:
    name = storable(PurePath(reader.file.name).name)
    return Staging(Import(project=reader.project, kind=reader.kind, file_name=name), actor)


def _read(reader: Reader, staging: Staging, pace: Pace) -> None:
    """After a problem nothing more is written, and reading goes on to find the others."""
    try:
        largest = LARGEST_BATCH_FROM_ZIP if reader.file.zipped else LARGEST_BATCH
        for entries in _growing_batches(islice(reader.entries(), pace.first_rows), largest):
            rows_for: dict[Importer[Any], list[Row]] = defaultdict(list)
            for importer, row in chain.from_iterable(entries):
                rows_for[importer].append(row)
            _take(rows_for, staging)
            pace.on_progress(line := _first_row(entries[-1]).line)
            # Or two batches would be in memory while the next is read.
            entries.clear()
            rows_for.clear()
        if not reader.table.problems:
            reader.check_whole_file()
        if staging.record.pk and not reader.table.problems:
            for importer, rows in reader.held_back(staging):
                _take({importer: rows}, staging)
                pace.on_progress(line)
        if reader.table.problems:
            raise BadFile(reader.table.problems)
    except BadFile as refusal:
        raise reader.vocabulary.with_unknown_words(refusal) from None


def _take(rows_for: Mapping[Importer[Any], list[Row]], staging: Staging) -> None:
    built = {importer: importer.take(rows, staging) for importer, rows in rows_for.items()}
    if not staging.record.pk:
        return
    settled = []
    if staging.new_cases and len(built) > 1:
        settled = staging.first_standings.give(staging.new_cases, chain.from_iterable(built.values()))
    for importer, staged in built.items():
        with inserting_many(), transaction.atomic():
            touch_import(staging.record)
            importer.save([] if importer.table.problems else staged)
    staging.settled.update(case.pk for case in settled)
    staging.new_cases = ()


def _first_row(entry: Rows) -> Row:
    return entry[0][1]


def touch_import(record: Import, *, published: bool = False) -> None:
    mine = Import.objects.filter(pk=record.pk, abandoned=False)
    if not mine.update(touched_at=timezone.now(), published=published):
        raise Conflict(_("This import stalled and another took its place. Nothing was stored; try again."))


def _growing_batches(entries: Iterable[Rows], largest: int) -> Iterator[list[Rows]]:
    """The larger the table, the more pages of its indexes a commit rewrites. So commits get rarer."""
    batch: list[Rows] = []
    size, characters, rows = min(BATCH_SIZE, largest), 0, 0
    for entry in entries:
        batch.append(entry)
        characters += _first_row(entry).characters
        rows += len(entry)
        if len(batch) == size or characters > BATCH_CHARACTERS or rows >= BATCH_ROWS:
            yield batch
            batch, size, characters, rows = [], min(2 * size, largest), 0, 0
    if batch:
        yield batch


def _begin(record: Import, pace: Pace) -> None:
    """Waits its turn: one import at a time in a project, so each is checked against all before it."""
    hidden = record.project.imports.filter(published=False)
    while True:
        for dead in hidden.exclude(within("touched_at", SILENCE)):
            _discard(dead, pace)
        with long_change(record.project):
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
            with giving_way(ids):
                rows.filter(pk__in=ids).delete()
            # This can outlast an upload's lease. One that was cancelled must still clear its rows away.
            with suppress(Refused):
                pace.on_progress(0)
    with long_change(record.project):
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
