"""Reads many rows without Django's work on each, which takes several times as long as the database's."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from django.db import connection, models
from django.db.models.base import ModelState
from numpy.typing import NDArray

M = TypeVar("M", bound=models.Model)

CHUNK_SIZE = 2000


def raw_chunks(rows: "models.QuerySet[Any, Any]") -> Iterator[list[tuple[Any, ...]]]:
    """The rows of a `values_list`, as the driver gives them: JSON is text. It is not for times."""
    streams = not connection.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS")
    compiler: Any = rows.query.get_compiler(rows.db)
    return iter(compiler.execute_sql(chunked_fetch=streams, chunk_size=CHUNK_SIZE))


def raw_rows(rows: "models.QuerySet[Any, Any]") -> Iterator[tuple[Any, ...]]:
    return chain.from_iterable(raw_chunks(rows))


def raw_columns(rows: "models.QuerySet[Any, Any]", *fields: Any) -> list[list[Any]]:
    columns: list[list[Any]] = [[] for _field in fields]
    for chunk in raw_chunks(rows.values_list(*fields)):
        for column, values in zip(columns, zip(*chunk, strict=True), strict=True):
            column += values
    return columns


class _Joined(models.Aggregate):
    template = "group_concat(%(expressions)s)"
    output_field = models.TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="string_agg(%(expressions)s::text, ',')")


def keys_by_group(
    rows: "models.QuerySet[Any]", *keys: str, by: Sequence[str]
) -> dict[tuple[Any, ...], NDArray[np.int64]]:
    """For each distinct value of the `by` columns, an array of its rows' `keys`, with one line for each key.

    The rows are in no order. They come as one text for each group, which is several times quicker.
    """
    joined = {f"joined_{key}": _Joined(key) for key in keys}
    return {
        row[: len(by)]: np.array([np.fromstring(text, np.int64, sep=",") for text in row[len(by) :]])
        for row in raw_rows(rows.order_by().values_list(*by).annotate(**joined))
    }


def decoded(texts: Sequence[str]) -> list[Any]:
    """Equal JSON texts are read once, and give the same object. So the caller must change none."""
    distinct = dict.fromkeys(texts)
    values = dict(zip(distinct, json.loads(f"[{','.join(distinct)}]"), strict=True))
    return list(map(values.__getitem__, texts))


def read_only(found: models.QuerySet[M], *, defer: Collection[str]) -> Iterator[M]:
    """As `found.defer(...)`, but equal JSON values are shared. Defer times, and JSON that may be null."""
    fields = [field for field in found.model._meta.concrete_fields if field.name not in defer]
    names = [field.attname for field in fields]
    for chunk in raw_chunks(found.values_list(*names)):
        columns = [
            decoded(column) if isinstance(field, models.JSONField) else column
            for field, column in zip(fields, zip(*chunk, strict=True), strict=True)
        ]
        yield from instances(found.model, names, zip(*columns, strict=True))


def instances(model: type[M], names: Sequence[str], rows: Iterable[Iterable[Any]]) -> Iterator[M]:
    """Made as unpickling makes them. A field that is not named is deferred."""
    alias = connection.alias
    for row in rows:
        instance = model.__new__(model)
        instance.__dict__ = values = dict(zip(names, row))  # noqa: B905 (`strict` doubles its cost)
        values["_state"] = state = ModelState()
        state.adding, state.db = False, alias
        yield instance
