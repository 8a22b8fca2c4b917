"""CSV, TSV, XLSX, JSON and JSON Lines as rows of named values, each kept as the text that it was."""

from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import BadFile, Refused
from common.files.columns import Aliases, Columns
from common.files.limits import (
    MAX_CELL_CHARACTERS,
    MAX_COLUMNS,
    MAX_ID_CHARACTERS,
    MAX_JSON_DEPTH,
    cell_too_long,
    nested_too_deep,
    too_many_columns,
)
from common.files.paths import with_paths
from common.files.readers.csv_records import csv_records
from common.files.readers.inspect_records import inspect_records
from common.files.readers.json_records import json_records
from common.files.sheets.entries import Entry
from common.files.source_file import TextFile
from common.language.formats import numeral
from common.text import fold, is_storable, quoted

MAX_PROBLEMS = 20
# XLS or a workbook with a password, and gzip.
OTHER_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"\x1f\x8b")

Record = dict[str, Any]
# For each column of a row: its name, and the fields that it gives.
_Plan = list[tuple[str, Sequence[str]]]


@dataclass(slots=True)
class Row:
    """Values are text, or a list or mapping where JSON gave one. `others` has the columns not asked for."""

    line: int
    values: Record = field(default_factory=dict)
    others: Record = field(default_factory=dict)
    # In a file that also holds what people and judges said of the case.
    entry: Entry | None = None
    # Of one of those sayings: its case's row, which may be given an id only as it is imported.
    about: "Row | None" = None
    is_refused: bool = False
    characters: int = 0

    def text(self, name: str) -> str:
        value = self.values.get(name) or ""
        if not isinstance(value, str):
            raise Refused(_("%(name)s must be text, not a list or an object.") % {"name": name})
        return value

    def identifier(self, name: str, *, required: bool = True) -> str:
        value = self.text(name).strip()
        if required and not value:
            raise Refused(_("%(name)s is empty.") % {"name": name})
        if len(value) > MAX_ID_CHARACTERS:
            cause = ngettext(
                "%(name)s is longer than %(count)d character.",
                "%(name)s is longer than %(count)d characters.",
                MAX_ID_CHARACTERS,
            )
            raise Refused(cause % {"name": name, "count": MAX_ID_CHARACTERS})
        return value


