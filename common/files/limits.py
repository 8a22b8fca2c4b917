"""What a table may hold. docs/reference/files.md states each of these."""

from django.utils.translation import ngettext

from common.language.formats import numeral

MAX_CELL_CHARACTERS = 5_000_000
# A line, or one JSON value. It has room for a case's images, and for another tool's results as one document.
MAX_ROW_CHARACTERS = 100_000_000
MAX_ID_CHARACTERS = 200
MAX_COLUMNS = 1000
MAX_JSON_DEPTH = 32
HEADER_SEARCH_LINES = 30
# Further down, only a row that cannot be mistaken is taken for the header.
MAX_HEADER_LINE = 1000

# Real workbooks unpack to 5 to 30 times their size, and a zip bomb to about 1,000 times.
MAX_UNPACKED_RATIO = 200
UNPACKED_BYTES_ALWAYS_TAKEN = 10 * 1024**2
MAX_WORKBOOK_ROWS = 1_048_576
MAX_SHEETS = 200

# As a data address, such an image still fits in a cell, and in a request to either provider.
MAX_IMAGE_BYTES = 3_500_000
MAX_IMAGE_SIDE = 8000
MAX_IMAGE_PIXELS = 25_000_000
MAX_IMAGES_IN_CASE = 100
MAX_UNZIPPED_BYTES = 256 * 1024**2


def cell_too_long() -> str:
    return ngettext(
        "A cell is longer than %(count)s character.",
        "A cell is longer than %(count)s characters.",
        MAX_CELL_CHARACTERS,
    ) % {"count": numeral(MAX_CELL_CHARACTERS)}


def too_many_columns() -> str:
    cause = ngettext(
        "There is more than %(count)s column.", "There are more than %(count)s columns.", MAX_COLUMNS
    )
    return cause % {"count": numeral(MAX_COLUMNS)}


def nested_too_deep() -> str:
    cause = ngettext(
        "Nested deeper than %(count)s level.", "Nested deeper than %(count)s levels.", MAX_JSON_DEPTH
    )
    return cause % {"count": numeral(MAX_JSON_DEPTH)}
