"""Dotted paths into a row, such as `request.messages` or `choices.0.text`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from common.files.readers.json_records import decoded, encoded
from common.text import fold, read_whole_number

Record = dict[str, Any]
_TAKEN = object()


def heads_of(path: str) -> Iterator[str]:
    """The columns that a path could start from, longest first. A column's own name may have dots."""
    while "." in path:
        path = path.rpartition(".")[0]
        yield path


def with_paths(record: Record, paths: Iterable[str]) -> Record:
    """Each path becomes a column. Its value leaves the one that it was in, or a vote would stay in sight."""
    columns = {fold(column): column for column in record}
    found, emptied = {}, set()
    for path in paths:
        head = next((head for head in heads_of(path) if fold(head) in columns), None)
        if head is None or fold(path) in columns or path in found:
            continue
        column = columns[fold(head)]
        rest, value = _take(record[column], path[len(head) + 1 :].split("."))
        if value is not _TAKEN:
            record = record | {column: rest}
            found[path] = encoded(value) if isinstance(value, int | float) else value
            emptied.add(column)
    if not found:
        return record
    left = {column: _swept(value) if column in emptied else value for column, value in record.items()}
    return {column: value for column, value in left.items() if value is not _TAKEN} | found


def _take(value: Any, steps: Sequence[str]) -> tuple[Any, Any]:
    """What is left, and what was there. A mark keeps its place, so that other paths still count rightly."""
    if not steps:
        return _TAKEN, value
    value = decoded(value)
    if isinstance(value, list):
        index = read_whole_number(steps[0])
        if index is not None and -len(value) <= index < len(value):
            items = list(value)
            items[index], found = _take(items[index], steps[1:])
            return items, found
    elif isinstance(value, dict):
        keys = {fold(key): key for key in value}
        for length in range(len(steps), 0, -1):
            if (key := keys.get(fold(".".join(steps[:length])))) is not None:
                rest, found = _take(value[key], steps[length:])
                return value | {key: rest}, found
    return value, _TAKEN


def _swept(value: Any) -> Any:
    """Without the marks, and without whatever held nothing else."""
    if isinstance(value, dict) and value:
        swept = {key: _swept(item) for key, item in value.items()}
        return {key: item for key, item in swept.items() if item is not _TAKEN} or _TAKEN
    if isinstance(value, list) and value:
        return [item for item in map(_swept, value) if item is not _TAKEN] or _TAKEN
    return value
