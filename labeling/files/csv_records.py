"""CSV and TSV as records, whatever the separator and whatever stands above the header."""

import csv
from collections.abc import Iterator
from itertools import islice

from django.utils.translation import gettext as _

from labeling.errors import Refused
from labeling.files.columns import Columns
from labeling.files.limits import MAX_CELL_CHARACTERS
from labeling.files.text import TextFile
from labeling.words import fold, quoted

HEADER_SEARCH_LINES = 30
DELIMITERS = ",;\t|"

csv.field_size_limit(MAX_CELL_CHARACTERS)


def csv_records(
    file: TextFile, columns: Columns, notes: list[str]
) -> Iterator[tuple[int, dict[str, str] | Refused]]:
    """Each row with the line that it starts on, or what is wrong with it."""
    top = list(islice(file.open(), HEADER_SEARCH_LINES))
    delimiter, skipped = _find_header(top, columns)
    if any(text.strip() for text in top[:skipped]):
        notes.append(_("The header is on line %d. The lines above it were passed over.") % (skipped + 1))
    # Spaces after separators are layout only if the header has them too. Otherwise they are data.
    spaced = top[skipped].count(delimiter + " ") == top[skipped].count(delimiter) > 0
    reader = csv.reader(
        islice(file.open(), skipped, None), delimiter=delimiter, strict=True, skipinitialspace=spaced
    )
    line = skipped + 1
    try:
        header = _header(next(reader), columns)
        line = skipped + reader.line_num + 1
        for cells in reader:
            filled = [index for index, cell in enumerate(cells) if cell.strip()]
            if filled and (len(cells) < len(header) or filled[-1] >= len(header)):
                cause = _("The row has %(found)d columns, and the header has %(wanted)d.")
                yield line, Refused(cause % {"found": len(cells), "wanted": len(header)})
            elif filled and not _repeats_header(cells, header):
                yield line, dict(zip(header, cells, strict=False))
            line = skipped + reader.line_num + 1
    except Refused as refusal:
        yield line, refusal
    except csv.Error as error:
        if "field limit" in str(error):
            yield line, Refused(_("A cell is longer than %d characters.") % MAX_CELL_CHARACTERS)
        else:
            yield line, Refused(_('A quoted cell is not closed properly. Inside one, write " as "".'))


def _find_header(lines: list[str], columns: Columns) -> tuple[str, int]:
    """The separator and line that show most of the wanted columns, so a title above is passed over."""
    best, found = (0, 0, 0), (DELIMITERS[0], 0)
    for index in range(len(lines)):
        for delimiter in DELIMITERS:
            try:
                cells = next(csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            names = {name for cell in cells for name in columns.fields_in(cell[:1000])}
            filled = sum(bool(cell.strip()) for cell in cells)
            score = (len(names.intersection(columns.required)), len(names), min(filled, 2))
            if score > best:
                best, found = score, (delimiter, index)
        # No title looks this much like a header, but a table quoted in an answer below might.
        if best[0] == len(columns.required) and best[1] > 1:
            break
    return found


def _header(cells: list[str], columns: Columns) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    if not cells:
        raise Refused(_("There is no header in the first %d lines.") % HEADER_SEARCH_LINES)
    header = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, start=1)]
    seen: set[str] = set()
    for column in header:
        if fold(column) in seen:
            raise Refused(_("Two columns are named %s.") % quoted(column))
        seen.add(fold(column))
    columns.require([*columns.required, *columns.mapped], header)
    return header


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    """Files joined end to end each bring their own, perhaps after a byte order mark."""
    pairs = zip(cells, header, strict=False)
    return len(header) > 1 and all(cell.lstrip("\ufeff").strip() == name for cell, name in pairs)
