"""Rows of cells under a header: what CSV files and workbooks have in common."""

from collections.abc import Iterable, Iterator, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.files.columns import Columns
from common.files.limits import MAX_COLUMNS, MAX_HEADER_LINE, too_many_columns
from common.language.formats import numeral
from common.text import fold, quoted

Score = tuple[int, int, int, bool]
NO_HEADER: Score = (0, 0, 0, False)


def header_score(
    cells: Sequence[str], above: Iterable[Sequence[str]], below: Sequence[str], columns: Columns
) -> Score:
    """Highest for the row that shows most of the wanted columns, so that a title above is passed over."""
    names = columns.could_give([cell[:1000] for cell in cells])
    filled = _filled(cells)
    # Under a row as full as itself, a cell that says `question` or `baseline` is a value.
    if names.isdisjoint(columns.required) and 2 * len(names) < filled <= max(map(_filled, above), default=0):
        names = set()
    # Where no name is known, a title still differs from a header in being narrower than the row below.
    is_wide = bool(names) or 0 < _width(cells) >= _width(below)
    return len(names.intersection(columns.required)), len(names), min(filled, 2), is_wide


def is_surely_header(score: Score, columns: Columns) -> bool:
    """No title looks this much like a header, but a table quoted in an answer below might."""
    return score[0] == len(columns.required) and score[1] > 1


def may_be_title(score: Score, columns: Columns) -> bool:
    """The best of the first rows lacks what is wanted, so the header may stand further down."""
    return score[0] < len(columns.required) or not score[1]


def is_late_header(cells: Sequence[str], title: Sequence[str], columns: Columns) -> bool:
    """Under a long preamble. A row of data is no wider than its header, so is never taken for one."""
    if _filled(cells) <= _width(title):
        return False
    required, names, _filled_cells, _is_wide = header_score(cells, [], [], columns)
    return required == len(columns.required) and names >= (1 if columns.required else 2)


def passed_over(header_line: int) -> str:
    return _("The header is on line %(number)d. The lines above it were passed over.") % {
        "number": header_line
    }


def grid_records(
    rows: Iterable[tuple[int, list[str]]], columns: Columns, *, may_be_short: bool = False
) -> Iterator[tuple[int, dict[str, str] | Refused]]:
    """The first row is the header. A workbook's rows may be short, as it stores no empty cells."""
    header: list[str] = []
    padded_to = 0
    for line, cells in rows:
        if not header:
            try:
                header, padded_to = _header(cells, columns), len(cells)
            except Refused as refusal:
                yield line, refusal
                return
        elif width := _width(cells):
            if may_be_short:
                cells += [""] * (len(header) - len(cells))
            if len(header) < width <= padded_to:
                yield (
                    line,
                    Refused(
                        _("Column %(number)d has a value here, but no name in the header.")
                        % {"number": width}
                    ),
                )
            elif len(cells) < len(header) or width > len(header):
                cause = ngettext(
                    "The row has %(count)d column, and the header has %(wanted)d.",
                    "The row has %(count)d columns, and the header has %(wanted)d.",
                    len(cells),
                )
                yield line, Refused(cause % {"count": len(cells), "wanted": len(header)})
            elif not _repeats_header(cells, header):
                yield line, dict(zip(header, cells, strict=False))


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _width(cells: Sequence[str]) -> int:
    """Up to the last cell that holds something."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _header(cells: list[str], columns: Columns) -> list[str]:
    if not (cells := cells[: _width(cells)]):
        raise Refused(
            ngettext(
                "There is no header in the first %(count)s line.",
                "There is no header in the first %(count)s lines.",
                MAX_HEADER_LINE,
            )
            % {"count": numeral(MAX_HEADER_LINE)}
        )
    if len(cells) > MAX_COLUMNS:
        raise Refused(too_many_columns())
    header = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, start=1)]
    seen: set[str] = set()
    for column in header:
        if fold(column) in seen:
            raise Refused(_("Two columns are named %(column)s.") % {"column": quoted(column)})
        seen.add(fold(column))
    try:
        columns.require([*columns.required, *columns.mapped], header, is_header=True)
    except Refused as refusal:
        if len(header) > 1 or columns.could_give(header):
            raise
        limit = ngettext(
            "If that is a title, the header must be within the first %(count)s line.",
            "If that is a title, the header must be within the first %(count)s lines.",
            MAX_HEADER_LINE,
        ) % {"count": numeral(MAX_HEADER_LINE)}
        raise Refused(f"{refusal} {limit}") from None
    columns.assign(header)
    return header


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    """Files joined end to end each bring their own, perhaps after a byte order mark."""
    if len(header) < 2 or cells[0].lstrip("\ufeff").strip() != header[0]:
        return False
    pairs = zip(cells, header, strict=False)
    return all(cell.lstrip("\ufeff").strip() == name for cell, name in pairs)
