"""JSON text as readable fields. It is laid out from the text, so every number and key stays as written."""

import json
import re
from collections.abc import Iterator, Sequence
from html import escape

from pydantic_core import from_json

from common.text import fold, storable
from labeling.cases.content import places_in_json
from labeling.display.markup import plain_html

MAX_CHARACTERS = 200_000
# Each value and each escape takes an element of its own.
MAX_RUNS = 20_000

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]|[^][{}\s,:"]++')
# Without its quotes, such a text would pass for a number or the like, or lose its spaces.
_NEEDS_QUOTES = re.compile(r'"(?:-?[\d.]+|true|false|null|\[\]|\{\}| .*|.* |)"')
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
    if not value or text.count(",") + text.count("\\") > MAX_RUNS:
        return ""
    fields = _Fields(text, places)
    roles = {_ROLES.get(fold(key)) for key in value} if is_passage and isinstance(value, dict) else set()
    return fields.element("div", next(fields.tokens), is_passage="body" in roles)


class _Fields:
    """A plain value is its own run, with no span around it, since a conversation has thousands."""

    def __init__(self, text: str, places: Sequence[int] | None) -> None:
        self.tokens: Iterator[re.Match[str]] = _TOKEN.finditer(text)
        self._places = places

    def element(self, tag: str, token: re.Match[str], kind: str = "", *, is_passage: bool = False) -> str:
        written = token[0]
        if written == "{":
            entries = "".join([self._entry(key, is_passage) for key in self._up_to("}")])
            inner, kind = (f"<dl>{entries}</dl>", kind or "nested") if entries else ("{}", kind)
        elif written == "[":
            items = "".join([self.element("li", item) for item in self._up_to("]")])
            inner, kind = (f"<ol>{items}</ol>", kind or "nested") if items else ("[]", kind)
        elif "\\" in written or not written.isascii() or self._places:
            inner = self._text(token)
        else:
            start = token.start()
            if written[0] == '"' and not _NEEDS_QUOTES.fullmatch(written):
                written, start = written[1:-1], start + 1
            return (
                f'<{tag}{kind and f" class={kind}"} data-at="{start}">{escape(written, quote=False)}</{tag}>'
            )
        return f"<{tag}{kind and f' class={kind}'}>{inner}</{tag}>"

    def _entry(self, key: re.Match[str], is_passage: bool) -> str:
        role = _ROLES.get(fold(key[0][1:-1]), "") if is_passage else ""
        return self.element("dt", key, role) + self.element("dd", next(self.tokens), role)

    def _up_to(self, end: str) -> Iterator[re.Match[str]]:
        while (token := next(self.tokens))[0] != end:
            yield token

    def _text(self, token: re.Match[str]) -> str:
        text, places = token[0], list(range(*token.span()))
        if text[0] == '"' and ("\\" in text or not _NEEDS_QUOTES.fullmatch(text)):
            text, places = (
                storable(json.loads(text)),
                places_in_json(token.string, token.start() + 1, token.end() - 1),
            )
        return plain_html(text, [self._places[at] for at in places] if self._places else places)
