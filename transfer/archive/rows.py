"""An archive's lines as values that their models can take."""

import json
from base64 import b64decode
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from django.db.models import Field, Model

from common.batches import BATCH_SIZE
from common.text import is_storable
from labeling.labels.steps_from_log import Steps, steps_from_log
from transfer.archive.container import Archive, Row
from transfer.archive.tables import TABLES, Numbering, Table

BATCH_BYTES = 2 * 1024**2
_TEXT = (str,)
# Whole numbers, foreign keys among them, are the rest.
_TYPES: dict[str, tuple[type, ...]] = {
    "BinaryField": _TEXT,
    "BooleanField": (bool,),
    "CharField": _TEXT,
    "DateTimeField": _TEXT,
    "FloatField": (float, int),
    "JSONField": (dict, list, str, int, float, bool),
    "SlugField": _TEXT,
    "TextField": _TEXT,
}


def read_rows(archive: Archive, table: Table, numbering: Numbering) -> Iterator[list[Row]]:
    """In batches. A column that was added after the archive was made is absent, and takes its default."""
    types = {name: _types_of(table, name) for name in table.fields}
    batch: list[Row] = []
    size = 0
    for number, line in enumerate(archive.lines(table.name), start=1):
        try:
            row = json.loads(line)
            if not row.keys() <= types.keys():
                raise archive.too_new()
            row = {name: _checked(table.fields[name], types[name], value) for name, value in row.items()}
            if row.get("parent") and batch:
                # That row may be in this batch, and has no key until it is stored.
                yield batch
                batch, size = [], 0
            batch.append(table.renumbered(row, numbering))
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            raise archive.damaged(f"row {number} of {table.name} cannot be read") from None
        size += len(line)
        if len(batch) == BATCH_SIZE or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def missing_steps(archive: Archive) -> Steps:
    """By row number. There are none unless the archive is from before cases counted their steps."""
    tables = {table.name: table for table in TABLES}

    def read(name: str, *_columns: str) -> Iterator[Row]:
        rows = chain.from_iterable(read_rows(archive, tables[name], _RowNumbers()))
        return (row | {"id": number} for number, row in enumerate(rows, start=1))

    if "step" in next(read("cases"), {}):
        return {}
    try:
        return steps_from_log(read)
    except (LookupError, OverflowError, TypeError, ValueError):
        raise archive.damaged("its history does not fit its log") from None


class _RowNumbers:
    """Leaves them as they are."""

    def of(self, model: type[Model], value: int) -> int:
        return value

    up_to = of


def _types_of(table: Table, name: str) -> tuple[type, ...]:
    field = table.fields[name]
    types = _TEXT if name in table.by_name else _TYPES.get(field.get_internal_type(), (int,))
    return (*types, type(None)) if field.null else types


def _checked(field: "Field[Any, Any]", types: tuple[type, ...], value: Any) -> Any:
    """SQLite would store nearly anything in any column."""
    if type(value) not in types:
        raise TypeError(field.name)
    if not isinstance(value, str):
        return value
    if field.get_internal_type() == "BinaryField":
        return b64decode(value, validate=True)
    if field.get_internal_type() == "DateTimeField":
        if (moment := datetime.fromisoformat(value)).tzinfo is None:
            raise ValueError(field.name)
        return moment
    if not is_storable(value) or len(value) > (field.max_length or len(value)):
        raise ValueError(field.name)
    return value
