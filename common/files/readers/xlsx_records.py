"""A workbook's sheet as records. Each cell is the text that it shows, but never rounded."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import datetime, time
from decimal import Decimal
from itertools import islice, zip_longest
from typing import Any
from zipfile import ZipFile

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from openpyxl import Workbook
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from common.errors import BadFile, Refused
from common.files.columns import Columns
from common.files.limits import (
    HEADER_SEARCH_LINES,
    MAX_COLUMNS,
    MAX_HEADER_LINE,
    MAX_SHEETS,
    MAX_UNPACKED_RATIO,
    MAX_WORKBOOK_ROWS,
    UNPACKED_BYTES_ALWAYS_TAKEN,
    too_many_columns,
)
from common.files.readers.headers import (
    NO_HEADER,
    Score,
    grid_records,
    header_score,
    is_late_header,
    is_surely_header,
    may_be_title,
    passed_over,
)
from common.files.readers.xlsx_outline import Outline
from common.files.source_file import MAX_TABLE_BYTES, TextFile
from common.language.formats import numeral
from common.text import listed, quoted

# They are about styles, validation and the like, none of which is read.
warnings.filterwarnings("ignore", module=r"openpyxl\.")

_PLAIN_FORMAT = re.compile(r"(0+)(?:\.(0+))?(%?)")
# A spreadsheet keeps 15 digits of a number.
_ROUNDED_FROM = 1e15


def xlsx_records(
    file: TextFile, columns: Columns, notes: list[str]
) -> Iterator[tuple[int, dict[str, str] | Refused]]:
    """Of the sheet that has the wanted columns, each row with its number, or what is wrong with it."""
    try:
        with ExitStack() as opened:
            book = _Book(file, opened)
            name, skipped = book.find_header(columns, notes)
            yield from grid_records(book.rows(name, skipped + 1, notes), columns, may_be_short=True)
            notes.extend(book.notes())
    except BadFile:
        raise
    except Exception as error:
        # The library has no error of its own for a damaged file, and raises whatever it runs into.
        raise file.error(None, _("this is not a readable XLSX workbook; save it as XLSX or CSV")) from error


class _ExactReader(ExcelReader):
    def read_strings(self) -> None:
        """The library's own drops every `x005F_`, and so reads escaped text as an escape."""
        if part := self.package.find(SHARED_STRINGS):  # type: ignore[no-untyped-call]
            with self.archive.open(part.PartName[1:]) as source:
                for _event, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)  # type: ignore[union-attr]
                        node.clear()


