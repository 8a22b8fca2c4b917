"""Comparing and quoting what people type."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_SEPARATORS = re.compile(r"[\s_-]+")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """One spelling for a header, key or label: `Not applicable ` and `not_applicable` are the same."""
    plain = unicodedata.normalize("NFKC", name).strip().casefold()
    # The first character stays as it is, so that -1 remains a number.
    return plain[:1] + _SEPARATORS.sub("_", plain[1:])


def quoted(text: object, limit: int = 60) -> str:
    """A user's value inside a message: short, on one line, with control characters spelled out."""
    value = str(text)
    return repr(value if len(value) <= limit else value[:limit] + "…")


def listed(names: Iterable[object]) -> str:
    return ", ".join(str(name) for name in names)


def is_storable(text: str) -> bool:
    """PostgreSQL holds no NUL, and neither database holds half of a surrogate pair."""
    return _UNSTORABLE.search(text) is None


def storable(text: str) -> str:
    """For text that cannot be sent back to its author to fix, such as a model's reply."""
    return _UNSTORABLE.sub("\ufffd", text)


def digest(value: object) -> str:
    """The same for equal JSON values, on any machine and database."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