class Problems(list[str]):
    """In the file's order, though a batch's rows are read before any of them is checked."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._lines: list[float] = []

    def add(self, line: int | None, cause: str) -> None:
        index = bisect(self._lines, line or inf)
        self._lines.insert(index, line or inf)
        self.insert(index, self._file.problem(line, cause))
        if len(self) >= MAX_PROBLEMS:
            raise BadFile(
                [
                    *self,
                    ngettext(
                        "Reading stopped after %(count)s problem.",
                        "Reading stopped after %(count)s problems.",
                        MAX_PROBLEMS,
                    )
                    % {"count": numeral(MAX_PROBLEMS)},
                ]
            )


class Table:
    """Iterating gives the sound rows. Problems are collected, so that one pass reports several."""

    def __init__(
        self,
        file: TextFile,
        *,
        required: Sequence[str],
        optional: Collection[str] = (),
        mapping: Mapping[str, str] | None = None,
        aliases: Aliases | None = None,
    ) -> None:
        self.file = file
        try:
            self.columns = Columns(required, optional, mapping or {}, aliases)
        except Refused as refusal:
            raise file.error(None, str(refusal)) from None
        self.problems = Problems(file)
        self.notes = self.columns.notes
        # By folded name. JSON rows may each spell a key their own way, and the first spelling is kept.
        self._found: dict[str, str] = {}
        self._others: dict[str, None] = {}
        self._fields: set[str] = set()
        self._last_plan: tuple[tuple[str, ...], _Plan] = (), []

    @property
    def other_columns(self) -> list[str]:
        return list(self._others)

    def spelling(self, column: str) -> str:
        return self._found.get(fold(column), column)

    def has(self, name: str) -> bool:
        """Whether any row read so far had this field."""
        return name in self._fields

    def __iter__(self) -> Iterator[Row]:
        return self.rows_of(read_records(self.file, self.columns, self.notes))

    def rows_of(self, records: Iterable[tuple[int, Record | Entry | Refused]]) -> Iterator[Row]:
        for line, record in records:
            try:
                if isinstance(record, Refused):
                    raise record
                row = self.row(line, record.case if isinstance(record, Entry) else record)
            except Refused as refusal:
                self.complain(line, str(refusal))
            else:
                row.entry = record if isinstance(record, Entry) else None
                yield row
            if len(self._found) > MAX_COLUMNS:
                raise self.file.error(line, too_many_columns())
        if self.problems:
            return
        if not self._found:
            raise self.file.error(None, _("the file has no rows"))
        try:
            self.columns.require(self.columns.mapped, self._found.values())
        except Refused as refusal:
            self.complain(None, str(refusal))

    def complain(self, line: int | None, cause: str) -> None:
        self.problems.add(line, cause)

    def row(self, line: int, record: Record) -> Row:
        if self.columns.paths:
            record = with_paths(record, self.columns.paths)
        values, others, characters = {}, {}, 0
        for (spelling, names), value in zip(self._plan(tuple(record)), record.values(), strict=True):
            if value:
                characters += check_value(spelling, value)
            for name in names:
                values[name] = value
            if not names:
                others[spelling] = value
        return Row(line, values, others, characters=characters)

    def _plan(self, found: tuple[str, ...]) -> _Plan:
        """Most rows have the same columns as the one before."""
        if found and found == self._last_plan[0]:
            return self._last_plan[1]
        spellings: dict[str, str] = {}
        for column in found:
            check_value(column, column)
            if fold(column) in spellings:
                raise Refused(_("%(name)s is given twice.") % {"name": quoted(column)})
            spellings[fold(column)] = self._found.setdefault(fold(column), column.strip())
        self.columns.require(self.columns.required, found)
        plan = list(zip(spellings.values(), self.columns.assign(found).values(), strict=True))
        self._others |= {spelling: None for spelling, names in plan if not names}
        self._fields.update(name for _spelling, names in plan for name in names)
        self._last_plan = found, plan
        return plan


def read_records(
    file: TextFile, columns: Columns, notes: list[str]
) -> Iterator[tuple[int, Record | Refused]]:
    """Each row under the file's own column names, or what is wrong with it. `columns` finds the header."""
    if file.zipped and file.is_inspect_log:
        yield from inspect_records(file.zipped)
        return
    if file.is_workbook:
        # The library takes a quarter of a second to import.
        from common.files.readers.xlsx_records import xlsx_records

        yield from xlsx_records(file, columns, notes)
        return
    if file.start(4).startswith(OTHER_SIGNATURES):
        cause = _("this is an archive, or an old or protected workbook; save the sheet as XLSX or CSV")
        raise file.error(None, cause)
    try:
        if not (start := file.first_line[:3]):
            raise file.error(None, _("the file is empty"))
        file.refuse_code_fence(start)
        if file.is_json:
            records = json_records(file)
            for line, first in islice(records, 1):
                yield line, _whole_table_in(first, columns) or first
            yield from records
        else:
            yield from csv_records(file, columns, notes)
    except UnicodeError as error:
        raise file.error(None, _("this is not readable text; save it as UTF-8")) from error


def _whole_table_in(record: Record | Refused, columns: Columns) -> Refused | None:
    """Some programs write a table as one object, whose keys would be taken for a row's columns."""
    if isinstance(record, Refused) or not columns.required:
        return None
    if all(isinstance(cells, dict) and cells and all(map(str.isdecimal, cells)) for cells in record.values()):
        return Refused(_('This JSON holds columns, not rows. In pandas, save it with orient="records".'))
    if not any(name in columns.required for key in record for name in columns.fields_in(key)):
        for key, rows in record.items():
            names = rows[0] if isinstance(rows, list) and rows and isinstance(rows[0], dict) else ()
            if any(name in columns.required for inner in names for name in columns.fields_in(inner)):
                return Refused(_("The rows are inside %(key)s. Save that list alone.") % {"key": quoted(key)})
    return None


def check_value(column: str, value: object, depth: int = 0) -> int:
    """Refuses what cannot be stored, or gives its length in characters."""
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARACTERS:
            raise Refused(cell_too_long())
        if not is_storable(value):
            raise Refused(
                _("%(name)s has a NUL or a broken character, which cannot be stored.")
                % {"name": quoted(column)}
            )
        return len(value)
    if not isinstance(value, list | dict):
        return 0
    if depth >= MAX_JSON_DEPTH:
        raise Refused(nested_too_deep())
    items = (*value, *value.values()) if isinstance(value, dict) else value
    return sum(check_value(column, item, depth + 1) for item in items)
