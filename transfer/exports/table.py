"""A table that is ready to be written, and how its columns are named."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from common.text import fold

Row = dict[str, Any]


@dataclass
class Table:
    """`rows` is read from the database as it is consumed."""

    columns: list[str]
    rows: Iterable[Row]
    notes: list[str] = field(default_factory=list)


def make_way(names: Collection[str], *, taken: Iterable[str], prefix: str) -> dict[str, str]:
    """The column for each name: itself or, where a column that an import reads has that name, prefixed."""
    reserved = {fold(name) for name in taken}
    used = reserved | {fold(name) for name in names}
    columns = {}
    for name in names:
        column = name
        while fold(name) in reserved and fold(column) in used:
            column = prefix + column
        used.add(fold(column))
        columns[name] = column
    return columns


def added_columns(*names: str, beside: Iterable[str]) -> dict[str, str]:
    """A criterion keeps its name, even if that is `blind` or `imported`."""
    return make_way(names, taken=beside, prefix="jurat.")


def renamed(values: Row, columns: dict[str, str]) -> Row:
    return {columns[name]: value for name, value in values.items()}


def moment(when: datetime) -> str:
    return when.isoformat(timespec="microseconds")
