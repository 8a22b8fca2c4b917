"""CSV and TSV as records, whatever the separator and whatever stands above the header."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.columns import Columns
from common.files.formulas import is_guarded, unguarded
from common.files.limits import HEADER_SEARCH_LINES, MAX_CELL_CHARACTERS, MAX_HEADER_LINE, cell_too_long
from common.files.readers.headers import (
    NO_HEADER,
    grid_records,
    header_score,
    is_late_header,
    is_surely_header,
    may_be_title,
    passed_over,
)
from common.files.source_file import TextFile

DELIMITERS = ",;\t|"
EXPORT_MARK_BYTES = 64 * 1024
# Any other mark, as in 5" wide, is only text.
_OPENING_QUOTE = re.compile(f'(^|[{DELIMITERS}]) *"')

csv.field_size_limit(MAX_CELL_CHARACTERS)


def csv_records(
    file: TextFile, columns: Columns, notes: list[str]
) -> Iterator[tuple[int, dict[str, str] | Refused]]:
    """Each row with the line that it starts on, or what is wrong with it."""
    delimiter, skipped = _find_header(file, columns)
    *above, header = islice(file.lines(), skipped + 1)
    if any(text.strip() for text in above):
        notes.append(passed_over(skipped + 1))
    # Spaces after separators are layout only if the header has them too. Otherwise they are data.
    spaced = header.count(delimiter + " ") == header.count(delimiter) > 0
    reader = csv.reader(
        islice(file.lines(), skipped, None),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=spaced,
        quoting=csv.QUOTE_NONE
        if delimiter == "\t" and _quotes_are_text(file, skipped)
        else csv.QUOTE_MINIMAL,
    )
    line = skipped + 1
    is_export = is_guarded(file.start(EXPORT_MARK_BYTES))

    def rows() -> Iterator[tuple[int, list[str]]]:
        nonlocal line
        for cells in reader:
            yield line, list(map(unguarded, cells)) if is_export else cells
            line = skipped + reader.line_num + 1

    try:
        yield from grid_records(rows(), columns)
    except csv.Error as error:
        if "field limit" in str(error):
            yield line, Refused(cell_too_long())
        else:
            yield line, Refused(_('A quoted cell is not closed properly. Inside one, write " as "".'))


def _quotes_are_text(file: TextFile, skipped: int) -> bool:
    """Spreadsheets quote a TSV's cells, and many programs only join them with tabs.

    It is the second kind if every line is a whole row, and a cell has quotes that no spreadsheet would write.
    """
    rows = (line.rstrip("\r\n").split("\t") for line in islice(file.lines(), skipped, None) if line.strip())
    header = next(rows, [])
    width, found = len("\t".join(header).rstrip().split("\t")), False
    for cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            return False
        found = found or any('"' in cell and not _is_quoted(cell) for cell in cells)
    return found and width > 1 and '"' not in "".join(header)


def _is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")


def _find_header(file: TextFile, columns: Columns) -> tuple[str, int]:
    """Its separator, and how many lines stand above it."""
    lines = list(islice(file.lines(), HEADER_SEARCH_LINES))
    best, found = NO_HEADER, (DELIMITERS[0], 0)
    above: dict[str, list[list[str]]] = {delimiter: [] for delimiter in DELIMITERS}
    for index in range(len(lines)):
        for delimiter in DELIMITERS:
            reader = csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True)
            cells: list[str] = []
            below: list[str] = []
            with suppress(csv.Error):
                cells = next(reader)
                below = next(filter(any, reader), [])
            if (score := header_score(cells, above[delimiter], below, columns)) > best:
                best, found = score, (delimiter, index)
            above[delimiter].append(cells)
        if is_surely_header(best, columns):
            break
    if may_be_title(best, columns):
        return _late_header(file, above[found[0]][found[1]], columns) or found
    return found


def _late_header(file: TextFile, title: list[str], columns: Columns) -> tuple[str, int] | None:
    is_quoted = False
    for index, line in enumerate(islice(file.lines(), MAX_HEADER_LINE)):
        # An answer may quote a table of its own.
        for delimiter in DELIMITERS if index >= HEADER_SEARCH_LINES and not is_quoted else ():
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if is_late_header(cells, title, columns):
                    return delimiter, index
        if line.count('"') % 2 and (is_quoted or _OPENING_QUOTE.search(line)):
            is_quoted = not is_quoted
    return None
