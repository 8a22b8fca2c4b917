"""CSV, TSV, JSON and JSON Lines as rows of named values, each kept as the text that it was."""

import csv
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePath
from typing import Any

from django.utils.translation import gettext as _

from labeling.errors import BadFile, Refused
from labeling.files.text import TextFile
from labeling.words import fold, is_storable, listed, quoted

MAX_CELL_CHARACTERS = 5_000_000
MAX_ID_CHARACTERS = 200
MAX_DEPTH = 32
MAX_PROBLEMS = 20
HEADER_SEARCH_LINES = 30
DELIMITERS = ",;\t|"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

csv.field_size_limit(MAX_CELL_CHARACTERS)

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
        self.problems: list[str] = []
        self.other_columns: dict[str, None] = {}
        self._required = required

        fields = {fold(name): name for name in (*required, *optional)}
        self._column_of = {name: name for name in fields.values()}
        for name, column in (mapping or {}).items():
            if fold(name) not in fields:
                cause = _("cannot map %(name)s; the fields are %(fields)s")
                raise file.error(None, cause % {"name": quoted(name), "fields": listed(fields.values())})
            self._column_of[fields[fold(name)]] = column
        self._mapped = [fields[fold(name)] for name in mapping or {}]
        # A mapped column comes last, so that it wins over a field of the same name.
        self._field_of = {fold(self._column_of[name]): name for name in (*fields.values(), *self._mapped)}

    def __iter__(self) -> Iterator[Row]:
        if self.file.data.startswith(WORKBOOK_SIGNATURES):
            raise self.file.error(None, _("this is a workbook or an archive; save the sheet as CSV UTF-8"))
        rows = 0
        try:
            for line, record in self._json_records() if self._is_json() else self._csv_records():
                try:
                    row = self._row(line, record)
                except Refused as refusal:
                    self.complain(line, str(refusal))
                else:
                    rows += 1
                    yield row
        except UnicodeError as error:
            raise self.file.error(None, _("this is not readable text; save it as UTF-8")) from error
        if not rows and not self.problems:
            raise self.file.error(None, _("the file has no rows"))

    def complain(self, line: int | None, cause: str) -> None:
        self.problems.append(self.file.problem(line, cause))
        if len(self.problems) >= MAX_PROBLEMS:
            raise BadFile([*self.problems, _("Reading stopped after %d problems.") % MAX_PROBLEMS])

    def _row(self, line: int, record: Record) -> Row:
        row = Row(line)
        for column, value in record.items():
            _check_value(column, column)
            _check_value(column, value)
            name = self._field_of.get(fold(column))
            if name is None:
                row.others[column.strip()] = value
                self.other_columns[column.strip()] = None
            elif name in row.values:
                raise Refused(_("%s is given twice.") % quoted(column))
            else:
                row.values[name] = value
        if missing := [name for name in self._required if name not in row.values]:
            raise Refused(self._missing_columns(missing, list(record)))
        return row

    def _missing_columns(self, missing: Sequence[str], found: Sequence[str]) -> str:
        return _(
            "No column is named %(missing)s; found %(found)s. Rename one, or map it as FIELD=COLUMN."
        ) % {
            "missing": listed(quoted(self._column_of[name]) for name in missing),
            "found": listed(quoted(column, 30) for column in found[:12]),
        }

    def _is_json(self) -> bool:
        suffix = PurePath(self.file.name).suffix.lower()
        if suffix in (".csv", ".tsv"):
            return False
        return suffix in (".json", ".jsonl", ".ndjson") or self._first_character() in ("{", "[")

    def _first_character(self) -> str:
        return self.file.open().read(1000).lstrip()[:1]

    def _find_header(self) -> tuple[str, int]:
        """The separator and line that show most of the wanted columns, so a title above is passed over."""
        lines = list(islice(self.file.open(), HEADER_SEARCH_LINES))
        best: tuple[tuple[int, int, int], str, int] | None = None
        for index in range(len(lines)):
            for delimiter in DELIMITERS:
                try:
                    cells = next(csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True))
                except csv.Error:
                    continue
                names = {self._field_of.get(fold(cell[:MAX_ID_CHARACTERS])) for cell in cells} - {None}
                filled = sum(bool(cell.strip()) for cell in cells)
                score = (len(names.intersection(self._required)), len(names), filled > 1)
                if filled and (best is None or score > best[0]):
                    best = (score, delimiter, index)
        if best is None:
            raise self.file.error(None, _("the file is empty"))
        return best[1:]

    def _csv_records(self) -> Iterator[tuple[int, Record]]:
        delimiter, skipped = self._find_header()
        first = next(islice(self.file.open(), skipped, None))
        # Spaces after separators are layout only if the header has them too. Otherwise they are data.
        spaced = first.count(delimiter + " ") == first.count(delimiter) > 0
        reader = csv.reader(
            islice(self.file.open(), skipped, None), delimiter=delimiter, strict=True, skipinitialspace=spaced
        )
        line = skipped + 1
        try:
            header = self._header(line, next(reader))
            line = skipped + reader.line_num + 1
            for cells in reader:
                filled = [index for index, cell in enumerate(cells) if cell.strip()]
                if filled and (len(cells) < len(header) or filled[-1] >= len(header)):
                    cause = _("The row has %(found)d columns, and the header has %(wanted)d.")
                    self.complain(line, cause % {"found": len(cells), "wanted": len(header)})
                elif filled:
                    yield line, dict(zip(header, cells, strict=False))
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                self.complain(line, _("A cell is longer than %d characters.") % MAX_CELL_CHARACTERS)
            else:
                self.complain(line, _('A quoted cell is not closed properly. Inside one, write " as "".'))

    def _header(self, line: int, cells: list[str]) -> list[str]:
        while not cells[-1].strip():
            cells.pop()
        header = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, start=1)]
        seen: set[str] = set()
        for column in header:
            if fold(column) in seen:
                raise self.file.error(line, _("Two columns are named %s.") % quoted(column))
            seen.add(fold(column))
        wanted = dict.fromkeys((*self._required, *self._mapped))
        if missing := [name for name in wanted if fold(self._column_of[name]) not in seen]:
            raise self.file.error(line, self._missing_columns(missing, header))
        return header

    def _json_records(self) -> Iterator[tuple[int, Record]]:
        decoder = json.JSONDecoder(
            object_pairs_hook=_object_without_repeats,
            parse_int=_number_if_exact(int),
            parse_float=_number_if_exact(float),
            parse_constant=str,
        )
        unseen = {fold(self._column_of[name]): name for name in self._mapped}
        for line, value in (
            self._json_array(decoder) if self._first_character() == "[" else self._json_lines(decoder)
        ):
            if not isinstance(value, dict):
                self.complain(line, _("Expected a JSON object."))
            elif value:
                unseen = {column: name for column, name in unseen.items() if column not in map(fold, value)}
                yield line, {key: _as_text(item) for key, item in value.items()}
        if unseen and not self.problems:
            self.complain(None, self._missing_columns(list(unseen.values()), list(self.other_columns)))

    def _json_lines(self, decoder: json.JSONDecoder) -> Iterator[tuple[int, object]]:
        for line, text in enumerate(self.file.open(), start=1):
            if text.strip():
                try:
                    value = decoder.decode(text)
                except (ValueError, RecursionError, Refused) as error:
                    self.complain(line, _json_cause(error))
                else:
                    yield line, value

    def _json_array(self, decoder: json.JSONDecoder) -> Iterator[tuple[int, object]]:
        """Item by item, so that each has a line to be reported with."""
        text = self.file.open().read()
        position, counted, line = text.index("[") + 1, 0, 1
        while True:
            while text[position : position + 1] in tuple(" \t\r\n,"):
                position += 1
            line, counted = line + text.count("\n", counted, position), position
            if text.startswith("]", position) and not text[position + 1 :].strip():
                return
            try:
                value, position = decoder.raw_decode(text, position)
            except (ValueError, RecursionError, Refused) as error:
                self.complain(getattr(error, "lineno", line), _json_cause(error))
                return
            yield line, value


