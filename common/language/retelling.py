"""Jurat stores its own sentences in English, such as why an import failed. This puts them in the reader's
language, by finding the message that each was made from. What fits no message stays as it is.

It is for those sentences alone, and never for what a user wrote. They may well hold a user's values, or
another program's error, so a message is recognised only where it could hardly be anything else.
"""

import gettext
import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from babel.messages.mofile import read_mo
from django.conf import settings
from django.utils import translation

from common.language.formats import respelled
from common.language.punctuation import colon, semicolon

# These three bound the time that a line takes. No sentence of Jurat's comes near them.
LONGEST_LINE = 4000
MOST_JOINTS_IN_A_MESSAGE = 8
MOST_NESTED = 4
# A message with fewer words of its own, such as "%(low)s to %(high)s", would fit other people's sentences.
ENOUGH_WORDS = 3
# The placeholders that such a message may still have any text in, as in "cases.csv, line 3: id is empty."
FILE, CAUSE = "file", "cause"

_PLACEHOLDER = re.compile(r"%\((\w+)\)([sd])")
_NUMERAL = re.compile(r"[<>+-]?\d{1,3}(,\d{3})*(\.\d+)?%?")
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|“[^“”]*+”)(?!\w)"""
_QUOTED_VALUES = re.compile(rf"{_QUOTED}(?:, {_QUOTED})*")
_FIGURE_OR_QUOTED = re.compile(rf"[$<>+-]?\d[\d,.]*%?|{_QUOTED_VALUES.pattern}")
_NAME = rf"(?:{_QUOTED}|(?:[^\s,]|,(?=\S))++)"
_NAMES = re.compile(rf"{_NAME}(?:, {_NAME})*+")
# Where one sentence ends and another begins, or a name is followed by what is wrong with it.
_JOINT = re.compile(rf"{_QUOTED}|(?P<joint>(?<=[.?!]) |: |; )")


@dataclass(frozen=True)
class Wording:
    """One English form of a message that has placeholders, or a plural."""

    message: str | tuple[str, str]
    # What stands before, between and after the placeholders.
    own_text: tuple[str, ...]
    names: tuple[str, ...]
    whole_numbers: frozenset[str]

    @cached_property
    def words(self) -> int:
        return _count_words(" ".join(self.own_text))

    def values_in(self, text: str) -> dict[str, str] | None:
        values = self._split(text)
        if values is None:
            return None
        # With none of the message's words beside it, a value would swallow the sentence before or after.
        if values and not self.own_text[0] and _joints_in(values[0]):
            return None
        if (
            values
            and self.own_text[-1] in (".", "?")
            and any(one[0] == " " for one in _joints_in(values[-1]))
        ):
            return None
        named = dict(zip(self.names, values, strict=True))
        return named if all(self._may_hold(*pair) for pair in named.items()) else None

    def translated(self, values: dict[str, str], shown: dict[str, str]) -> str:
        """`values` choose the plural's form, and `shown` take their places."""
        if isinstance(self.message, str):
            return _filled(translation.gettext(self.message), shown)
        figures = (one.replace(",", "") for one in [values.get("count", ""), *values.values()])
        count = next((int(one) for one in figures if one.isdecimal()), 1)
        return _filled(translation.ngettext(*self.message, count), {"count": str(count)} | shown)

    def _split(self, text: str) -> list[str] | None:
        """Each value ends where the next piece first occurs, unless that is inside its quotes."""
        if not self.names:
            return [] if text == self.own_text[0] else None
        first, *middle, last = self.own_text
        if not (text.startswith(first) and text.endswith(last)):
            return None
        values, start, end = [], len(first), len(text) - len(last)
        for piece in middle:
            quoted = _QUOTED_VALUES.match(text, start, end)
            stop = text.find(piece, quoted.end() if quoted else start + 1, end)
            if stop < 0:
                return None
            values.append(text[start:stop])
            start = stop + len(piece)
        return [*values, text[start:end]] if start < end else None

    def _may_hold(self, name: str, value: str) -> bool:
        if name in self.whole_numbers:
            return value.isdecimal()
        if self.words >= ENOUGH_WORDS or name in (FILE, CAUSE):
            return True
        return bool((_NAMES if self.words > 1 else _FIGURE_OR_QUOTED).fullmatch(value))


def retold(stored: str) -> str:
    language = translation.get_language()
    if language in (None, settings.LANGUAGE_CODE):
        return stored
    return "\n".join(_retold_line(line, *_messages(language)) for line in stored.split("\n"))


