"""Comparing and quoting what people type."""

import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from django.utils.translation import pgettext
from pydantic_core import to_json

_SEPARATORS = re.compile(r"[\s_-]+")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """One spelling for a header, key or label: `Not applicable ` and `not_applicable` are the same."""
    plain = unicodedata.normalize("NFKC", name).strip().casefold()
    # The first character stays as it is, so that -1 remains a number.
    return plain[:1] + _SEPARATORS.sub("_", plain[1:])


def read_number(typed: str) -> float | None:
    """Takes 0,5 and 5E-01 as well as 0.5. None for anything else, and for 1,250, which has two readings."""
    text = unicodedata.normalize("NFKC", typed).strip().replace("−", "-")
    plain = text.replace(",", ".")
    if _THOUSANDS.fullmatch(text) or not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
        return None
    return float(plain)


def read_whole_number(typed: str) -> int | None:
    """A spreadsheet column with a gap in it saves 4 as 4.0 or 4,0."""
    number = read_number(typed)
    return int(number) if number is not None and number.is_integer() else None


def quoted(text: object, limit: int = 60) -> str:
    """A user's value inside a message: short, on one line, with control characters spelled out."""
    value = str(text)
    return repr(value if len(value) <= limit else value[:limit] + "…")


def listed(names: Iterable[object]) -> str:
    return pgettext("between the items of a list", ", ").join(str(name) for name in names)


def is_storable(text: str) -> bool:
    """PostgreSQL holds no NUL, and neither database holds half of a surrogate pair."""
    return "\x00" not in text if text.isascii() else _UNSTORABLE.search(text) is None


def storable(text: str) -> str:
    """For text that cannot be sent back to its author to fix, such as a model's reply."""
    return _UNSTORABLE.sub("\ufffd", text)


def digest(value: object) -> str:
    """The same for equal JSON values, on any machine and database."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()


def digest_of_texts(first: str, others: list[str]) -> str:
    """The `digest` of `[first, others]`. Long ASCII texts are encoded several times as quickly here."""
    if all(text.isascii() and "\x7f" not in text for text in (first, *others)):
        return hashlib.sha256(to_json([first, others])).hexdigest()
    return digest([first, others])


def distinct(names: Iterable[str]) -> list[str]:
    """Those that `fold` alike count once, in their first spelling."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(fold(name), name)
    return list(first.values())
