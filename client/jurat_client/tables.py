"""Rows, a DataFrame or a file, as a file that Jurat reads."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from jurat_client.errors import JuratError


class Frame(Protocol):
    """Of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


FilePath = str | os.PathLike[str]
Table = FilePath | Frame | Iterable[Mapping[str, Any]]


def as_file(table: Table, name: str) -> tuple[str, bytes]:
    """Its name and its bytes."""
    if isinstance(table, str | os.PathLike):
        return Path(table).name, Path(table).read_bytes()
    return f"{name}.jsonl", b"".join(lines_of(table))


def lines_of(table: Any) -> Iterator[bytes]:
    """Of rows or a DataFrame, as JSON Lines."""
    for row in _rows(table):
        if not isinstance(row, Mapping):
            raise JuratError('Give each row as a dict, such as {"input": "...", "answer": "..."}.')
        yield json.dumps(_plain(row)).encode() + b"\n"


def _rows(table: Any) -> Any:
    if hasattr(table, "to_dicts"):
        return table.to_dicts()
    return _rows_of_pandas(table) if hasattr(table, "columns") else table


def _rows_of_pandas(frame: Any) -> list[Mapping[str, Any]]:
    if all(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if not frame.columns.is_unique:
        raise JuratError("Two of the DataFrame's columns have the same name.")
    columns = {}
    for name, column in frame.items():
        values = [None if is_blank else value for value, is_blank in zip(column, column.isna(), strict=True)]
        # One blank makes pandas turn a column of whole numbers into 1.0, 2.0 and so on.
        if column.dtype.kind == "f" and column.hasnans and (column.dropna() % 1 == 0).all():
            values = [None if value is None else int(value) for value in values]
        columns[name] = values
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _plain(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    for method in ("tolist", "model_dump", "isoformat"):
        if hasattr(value, method):
            return _plain(getattr(value, method)())
    return str(value)
