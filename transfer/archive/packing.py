"""A project to an archive. It holds hidden votes and test verdicts, so only the operator makes one."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from common.batches import batches
from common.disk import write_or_postpone
from labeling.models import Import, Project
from labeling.projects.backlog import (
    catch_up,
    has_backlog,
)
from labeling.projects.event_log import record_event
from transfer.archive.container import pack
from transfer.archive.tables import TABLES, Table
from transfer.project_rows import references, rows_of


def export_project(*, project: Project, stream: BinaryIO) -> dict[str, int]:
    """The number of rows in each table. People may go on working meanwhile."""
    with _with_no_backlog(project):
        project.refresh_from_db(from_queryset=Project.objects.all())
        numbers = _RowNumbers(project)
        tables = ((table.name, _rows(table, numbers)) for table in TABLES)
        counts = pack(stream, tables, now=timezone.now())
    write_or_postpone(partial(record_event, project, "project.exported"))
    return counts


class _RowNumbers:
    def __init__(self, project: Project) -> None:
        self.keys: dict[type[Model], Sequence[int]] = {}
        for table in TABLES:
            rows = rows_of(table.model, project.pk)
            # An import that is still under way is no part of the project.
            if table.model is Import:
                rows = rows.filter(published=True)
            elif "imported" in references(table.model):
                rows = rows.exclude(imported__in=project.imports.filter(published=False))
            self.keys[table.model] = array("q", rows.order_by("pk").values_list("pk", flat=True).iterator())

    def of(self, model: type[Model], value: int) -> int:
        number = self.up_to(model, value)
        return number if number and self.keys[model][number - 1] == value else 0

    def up_to(self, model: type[Model], value: int) -> int:
        return bisect_right(self.keys[model], value)


def _rows(table: Table, numbers: _RowNumbers) -> Iterator[dict[str, Any]]:
    names = list(table.fields)
    lookups = [f"{name}__{table.by_name[name]}" if name in table.by_name else name for name in names]
    for keys in batches(numbers.keys[table.model], table.batch_size):
        for values in table.model._base_manager.filter(pk__in=keys).order_by("pk").values_list(*lookups):
            yield table.renumbered(dict(zip(names, values, strict=True)), numbers)


@contextmanager
def _with_no_backlog(project: Project) -> Iterator[None]:
    """An archive has no chores, so a change that was half written would stay so."""
    while True:
        catch_up(project)
        with _one_moment():
            if not has_backlog(project):
                yield
                return


@contextmanager
def _one_moment() -> Iterator[None]:
    """Every query inside sees the same database, and no writer waits."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        # Django's own transaction would take the write lock.
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
