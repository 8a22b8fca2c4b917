"""Owners' regular expressions, run by the linear-time Rust engine inside pydantic-core."""

import re
from bisect import bisect_left
from functools import lru_cache
from typing import Annotated

from django.utils.translation import gettext as _
from pydantic import AfterValidator, StringConstraints
from pydantic_core import SchemaError, SchemaValidator, core_schema

from common.files.yaml_documents import Mistake

# In words and the single characters between them.
MAX_QUOTED_PIECES = 500


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


def _check_pattern(pattern: str) -> str:
    if "\b" in pattern:
        raise Mistake(_("put the pattern in single quotes: in double ones, \\b is a backspace"))
    try:
        _compiled(pattern)
    except SchemaError as error:
        cause = re.sub(r"^\s*\w*[Ee]rror: ", "", str(error).splitlines()[-1])
        raise Mistake(_("this pattern cannot be used: %(error)s") % {"error": cause}) from None
    return pattern


Pattern = Annotated[str, StringConstraints(min_length=1, max_length=2000), AfterValidator(_check_pattern)]


def matches(pattern: str, text: str) -> bool:
    return _compiled(pattern).isinstance_python(text)


def matching_words(pattern: str, text: str) -> str:
    """The engine says only whether a text matches, so the place is found by halving. Empty if too long."""
    pieces = re.findall(r"\w+|\W", text)

    def holds(start: int, end: int) -> bool:
        # The padding keeps ^ and $ from matching at a cut.
        before = "\0" if start > 0 else ""
        after = "\0" if end < len(pieces) else ""
        return matches(pattern, before + "".join(pieces[start:end]) + after)

    width = 2 * MAX_QUOTED_PIECES
    first = next((at for at in range(0, len(pieces), MAX_QUOTED_PIECES) if holds(at, at + width)), None)
    if first is None:
        return ""
    end = first + bisect_left(range(first, first + width), True, key=lambda at: holds(first, at))
    start = first + bisect_left(range(first + 1, end), True, key=lambda at: not holds(at, end))
    return "".join(pieces[start:end])
