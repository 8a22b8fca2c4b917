"""Writing rows where the ORM would cost more than the database: half an import's time, a fifth of a vote's.

No signal is sent, and no field fills itself in as `auto_now` does.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.base import ModelState

from common.batches import batches
from common.db.prepared import repeating_cursor

M = TypeVar("M", bound=models.Model)

_ROWS_IN_A_STATEMENT = 50
_CACHE_KIB = 16 * 1024
_AS_THEY_ARE = (
    models.CharField,
    models.TextField,
    models.IntegerField,
    models.BooleanField,
    models.ForeignKey,
)


def like(template: M, **values: object) -> M:
    """An unsaved row, with the template's values for all else. A model's own constructor takes far longer."""
    row = object.__new__(type(template))
    row.__dict__ = {**vars(template), **values, "_state": ModelState()}
    return row


def insert_row(row: M) -> M:
    """As `save` would, for a new row."""
    database, table = connections[DEFAULT_DB_ALIAS], _table_of(type(row))
    values = table.values_of(row, database)
    with repeating_cursor(database, values) as cursor:
        # SQLite has had RETURNING only since 3.35.
        returning = " RETURNING id" if database.vendor == "postgresql" else ""
        cursor.execute(table.insert + returning, values)
        row.pk = cursor.fetchone()[0] if returning else cursor.lastrowid
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def insert_rows(rows: Sequence[models.Model]) -> None:
    """They are of one model, and are not told their ids."""
    if not rows:
        return
    database, table = connections[DEFAULT_DB_ALIAS], _table_of(type(rows[0]))
    values = table.values_of_all(rows, database)
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            with database.wrap_database_errors, cursor.copy(f"COPY {table.columns} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
            return
        most = database.connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(table.fields)
        for batch in batches(values, min(most, _ROWS_IN_A_STATEMENT)):
            others = f", ({_marks(batch[0])})" * (len(batch) - 1)
            cursor.execute(table.insert + others, [*chain.from_iterable(batch)])


@contextmanager
def inserting_many() -> Iterator[None]:
    """SQLite keeps a copy of each page that a statement changes. Here it does so in memory, not in a file.

    It also gets room for the changed pages, or it would write those of an index many times before the commit.
    """
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor != "sqlite" or database.in_atomic_block:
        yield
        return
    with database.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute("PRAGMA temp_store = MEMORY")
        cursor.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        try:
            yield
        finally:
            cursor.execute("PRAGMA temp_store = DEFAULT")
            cursor.execute(f"PRAGMA cache_size = {usual}")


def update_rows(model: type[models.Model], ids: Sequence[int], **values: object) -> None:
    """Gives these rows, of which there is at least one, the same values."""
    database, fields = connections[DEFAULT_DB_ALIAS], _table_of(model).fields
    changes = ", ".join(f'"{fields[name].column}" = %s' for name in values)
    sent = [fields[name].get_db_prep_save(value, database) for name, value in values.items()]
    sent += ids
    with repeating_cursor(database, sent) as cursor:
        cursor.execute(f'UPDATE "{model._meta.db_table}" SET {changes} WHERE id IN ({_marks(ids)})', sent)


class _Table:
    """Of a model with two fields or more beside its id."""

    def __init__(self, model: type[models.Model]) -> None:
        fields = [field for field in model._meta.concrete_fields if not field.primary_key]
        names = ", ".join(f'"{field.column}"' for field in fields)
        self.fields = {field.attname: field for field in fields}
        self.columns = f'"{model._meta.db_table}" ({names})'
        self.insert = f"INSERT INTO {self.columns} VALUES ({_marks(fields)})"
        # Past the fields' descriptors, which are slow for foreign keys. A new row has all its values.
        self._read = itemgetter(*self.fields)
        self._adapted = [
            (at, field) for at, field in enumerate(fields) if not isinstance(field, _AS_THEY_ARE)
        ]

    def values_of(self, row: models.Model, database: BaseDatabaseWrapper) -> list[Any]:
        values = list(self._read(vars(row)))
        for index, field in self._adapted:
            if values[index] is not None:
                values[index] = field.get_db_prep_save(values[index], database)
        return values

    def values_of_all(
        self, rows: Sequence[models.Model], database: BaseDatabaseWrapper
    ) -> Iterator[Sequence[Any]]:
        for batch in batches(rows):
            columns: list[Sequence[Any]] = list(zip(*map(self._read, map(vars, batch)), strict=True))
            for index, field in self._adapted:
                columns[index] = _adapt_column(columns[index], field, database)
            yield from zip(*columns, strict=True)


def _adapt_column(
    values: Sequence[Any], field: "models.Field[Any, Any]", database: BaseDatabaseWrapper
) -> list[Any]:
    """Rows share many values, such as their time or an empty list. Each is adapted once."""
    keys = [id(value) if value else repr(value) for value in values]
    adapted = {
        key: None if value is None else field.get_db_prep_save(value, database)
        for key, value in dict(zip(keys, values, strict=True)).items()
    }
    return [adapted[key] for key in keys]


_table_of = cache(_Table)


def _marks(values: Sequence[object]) -> str:
    return ", ".join(["%s"] * len(values))
