"""JSON and JSON Lines as records. A number or a truth value in a column is the text that was written."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.limits import MAX_JSON_DEPTH
from common.files.source_file import TextFile
from common.text import quoted

_BETWEEN_ITEMS = re.compile(r"[ \t\r\n,]*")


class Number(str):
    """One that a database would spell otherwise, as it was written."""


def json_records(file: TextFile) -> Iterator[tuple[int, dict[str, Any] | Refused]]:
    """Each object with the line that it starts on, or what is wrong with it."""
    first_line = file.first_line
    is_indented = first_line == "{" or (first_line.endswith(("{", "[")) and file.suffix == ".json")
    read = _items if first_line.startswith("[") or is_indented else _lines
    for line, value in read(file):
        if isinstance(value, Refused):
            yield line, value
        elif not isinstance(value, dict):
            yield line, Refused(_("Expected a JSON object."))
        elif value:
            yield line, {key: _as_text(item) for key, item in value.items()}


def decoded(value: Any) -> Any:
    """What JSON text holds, however many times it was encoded. Anything else stays as it is."""
    while isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
        try:
            value = _DECODER.decode(value)
        except (ValueError, RecursionError, Refused):
            break
    return value


def encoded(value: Any) -> str:
    """As JSON text, in which a `Number` is one again."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{encoded(key)}: {encoded(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(encoded, value)) + "]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


def _lines(file: TextFile) -> Iterator[tuple[int, object]]:
    for line, text in enumerate(file.open(), start=1):
        if text.strip():
            try:
                value = _DECODER.decode(text.rstrip().removesuffix(",").lstrip("\ufeff"))
            except (ValueError, RecursionError, Refused) as error:
                value = _refusal(error)
            yield line, value


def _items(file: TextFile) -> Iterator[tuple[int, object]]:
    """An array, or indented objects one after another. Item by item, so that each has its line."""
    text = file.open().read().rstrip()
    position, counted, line = len(text) - len(text.lstrip()), 0, 1
    in_array = text.startswith("[", position)
    position += in_array
    for item in count(1):
        if gap := _BETWEEN_ITEMS.match(text, position):
            position = gap.end()
        line = item if file.is_one_line_list else line + text.count("\n", counted, position)
        counted = position
        if text[position : position + 2] == ("]" if in_array else ""):
            return
        try:
            value, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError, Refused) as error:
            yield max(line, getattr(error, "lineno", line)), _refusal(error)
            return
        yield line, value


def _refusal(error: Exception) -> Refused:
    if isinstance(error, json.JSONDecodeError):
        cause = re.sub(r"( starting)? at$", "", error.msg)
        return Refused(
            _("Not valid JSON at character %(at)d: %(cause)s.") % {"at": error.colno, "cause": cause}
        )
    if isinstance(error, RecursionError):
        return Refused(_("Nested deeper than %d levels.") % MAX_JSON_DEPTH)
    return Refused(str(error))


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record:
            raise Refused(_("%s is given twice.") % quoted(key))
        record[key] = value
    return record


def _number_if_exact(kind: Callable[[str], object]) -> Callable[[str], object]:
    """3.10, 1e5 and -0.0 would come back from a database spelled otherwise, so they stay text."""

    def parse(text: str) -> object:
        exact = len(text) < 20 and "e" not in text.lower() and text != "-0.0" and repr(kind(text)) == text
        return kind(text) if exact else Number(text)

    return parse


def _as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object_without_repeats,
    parse_int=_number_if_exact(int),
    parse_float=_number_if_exact(float),
    parse_constant=str,
)
