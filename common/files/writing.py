"""Rows as CSV, XLSX or JSON Lines, a piece at a time. Only JSON Lines is exact."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic_core import to_json

from common.batches import batches
from common.files.formulas import guarded, marked_header, starts_like_formula
from common.text import fold

# Excel's own limits. It counts a character beyond the first 65,536, such as an emoji, as two.
XLSX_CELL_UNITS = 32_767
XLSX_SHEET_ROWS = 1_048_576
ROWS_AT_A_TIME = 100
PIECE_BYTES = 256 * 1024

# What XML cannot hold, and an underscore that would be read as the start of such a character's escape.
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# JSON allows these in a string, but some programs would end the line there.
_LINE_BREAKS = {character.encode(): b"\\u%04x" % ord(character) for character in "\x85\u2028\u2029"}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class TableFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    XLSX = "xlsx"

    @property
    def content_type(self) -> str:
        return {
            self.JSONL: "application/jsonl; charset=utf-8",
            self.CSV: "text/csv; charset=utf-8",
            self.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        }[self]


class TableWriter:
    """Iterating gives the file's bytes. A row may lack any column, and spell one in another letter case."""

    def __init__(
        self, name: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], kind: TableFormat
    ) -> None:
        self.name, self.columns, self.kind = name, columns, kind
        self.rows_written = 0
        self._rows = rows
        self._changes = Counter[str]()

    def __iter__(self) -> Iterator[bytes]:
        return {TableFormat.JSONL: self._jsonl, TableFormat.CSV: self._csv, TableFormat.XLSX: self._xlsx}[
            self.kind
        ]()

    @property
    def notes(self) -> list[str]:
        """Complete once the file has been written."""
        wording = {
            "escaped": (
                "Cells with text that a spreadsheet could run as a formula, now with a ' before it: {count}."
            ),
            "nested": (
                "Lists and objects, written as JSON text, which an import reads as text unless "
                "they are chat messages: {count}."
            ),
            "cut": "Cells too long for XLSX, each cut and marked at its end: {count}.",
        }
        exact = "JSON Lines has them exactly."
        notes = [
            f"{text.format(count=self._changes[key])} {exact}"
            for key, text in wording.items()
            if self._changes[key]
        ]
        if self._changes["sheets"] > 1:
            notes.append(f"One sheet cannot hold the rows, so they fill {self._changes['sheets']}.")
        return notes

    def _jsonl(self) -> Iterator[bytes]:
        for rows in batches(self._rows, ROWS_AT_A_TIME):
            self.rows_written += len(rows)
            lines = b"".join([to_json(row) + b"\n" for row in rows])
            for character, escape in () if lines.isascii() else _LINE_BREAKS.items():
                lines = lines.replace(character, escape)
            yield lines

    def _csv(self) -> Iterator[bytes]:
        # Without the mark, Excel reads the file in the system's code page.
        yield ("\ufeff" + marked_header(self._csv_lines([self.columns]))).encode()
        for rows in batches(self._cells(), ROWS_AT_A_TIME):
            yield self._csv_lines(rows).encode()

    def _csv_lines(self, rows: Iterable[Sequence[object]]) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(
            [self._inert(cell, runs_on=place == 0 and len(cells) > 1) for place, cell in enumerate(cells)]
            for cells in rows
        )
        return text.getvalue()

    def _inert(self, cell: object, *, runs_on: bool) -> object:
        if not isinstance(cell, str):
            return cell
        text = guarded(cell, runs_on=runs_on)
        self._changes["escaped"] += text != cell
        return text

    def _xlsx(self) -> Iterator[bytes]:
        """A workbook is a zip file, so it is finished on disk before its first byte is sent."""
        from xlsxwriter import Workbook

        with TemporaryDirectory(prefix="jurat-") as folder:
            path = Path(folder, "table.xlsx")
            with Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
                self._fill(book)
            with path.open("rb") as stream:
                yield from iter(lambda: stream.read(PIECE_BYTES), b"")

    def _fill(self, book: Any) -> None:
        from xlsxwriter.worksheet import Worksheet

        class ExactSheet(Worksheet):  # type: ignore[misc]
            # The library's own misses an escape that shares its underscore with the one before.
            _escape_control_characters = staticmethod(_xlsx_escaped)

        bold, as_text = book.add_format({"bold": True}), book.add_format({"quote_prefix": True})

        def write(sheet: Any, line: int, cells: Sequence[object], style: object = None) -> None:
            for place, cell in enumerate(cells):
                if isinstance(cell, int | float):
                    sheet.write_number(line, place, cell)
                elif isinstance(cell, str) and cell:
                    text = self._fitted(cell)
                    # Text is never run. The prefix keeps it text when someone edits the cell.
                    sheet.write_string(
                        line, place, text, style or (as_text if starts_like_formula(text) else None)
                    )

        def new_sheet() -> Any:
            self._changes["sheets"] += 1
            number = self._changes["sheets"]
            sheet = book.add_worksheet(self.name if number == 1 else f"{self.name} {number}", ExactSheet)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(self.columns) - 1, 18)
            write(sheet, 0, self.columns, bold)
            return sheet

        sheet, line = new_sheet(), 1
        for cells in self._cells():
            if line == XLSX_SHEET_ROWS:
                sheet, line = new_sheet(), 1
            write(sheet, line, cells)
            line += 1
        # A browser's download has nowhere else to say it.
        if self._changes["cut"]:
            sheet = book.add_worksheet("notes")
            for line, note in enumerate(self.notes):
                write(sheet, line, [note])

    def _fitted(self, text: str) -> str:
        if len(text) <= XLSX_CELL_UNITS // 2 or len(units := text.encode("utf-16-le")) <= 2 * XLSX_CELL_UNITS:
            return text
        self._changes["cut"] += 1
        mark = f"… [cut: XLSX cannot hold all {len(text)} characters]"
        return units[: 2 * (XLSX_CELL_UNITS - len(mark))].decode("utf-16-le", errors="ignore") + mark

    def _cells(self) -> Iterator[list[object]]:
        places = {fold(column): place for place, column in enumerate(self.columns)}
        for row in self._rows:
            cells: list[object] = [""] * len(self.columns)
            for column, value in row.items():
                if isinstance(value, list | dict):
                    self._changes["nested"] += bool(value)
                    value = _as_json(value) if value else ""
                elif isinstance(value, bool):
                    value = _as_json(value)
                cells[places[fold(column)]] = "" if value is None else value
            self.rows_written += 1
            yield cells


def _xlsx_escaped(text: str) -> str:
    return _XLSX_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
