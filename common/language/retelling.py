"""Jurat stores its own sentences in English, such as why an import failed. This puts them in the reader's
language, by finding the message that each was made from. What fits no message stays as it is.

It is for those sentences alone, and never for what a user wrote.
"""

import gettext
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from babel.messages.mofile import read_mo
from django.conf import settings
from django.utils import translation

from common.language.formats import respelled

# Matching takes time that grows steeply with the length, and no sentence of Jurat's is longer.
LONGEST_LINE = 1000
# A message with fewer words of its own, such as "%(low)s to %(high)s", would fit other people's sentences.
FEWEST_WORDS = 3

_PLACEHOLDER = re.compile(r"%\((\w+)\)[sd]")
_NUMERAL = re.compile(r"[<>+-]?\d{1,3}(,\d{3})*(\.\d+)?%?")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# Where one sentence ends and another begins, or a place is followed by what is wrong there.
_JOINT = re.compile(rf"(?<!\w)(?:{_QUOTED})|(?P<joint>(?<=[.?!]) |: |; |, )")


@dataclass(frozen=True)
class Wording:
    """One English form of a message that has placeholders, or a plural."""

    message: str | tuple[str, str]
    # What stands between the placeholders.
    own_text: tuple[str, ...]
    names: tuple[str, ...]

    def values_in(self, line: str) -> dict[str, str] | None:
        if not all(piece in line for piece in self.own_text):
            return None
        # A value that is quoted may hold anything. Any other holds no sentence's end but its own last.
        found = re.fullmatch(
            rf"((?:{_QUOTED})|(?:(?![.?!] [A-Z]).)+?)".join(map(re.escape, self.own_text)), line
        )
        if found is None:
            return None
        values = dict(zip(self.names, found.groups(), strict=True))
        has_few_words = len(re.findall(r"\w+", " ".join(self.own_text))) < FEWEST_WORDS
        if has_few_words and not all(map(_is_plainly_a_value, values.values())):
            return None
        return values

    def translated(self, values: dict[str, str]) -> str:
        shown = {name: _retold_value(value) for name, value in values.items()}
        if isinstance(self.message, str):
            return _filled(translation.gettext(self.message), shown)
        counts = [values.get("count", ""), *values.values(), "1"]
        count = next(int(text) for one in counts if (text := one.replace(",", "")).isdecimal())
        return _filled(translation.ngettext(*self.message, count), {"count": str(count)} | shown)


def retold(stored: str) -> str:
    if translation.get_language() in (None, settings.LANGUAGE_CODE):
        return stored
    return "\n".join(map(_retold_line, stored.split("\n")))


def _retold_line(line: str) -> str:
    if len(line) > LONGEST_LINE or re.fullmatch(_QUOTED, line):
        return line
    if whole := _as_one_message(line):
        return whole
    joints = [found for found in _JOINT.finditer(line) if found["joint"]]
    # The longest message at the start, or else the shortest part that is none.
    for joint in reversed(joints):
        if first := _as_one_message(line[: joint.start()]):
            return first + joint[0] + _retold_line(line[joint.end() :])
    if joints:
        return line[: joints[0].end()] + _retold_line(line[joints[0].end() :])
    return line


def _as_one_message(text: str) -> str | None:
    plain, wordings = _messages(translation.get_language())
    if text in plain:
        return translation.gettext(text)
    for wording in wordings:
        if (values := wording.values_in(text)) is not None:
            return wording.translated(values)
    return None


def _retold_value(value: str) -> str:
    """One word is most likely a name, even if it is also one of Jurat's."""
    if _NUMERAL.fullmatch(value):
        return respelled(value)
    return _retold_line(value) if " " in value else value


def _is_plainly_a_value(value: str) -> bool:
    return bool(re.fullmatch(rf"[$<>+-]?\d[\d,.]*%?|{_QUOTED}", value))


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
        if isinstance(entry.id, str) and not _PLACEHOLDER.search(entry.id):
            plain.add(entry.id)
        elif isinstance(entry.id, str):
            wordings.append(_wording(entry.id, entry.id))
        else:
            wordings += [_wording((entry.id[0], entry.id[1]), form) for form in entry.id]
    worded = [wording for wording in wordings if any(map(str.isalpha, "".join(wording.own_text)))]
    return plain, sorted(worded, key=lambda wording: -len("".join(wording.own_text)))


def _wording(message: str | tuple[str, str], form: str) -> Wording:
    pieces = _PLACEHOLDER.split(form)
    return Wording(message, tuple(piece.replace("%%", "%") for piece in pieces[::2]), tuple(pieces[1::2]))
