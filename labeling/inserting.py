"""Inserting many rows. `bulk_create` takes each value through the ORM, which costs half an import's time."""

from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState

M = TypeVar("M", bound=models.Model)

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


def insert_rows(rows: Sequence[models.Model]) -> None:
    """They are of one model, with two fields or more, and are not told their ids."""
    if not rows:
        return
    connection, options = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in options.concrete_fields if not field.primary_key]
    adapted = [(index, field) for index, field in enumerate(fields) if not isinstance(field, _AS_THEY_ARE)]
    values = list(map(list, map(attrgetter(*(field.attname for field in fields)), rows)))
    for row in values:
        for index, field in adapted:
            if row[index] is not None:
                row[index] = field.get_db_prep_save(row[index], connection)

    quote = connection.ops.quote_name
    table = f"{quote(options.db_table)} ({', '.join(quote(str(field.column)) for field in fields)})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(fields))})", values)