def _retold_line(line: str, plain: set[str], wordings: Sequence[Wording]) -> str:
    if line in plain:
        return translation.gettext(line)
    if len(line) > LONGEST_LINE:
        return line
    likely = [one for one in wordings if all(map(line.__contains__, one.own_text))]
    return _Line(plain, likely).retold(line, MOST_NESTED)


@dataclass(frozen=True)
class _Line:
    """The messages that the parts of one line could be."""

    plain: set[str]
    wordings: Sequence[Wording]

    def retold(self, text: str, depth: int) -> str:
        """From left to right: the longest message that starts there, or else the text up to a joint."""
        joints = _joints_in(text)
        ends = [*(joint.start() for joint in joints), len(text)]
        starts = [*(joint.end() for joint in joints), len(text)]
        told, start, joint, follows_message = [], 0, "", False
        while start < len(text):
            nearest = bisect(ends, start)
            fitting = [one for one in self.wordings if text.startswith(one.own_text[0], start)]
            # A cause runs to the end of the line, however many parts it has.
            reach = {*range(nearest, min(nearest + MOST_JOINTS_IN_A_MESSAGE, len(joints))), len(joints)}
            for last in sorted(reach, reverse=True):
                if part := self._as_one_message(text[start : ends[last]], fitting, depth):
                    break
            # Between two parts of another program's error, the mark is that program's too.
            told += [_own_mark(joint) if part or follows_message else joint, part or text[start : ends[last]]]
            start, joint, follows_message = starts[last], text[ends[last] : starts[last]], bool(part)
        return "".join(told) + joint

    def _as_one_message(self, text: str, wordings: Sequence[Wording], depth: int) -> str | None:
        if text in self.plain and not _could_be_a_name(text):
            return translation.gettext(text)
        for wording in wordings:
            if (values := wording.values_in(text)) is not None:
                shown = {name: self._retold_value(name, value, depth) for name, value in values.items()}
                return wording.translated(values, shown)
        return None

    def _retold_value(self, name: str, value: str, depth: int) -> str:
        if name == FILE:
            return value
        if _NUMERAL.fullmatch(value):
            return respelled(value)
        if depth == 0 or _NAMES.fullmatch(value):
            return value
        return self.retold(value, depth - 1)


def _joints_in(text: str) -> list[re.Match[str]]:
    return [found for found in _JOINT.finditer(text) if found["joint"]]


def _own_mark(joint: str) -> str:
    return {": ": colon(), "; ": semicolon()}.get(joint, joint)


def _could_be_a_name(text: str) -> bool:
    """A file, a key or an error may well be called "Cases", "pass" or "New cases", as things on pages are."""
    words = _count_words(text)
    if words >= ENOUGH_WORDS or text.endswith((".", "?", "!")):
        return False
    return words == 1 or text[0].isupper()


def _count_words(text: str) -> int:
    return len(re.findall(r"[^\W\d]+", text))


def _filled(message: str, values: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(r"%(\1)s", message) % values


@cache
def _messages(language: str) -> tuple[set[str], list[Wording]]:
    """Those with the most text of their own come first, as the closest fit."""
    plain: set[str] = set()
    wordings: list[Wording] = []
    path = gettext.find("django", settings.LOCALE_PATHS[0], [translation.to_locale(language)])
    if path is None:
        return plain, wordings
    with Path(path).open("rb") as file:
        catalogue = read_mo(file)
    for entry in catalogue:
        if not entry.id or entry.context:
            continue
        if not isinstance(entry.id, str):
            wordings += [_wording((entry.id[0], entry.id[1]), form) for form in entry.id]
        elif _PLACEHOLDER.search(entry.id):
            wordings.append(_wording(entry.id, entry.id))
        else:
            plain.add(entry.id)
    worded = [wording for wording in wordings if wording.words]
    return plain, sorted(worded, key=lambda wording: -len("".join(wording.own_text)))


def _wording(message: str | tuple[str, str], form: str) -> Wording:
    pieces = _PLACEHOLDER.split(form)
    names, kinds = pieces[1::3], pieces[2::3]
    return Wording(
        message,
        own_text=tuple(piece.replace("%%", "%") for piece in pieces[::3]),
        names=tuple(names),
        whole_numbers=frozenset(name for name, kind in zip(names, kinds, strict=True) if kind == "d"),
    )
