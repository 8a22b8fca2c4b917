"""CSV, TSV, JSON and JSON Lines as rows of named values, each kept as the text that it was."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from django.utils.translation import gettext as _

from labeling.errors import BadFile, Refused
from labeling.files.columns import Columns
from labeling.files.csv_records import csv_records
from labeling.files.json_records import json_records
from labeling.files.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS, MAX_ID_CHARACTERS, MAX_JSON_DEPTH
from labeling.files.text import TextFile
from labeling.words import fold, is_storable, quoted

MAX_PROBLEMS = 20
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")

Record = dict[str, Any]


@dataclass
class Row:
    """Values are text, or a list or mapping where JSON gave one. `others` has the columns not asked for."""

    line: int
    values: Record = field(default_factory=dict)
    others: Record = field(default_factory=dict)

    def text(self, name: str) -> str:
        value = self.values.get(name) or ""
        if not isinstance(value, str):
            raise Refused(_("%s must be text, not a list or an object.") % name)
        return value

    def identifier(self, name: str, *, required: bool = True) -> str:
        value = self.text(name).strip()
        if required and not value:
            raise Refused(_("%s is empty.") % name)
        if len(value) > MAX_ID_CHARACTERS:
            raise Refused(
                _("%(name)s is longer than %(limit)d characters.")
                % {"name": name, "limit": MAX_ID_CHARACTERS}
            )
        return value


class Table:
    """Iterating gives the sound rows. Problems are collected, so that one pass reports several."""

    def __init__(
        self,
        file: TextFile,
        *,
        required: Sequence[str],
        optional: Collection[str] = (),
        mapping: Mapping[str, str] | None = None,
    ) -> None:
        self.file = file
        try:
            self.columns = Columns(required, optional, mapping or {})
        except Refused as refusal:
            raise file.error(None, str(refusal)) from None
        self.problems: list[str] = []
        self.notes = list(self.columns.notes)
        # By folded name. JSON rows may each spell a key their own way, and the first spelling is kept.
        self._found: dict[str, str] = {}

    @property
    def other_columns(self) -> list[str]:
        return [column for column in self._found.values() if not self.columns.fields_in(column)]

    def has(self, name: str) -> bool:
        """Whether any row read so far had this field."""
        return any(name in self.columns.fields_in(column) for column in self._found.values())

    def __iter__(self) -> Iterator[Row]:
        try:
            for line, record in self._records():
                try:
                    if isinstance(record, Refused):
                        raise record
                    row = self._row(line, record)
                except Refused as refusal:
                    self.complain(line, str(refusal))
                else:
                    yield row
                if len(self._found) > MAX_COLUMNS:
                    raise self.file.error(line, _("There are more than %d columns.") % MAX_COLUMNS)
        except UnicodeError as error:
            raise self.file.error(None, _("this is not readable text; save it as UTF-8")) from error
        if self.problems:
            return
        if not self._found:
            raise self.file.error(None, _("the file has no rows"))
        try:
            self.columns.require(self.columns.mapped, self._found.values())
        except Refused as refusal:
            self.complain(None, str(refusal))

    def complain(self, line: int | None, cause: str) -> None:
        self.problems.append(self.file.problem(line, cause))
        if len(self.problems) >= MAX_PROBLEMS:
            raise BadFile([*self.problems, _("Reading stopped after %d problems.") % MAX_PROBLEMS])

    def _records(self) -> Iterator[tuple[int, Record | Refused]]:
        if self.file.start(4).startswith(WORKBOOK_SIGNATURES):
            raise self.file.error(None, _("this is a workbook or an archive; save the sheet as CSV UTF-8"))
        start = next(filter(None, map(str.strip, self.file.open())), "")
        if not start:
            raise self.file.error(None, _("the file is empty"))
        self.file.refuse_code_fence(start)
        suffix = PurePath(self.file.name).suffix.lower()
        if suffix in (".json", ".jsonl", ".ndjson") or (suffix not in (".csv", ".tsv") and start[0] in "{["):
            return json_records(self.file)
        return csv_records(self.file, self.columns, self.notes)

    def _row(self, line: int, record: Record) -> Row:
        row = Row(line)
        given: set[str] = set()
        for column, value in record.items():
            _check_value(column, column)
            _check_value(column, value)
            if fold(column) in given:
                raise Refused(_("%s is given twice.") % quoted(column))
            given.add(fold(column))
            spelling = self._found.setdefault(fold(column), column.strip())
            if names := self.columns.fields_in(column):
                row.values.update(dict.fromkeys(names, value))
            else:
                row.others[spelling] = value
        if not row.values.keys() >= set(self.columns.required):
            self.columns.require(self.columns.required, record)
        return row


def _check_value(column: str, value: object, depth: int = 0) -> None:
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARACTERS:
            raise Refused(_("A cell is longer than %d characters.") % MAX_CELL_CHARACTERS)
        if not is_storable(value):
            raise Refused(_("%s has a NUL or a broken character, which cannot be stored.") % quoted(column))
    elif isinstance(value, list | dict):
        if depth >= MAX_JSON_DEPTH:
            raise Refused(_("Nested deeper than %d levels.") % MAX_JSON_DEPTH)
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_value(column, item, depth + 1)