class _Book:
    def __init__(self, file: TextFile, opened: ExitStack) -> None:
        self.file, self._opened = file, opened
        self._counts: Counter[str] = Counter()
        with file.binary() as stream, ZipFile(stream) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
            is_strict = _is_strict(archive)
        if is_strict:
            cause = _(
                "this is a Strict Open XML workbook, which cannot be read; "
                "choose Save As, and there Excel Workbook (.xlsx) or CSV UTF-8"
            )
            raise file.error(None, cause)
        if unpacked > min(MAX_TABLE_BYTES, max(UNPACKED_BYTES_ALWAYS_TAKEN, MAX_UNPACKED_RATIO * file.size)):
            cause = _(
                "the workbook unpacks to %(size)s MB, which is over the limit for its size; save it as CSV"
            )
            raise file.error(None, cause % {"size": numeral(unpacked // 1024**2)})
        self._typed = self._load(results=False)
        self._results: Workbook | None = None
        if len(self._typed.worksheets) > MAX_SHEETS:
            raise file.error(
                None,
                ngettext(
                    "the workbook has more than %(count)s sheet",
                    "the workbook has more than %(count)s sheets",
                    MAX_SHEETS,
                )
                % {"count": numeral(MAX_SHEETS)},
            )

    def find_header(self, columns: Columns, notes: list[str]) -> tuple[str, int]:
        """Its sheet, and how many rows stand above it."""
        found: dict[str, tuple[Score, int, bool]] = {}
        for sheet in self._typed.worksheets:
            top = [cells for _number, cells in islice(self._cells(sheet.title), HEADER_SEARCH_LINES)]
            for index, cells in enumerate(top if sheet.sheet_state == "visible" else []):
                score = header_score(cells, top[:index], next(filter(any, top[index + 1 :]), []), columns)
                if score > found.get(sheet.title, (NO_HEADER,))[0]:
                    found[sheet.title] = score, index, any(map(any, top[:index]))
                if is_surely_header(score, columns):
                    break
            best, index, _has_title = found.get(sheet.title, (NO_HEADER, 0, False))
            if top and sheet.sheet_state == "visible" and may_be_title(best, columns):
                for number, cells in islice(self._cells(sheet.title), HEADER_SEARCH_LINES, MAX_HEADER_LINE):
                    if is_late_header(cells, top[index], columns):
                        found[sheet.title] = header_score(cells, [], [], columns), number - 1, True
                        break
        hidden = [quoted(sheet.title) for sheet in self._typed.worksheets if sheet.sheet_state != "visible"]
        if hidden and not found:
            cause = _("the visible sheets are empty; unhide the one that you mean of %(sheets)s")
            raise self.file.error(None, cause % {"sheets": listed(hidden)})
        if not found:
            raise self.file.error(None, _("the file is empty"))
        name = max(found, key=lambda title: found[title][0])
        best, skipped, has_title = found[name]
        alike = [title for title in found if found[title][0] == best]
        if len(alike) > 1 and best[1] and best[0] == len(columns.required):
            cause = _(
                "the sheets %(sheets)s have the same columns; save the one that you mean as a file of its own"
            )
            raise self.file.error(None, cause % {"sheets": listed(map(quoted, alike))})
        if others := [quoted(title) for title in found if title != name]:
            note = _("The sheet %(name)s was read. Passed over: %(others)s.")
            notes.append(note % {"name": quoted(name), "others": listed(others)})
        if hidden:
            notes.append(_("Hidden sheets, passed over: %(sheets)s.") % {"sheets": listed(hidden)})
        if has_title:
            notes.append(passed_over(skipped + 1))
        self._counts.clear()
        return name, skipped

    def rows(self, name: str, header: int, notes: list[str]) -> Iterator[tuple[int, list[str]]]:
        """A cell that is merged down several rows, as a question over its answers, is in each of them.

        In a header that is several rows high, a column has its lowest name.
        """
        with self._typed[name]._get_source() as source:  # type: ignore[attr-defined]
            outline = Outline.read(source)
        merges = outline.merges
        last_of_header = max([header, *(last for _index, last in merges.get(header, ()))])
        spanning: dict[int, tuple[int, str]] = {}
        names: list[str] = []
        characters = 0
        for number, cells in self._cells(name):
            if any(cells):
                spanning = {index: span for index, span in spanning.items() if span[0] >= number}
                for index, (_last, text) in spanning.items():
                    cells += [""] * (index + 1 - len(cells))
                    cells[index] = text
            for index, last in merges.get(number, ()):
                if index < len(cells):
                    spanning[index] = last, cells[index]
            # One stored string can fill any number of cells.
            if (characters := characters + sum(map(len, cells))) > MAX_TABLE_BYTES:
                cause = _("the sheet holds more than %(size)s MB of text")
                raise self.file.error(None, cause % {"size": numeral(MAX_TABLE_BYTES // 1024**2)})
            if number == header:
                names = cells
            elif header < number <= last_of_header:
                names = [lower or upper for upper, lower in zip_longest(names, cells, fillvalue="")]
            if number == last_of_header:
                notes.extend(outline.notes(names, number))
                yield number, names
            elif number > last_of_header:
                yield number, cells

    def notes(self) -> Iterator[str]:
        notes = {
            "formula": _("Formulas, read as the results that were saved with them: %(count)s."),
            "unworked": _("Formulas with no saved result, read as they were typed: %(count)s."),
            "rounded": _(
                "Numbers that the spreadsheet has rounded to 15 digits: %(count)s. If they are "
                "ids, format the column as text and enter them again."
            ),
        }
        return (
            note % {"count": numeral(self._counts[kind])}
            for kind, note in notes.items()
            if self._counts[kind]
        )

    def _load(self, *, results: bool) -> Workbook:
        stream = self._opened.enter_context(self.file.binary())
        reader = _ExactReader(stream, read_only=True, data_only=results, keep_links=False)
        reader.read()
        return self._opened.enter_context(closing(reader.wb))

    def _cells(self, name: str) -> Iterator[tuple[int, list[str]]]:
        results: Iterator[tuple[int, Any]] | None = None
        for number, row in _stored_rows(self._typed[name]):
            if number > MAX_WORKBOOK_ROWS:
                raise self.file.error(
                    None,
                    ngettext(
                        "the sheet has more than %(count)s row",
                        "the sheet has more than %(count)s rows",
                        MAX_WORKBOOK_ROWS,
                    )
                    % {"count": numeral(MAX_WORKBOOK_ROWS)},
                )
            if any(cell.value is not None for cell in row[MAX_COLUMNS:]):
                raise self.file.error(number, too_many_columns())
            row = row[:MAX_COLUMNS]
            if any(cell.data_type == "f" for cell in row):
                self._results = self._results or self._load(results=True)
                results = results or _stored_rows(self._results[name])
                worked = next(cells for at, cells in results if at == number)
                row = [self._result(*both) for both in zip(row, worked, strict=False)]
            yield number, [self._text(cell) for cell in row]

    def _result(self, typed: Any, worked: Any) -> Any:
        if typed.data_type != "f":
            return typed
        # A program that writes an answer such as "=1+1" makes a formula of it, which nothing has worked out.
        is_unworked = worked.value is None and worked.data_type == "n" and isinstance(typed.value, str)
        self._counts["unworked" if is_unworked else "formula"] += 1
        return typed if is_unworked else worked

    def _text(self, cell: Any) -> str:
        value = cell.value
        if value is None or cell.data_type == "e":
            return ""
        if isinstance(value, str):
            return _unescaped(value)
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, int | float):
            self._counts["rounded"] += isinstance(value, float) and abs(value) >= _ROUNDED_FROM
            return _number(value, cell.number_format)
        return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _is_strict(archive: ZipFile) -> bool:
    """The library finds no sheet in such a workbook, as all its XML has other namespaces."""
    if "_rels/.rels" not in archive.namelist():
        return False
    with archive.open("_rels/.rels") as relations:
        return b"purl.oclc.org/ooxml" in relations.read(64 * 1024)


def _stored_rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    # Some programs write a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    return enumerate(sheet.iter_rows(), start=1)


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    # An emoji may be spelled as two escapes.
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _number(value: float, number_format: str) -> str:
    """7 formatted as 000 is 007, and 3.1 as 0.00 is 3.10."""
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if not (plain := _PLAIN_FORMAT.fullmatch(number_format)):
        return f"{number:f}"
    digits, decimals, percent = plain.groups("")
    whole, _point, fraction = f"{number.scaleb(2) if percent else number:f}".partition(".")
    fraction = fraction.ljust(len(decimals), "0")
    return whole.zfill(len(digits)) + (f".{fraction}" if fraction else "") + percent
