"""JSON text as readable fields. It is laid out from the text, so every number and key stays as written."""

import json
import re
from collections.abc import Iterator, Sequence
from html import escape

from pydantic_core import from_json

from common.text import fold, storable
from labeling.cases.content import places_in_json
from labeling.display.markup import plain_html
from labeling.display.text_spans import Source

MAX_CHARACTERS = 200_000

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]|[^][{}\s,:"]++')
# Without its quotes, such a text would pass for a number or the like, or lose its spaces.
_NEEDS_QUOTES = re.compile(r'"(?:-?[\d.]+|true|false|null|\[\]|\{\}|\s.*|.*\s|)"')
# The keys of a passage that has a title or a source.
_ROLES = {
    **dict.fromkeys(("title", "heading"), "title"),
    **dict.fromkeys(("source", "url", "uri", "link"), "origin"),
    **dict.fromkeys(("text", "content", "page_content", "pagecontent", "body", "passage", "snippet"), "body"),
}


def fields_html(text: str, places: Sequence[int] | None = None, *, is_passage: bool = False) -> str:
    """Empty unless the text is a JSON object or list with something in it."""
    try:
        value = from_json(text) if len(text) <= MAX_CHARACTERS and text.lstrip()[:1] in "{[" else None
    except ValueError:
        return ""
    if not value:
        return ""
    fields = _Fields(text, places)
    roles = {_ROLES.get(fold(key)) for key in value} if is_passage and isinstance(value, dict) else set()
    return fields.value(next(fields.tokens), is_passage="body" in roles)


class _Fields:
    def __init__(self, text: str, places: Sequence[int] | None) -> None:
        self.tokens: Iterator[re.Match[str]] = _TOKEN.finditer(text)
        self._text, self._places = text, places
        self._source = Source(text, places) if places else None

    def value(self, token: re.Match[str], *, is_passage: bool = False) -> str:
        written = token[0]
        if written == "{":
            entries = [self._entry(key, is_passage) for key in self._up_to("}")]
            return f"<dl>{''.join(entries)}</dl>" if entries else "{}"
        if written == "[":
            items = [f"<li>{self.value(item)}</li>" for item in self._up_to("]")]
            return f"<ol>{''.join(items)}</ol>" if items else "[]"
        if written[0] != '"' or (_NEEDS_QUOTES.fullmatch(written) and "\\" not in written):
            return self._run(*token.span())
        return self._string(token)

    def _entry(self, key: re.Match[str], is_passage: bool) -> str:
        role = _ROLES.get(fold(key[0][1:-1])) if is_passage else None
        opening = f'<div class="{role}">' if role else "<div>"
        return f"{opening}<dt>{self._string(key)}</dt><dd>{self.value(next(self.tokens))}</dd></div>"

    def _up_to(self, end: str) -> Iterator[re.Match[str]]:
        while (token := next(self.tokens))[0] != end:
            yield token

    def _string(self, token: re.Match[str]) -> str:
        start, end = token.start() + 1, token.end() - 1
        if start == end:
            return self._run(*token.span())
        if token[0].isascii() and "\\" not in token[0]:
            return self._run(start, end)
        places = places_in_json(self._text, start, end)
        return plain_html(
            storable(json.loads(token[0])), [self._places[at] for at in places] if self._places else places
        )

    def _run(self, start: int, end: int) -> str:
        if self._source:
            return self._source.run(start, end)
        return f'<span data-at="{start}">{escape(self._text[start:end], quote=False)}</span>'
