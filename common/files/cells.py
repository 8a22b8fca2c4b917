"""What a cell says, however it was typed."""

from functools import lru_cache

from common.text import fold, read_whole_number

# As people, pandas, R and SQL write a missing value, and as a CSV file has a spreadsheet's errors.
GAPS = (
    *("-", "–", "—", "na", "n/a", "nan", "null"),
    *("#n/a", "#name?", "#value", "#div/0", "#ref", "#num", "#null"),
)


def is_missing(cell: str) -> bool:
    """For a cell that should hold a number."""
    return plain_word(cell[:100]) in ("", "none", *GAPS)


@lru_cache(maxsize=256)
def plain_word(typed: str) -> str:
    number = read_whole_number(typed)
    return fold(typed.strip().rstrip(".!\ufe0f")) if number is None else str(number)
