"""Looking for a judge's quote in the text that it was shown."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from unicodedata import category, normalize

from labeling.cases.attachments import with_placeholders
from labeling.cases.content import blocks
from labeling.cases.fields import SOURCE_FIELDS

Place = dict[str, Any]

_OMISSION = re.compile(r"\[?(?:\.{3,}|…)\]?")
# Jurat numbers the passages and names the fields itself, so a quote that begins so invents nothing.
_OUR_PREFIX = re.compile(r"^\W*(?:\[\d+\] |(?:INPUT|CONTEXT|REFERENCE|ANSWER(?:_[AB])?): )")
# A chat is sent as JSON, and a faithful copy has its escapes.
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
# A minus sign, or a mark between digits, is no mere punctuation: it changes the number.
_NUMBER_MARK = re.compile(r"(?<=\d)[.,](?=\d)|(?<![\w)%-])[-−](?=\d)")
_NO_QUOTE = ("", "none", "n a", "empty")


class Quotable:
    """`message` is the content as it was laid out for the judge."""

    def __init__(self, content: Mapping[str, Any], message: str = "") -> None:
        # Answers first: a phrase that is in the input too is most likely quoted from there.
        fields = sorted(content, key=lambda field: field in SOURCE_FIELDS)
        self._texts = [
            _Text(field, part, block.text)
            for field in fields
            for part, block in enumerate(blocks(with_placeholders(content[field])))
        ]
        self._message = _Text("", 0, message)

    def find(self, quote: str, *, first: str = "") -> list[Place] | None:
        """Where the quote stands; None if it is invented. Case, spacing and punctuation may differ.

        A true quote that spans two texts, or is of a tool's name, has no place.
        """
        texts = sorted(self._texts, key=lambda text: text.field != first)
        if quote.strip() and (place := next(filter(None, (text.exact(quote) for text in texts)), None)):
            return [place]
        places = []
        for piece in _OMISSION.split(_OUR_PREFIX.sub("", quote)):
            spellings = [_words(typed)[0].strip() for typed in (piece, _ESCAPED_SPACE.sub(" ", piece))]
            found = (text.loose(words) for words in spellings for text in texts)
            if place := next(filter(None, found), None):
                places.append(place)
            elif is_quote(piece) and not self._message.loose(spellings[0]):
                return None
        return places


def is_quote(typed: str) -> bool:
    """A judge with nothing to quote may say so in words."""
    return _words(typed)[0].strip() not in _NO_QUOTE


class _Text:
    def __init__(self, field: str, part: int, text: str) -> None:
        self.field, self.part, self.text = field, part, text

    def exact(self, quote: str) -> Place | None:
        start = _find_whole(quote, self.text)
        return None if start is None else self._place(start, start + len(quote))

    def loose(self, words: str) -> Place | None:
        if not words:
            return None
        plain, offsets = self._plain
        start = _find_whole(words, plain)
        return None if start is None else self._place(offsets[start], offsets[start + len(words) - 1] + 1)

    @cached_property
    def _plain(self) -> tuple[str, list[int]]:
        return _words(self.text)

    def _place(self, start: int, end: int) -> Place:
        return {"field": self.field, "part": self.part, "start": start, "end": end}


def _find_whole(quote: str, text: str) -> int | None:
    """`5 days` is no quote of `15 days`, nor `legal` of `illegal`."""
    start = text.find(quote)
    while start >= 0 and (_splits_a_word(text, start) or _splits_a_word(text, start + len(quote))):
        start = text.find(quote, start + 1)
    return start if start >= 0 else None


def _splits_a_word(text: str, at: int) -> bool:
    """Scripts without letter case may run words together, or join particles to them."""
    return 0 < at < len(text) and all(
        category(text[side]) in ("Ll", "Lu", "Nd") or _NUMBER_MARK.match(text, side) for side in (at - 1, at)
    )


def _words(text: str) -> tuple[str, list[int]]:
    """Letters and digits, with one space for whatever parts them, and where each stood in the text."""
    plain: list[str] = []
    offsets = []
    marks = {mark.start() for mark in _NUMBER_MARK.finditer(text)}
    for offset, character in enumerate(text.replace("−", "-")):
        for piece in normalize("NFKD", character).casefold():
            kept = piece if category(piece)[0] in "LMN" or offset in marks else " "
            if kept != " " or (plain and plain[-1] != " "):
                plain.append(kept)
                offsets.append(offset)
    return "".join(plain), offsets
