"""Looking for a judge's quote in the text that it was shown."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from unicodedata import category, normalize

from labeling.case_text import blocks

Place = dict[str, Any]

_OMISSION = re.compile(r"\[?(?:\.{3,}|…)\]?")
# Jurat numbers the passages itself, so a quote that begins with the number invents nothing.
_PASSAGE_NUMBER = re.compile(r"^\W*\[\d+\] ")
_NO_QUOTE = ("", "none", "n a", "empty")


class Quotable:
    def __init__(self, content: Mapping[str, Any]) -> None:
        # Answers first: a phrase that is in the input too is most likely quoted from there.
        fields = sorted(content, key=lambda field: field in ("input", "context", "reference"))
        self._texts = [
            _Text(field, part, block.text, block.tool)
            for field in fields
            for part, block in enumerate(blocks(content[field]))
        ]

    def find(self, quote: str, *, first: str = "") -> list[Place] | None:
        """Where the quote stands; None if it is invented. Case, spacing and punctuation may differ."""
        texts = sorted(self._texts, key=lambda text: text.field != first)
        if quote.strip() and (place := next(filter(None, (text.exact(quote) for text in texts)), None)):
            return [place]
        places = []
        for piece in _OMISSION.split(_PASSAGE_NUMBER.sub("", quote)):
            words = _words(piece)[0].strip()
            if words and (place := next(filter(None, (text.loose(words) for text in texts)), None)):
                places.append(place)
            elif words not in _NO_QUOTE and not any(words in _words(text.tool)[0] for text in texts):
                return None
        return places


class _Text:
    def __init__(self, field: str, part: int, text: str, tool: str) -> None:
        self.field, self.part, self.text, self.tool = field, part, text, tool

    def exact(self, quote: str) -> Place | None:
        start = self.text.find(quote)
        return None if start < 0 else self._place(start, start + len(quote))

    def loose(self, words: str) -> Place | None:
        plain, offsets = self._plain
        start = plain.find(words)
        return None if start < 0 else self._place(offsets[start], offsets[start + len(words) - 1] + 1)

    @cached_property
    def _plain(self) -> tuple[str, list[int]]:
        return _words(self.text)

    def _place(self, start: int, end: int) -> Place:
        return {"field": self.field, "part": self.part, "start": start, "end": end}


def _words(text: str) -> tuple[str, list[int]]:
    """Letters and digits, with one space for whatever parts them, and where each stood in the text."""
    plain: list[str] = []
    offsets = []
    for offset, character in enumerate(text):
        for piece in normalize("NFKD", character).casefold():
            kept = piece if category(piece)[0] in "LMN" else " "
            if kept != " " or (plain and plain[-1] != " "):
                plain.append(kept)
                offsets.append(offset)
    return "".join(plain), offsets