def _json_cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return _("Not valid JSON at character %(at)d: %(cause)s.") % {"at": error.colno, "cause": error.msg}
    if isinstance(error, RecursionError):
        return _("Nested deeper than %d levels.") % MAX_DEPTH
    return str(error)


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record: Record = {}
    for key, value in pairs:
        if key in record:
            raise Refused(_("%s is given twice.") % quoted(key))
        record[key] = value
    return record


def _number_if_exact(kind: Callable[[str], object]) -> Callable[[str], object]:
    """3.10 and 1e5 would come back from a database spelled otherwise, so they stay text."""

    def parse(text: str) -> object:
        exact = len(text) < 20 and "e" not in text.lower() and repr(kind(text)) == text
        return kind(text) if exact else text

    return parse


def _as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


def _check_value(column: str, value: object, depth: int = 0) -> None:
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARACTERS:
            raise Refused(_("A cell is longer than %d characters.") % MAX_CELL_CHARACTERS)
        if not is_storable(value):
            raise Refused(_("%s has a NUL or a broken character, which cannot be stored.") % quoted(column))
    elif isinstance(value, list | dict):
        if depth >= MAX_DEPTH:
            raise Refused(_("Nested deeper than %d levels.") % MAX_DEPTH)
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_value(column, item, depth + 1)
