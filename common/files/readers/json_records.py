"""JSON and JSON Lines as records. A number or a truth value in a column is the text that was written."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count
from typing import Any, TextIO

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.limits import MAX_ROW_CHARACTERS, nested_too_deep
from common.files.source_file import PIECE_CHARACTERS, TextFile, row_too_long
from common.text import quoted

_BETWEEN_ITEMS = re.compile(r"[ \t\r\n,]*")
# A number, a word or an escape that is cut off is misread no further than this from the cut.
_NEAR_CUT = 16
_BRACKET = re.compile(r"[][{}]")
_END = object()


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
    for line, text in enumerate(map(str.rstrip, file.lines()), start=1):
        if text:
            try:
                value = _DECODER.decode(text.removesuffix(",").lstrip("\ufeff"))
            except (ValueError, RecursionError, Refused) as error:
                value = _refusal(error)
            yield line, value


def _items(file: TextFile) -> Iterator[tuple[int, object]]:
    """An array, or indented objects one after another. Item by item, so that each has its line."""
    with file.open() as stream:
        window = _Window(stream)
        in_array = window.enter_array()
        for item in count(1):
            try:
                value = window.next_value(ending="]" if in_array else "")
            except (ValueError, RecursionError, Refused) as error:
                line = item if file.is_one_line_list else window.line
                yield max(line, getattr(error, "lineno", line)), _refusal(error)
                return
            if value is _END:
                return
            yield item if file.is_one_line_list else window.line, value


class _Window:
    """The part of a JSON text that is being read. It grows only to hold one value.

    The standard decoder does the parsing, so numbers, repeated keys and errors are as in JSON Lines.
    """

    def __init__(self, stream: TextIO) -> None:
        # Where the last value began.
        self.line = 1
        self._stream, self._text, self._is_last = stream, "", False
        # White space is held back until something follows it, so that no error is placed past the end.
        self._space = ""
        self._position = self._counted = 0
        self._lines_before = self._columns_before = 0

    def enter_array(self) -> bool:
        """False if the text is none."""
        while not (self._text or self._is_last) and len(self._space) <= MAX_ROW_CHARACTERS:
            self._read_on()
        self._position = len(self._text) - len(self._text.lstrip())
        is_array = self._text.startswith("[", self._position)
        self._position += is_array
        return is_array

    def next_value(self, *, ending: str) -> object:
        is_measured = False
        while True:
            if gap := _BETWEEN_ITEMS.match(self._text, self._position):
                self._position = gap.end()
            self.line += self._text.count("\n", self._counted, self._position)
            self._counted = self._position
            if self._is_last and self._text[self._position : self._position + 2] == ending:
                return _END
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                is_cut = self._may_be_cut(len(self._text) if "Unterminated" in error.msg else error.pos)
                if not is_cut:
                    error.colno += self._columns_before if error.lineno == 1 else 0
                    error.lineno += self._lines_before
                    raise
            else:
                if not self._may_be_cut(end):
                    self._position = end
                    return value
            if self._held() > MAX_ROW_CHARACTERS:
                raise Refused(row_too_long())
            if self._held() > PIECE_CHARACTERS and not is_measured:
                self._refuse_if_too_long()
                is_measured = True
            self._read_on()

    def _refuse_if_too_long(self) -> None:
        """Looks ahead for the end of a long value, without holding it."""
        place, length = self._stream.tell(), 0
        ahead = iter(partial(self._stream.read, PIECE_CHARACTERS), "")
        for piece in _up_to_end_of_value(chain([self._text[self._position :]], ahead)):
            if (length := length + len(piece)) > MAX_ROW_CHARACTERS:
                raise Refused(row_too_long())
        self._stream.seek(place)

    def _may_be_cut(self, position: int) -> bool:
        return not self._is_last and position > len(self._text) - _NEAR_CUT

    def _held(self) -> int:
        return len(self._text) - self._position + len(self._space)

    def _read_on(self) -> None:
        """Drops what is done with, and reads as much again as is left."""
        last_break = self._text.rfind("\n", 0, self._position)
        self._columns_before = (
            self._position - last_break - 1 + (self._columns_before if last_break < 0 else 0)
        )
        self._lines_before = self.line - 1
        wanted = max(PIECE_CHARACTERS, min(self._held(), MAX_ROW_CHARACTERS - self._held()))
        more = self._stream.read(wanted)
        self._is_last = len(more) < wanted
        self._text = self._text[self._position :]
        self._position = self._counted = 0
        if filled := more.rstrip():
            self._text = "".join([self._text, self._space, filled])
            self._space = ""
        self._space += more[len(filled) :]


def _up_to_end_of_value(pieces: Iterable[str]) -> Iterator[str]:
    """Those before the one in which the first value ends, going by its quotes and brackets alone."""
    depth, in_string, escape = 0, False, ""
    for piece in pieces:
        bare = (escape + piece).replace("\\\\", "").replace('\\"', "")
        escape = "\\" if bare.endswith("\\") else ""
        parts = bare.split('"')
        for bracket in _BRACKET.findall("".join(parts[in_string::2])):
            depth += 1 if bracket in "[{" else -1
            if depth <= 0:
                return
        in_string ^= len(parts) % 2 == 0
        if not (depth or in_string):
            return
        yield piece


def _refusal(error: Exception) -> Refused:
    if isinstance(error, json.JSONDecodeError):
        cause = re.sub(r"( starting)? at$", "", error.msg)
        return Refused(
            _("Not valid JSON at character %(at)d: %(cause)s.") % {"at": error.colno, "cause": cause}
        )
    if isinstance(error, RecursionError):
        return Refused(nested_too_deep())
    return Refused(str(error))


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record:
            raise Refused(_("%(name)s is given twice.") % {"name": quoted(key)})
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
