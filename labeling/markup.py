"""Users' text as HTML that is safe, fetches nothing, and knows where each piece of it came from.

Each run of text is a span whose `data-at` is its offset in the stored text, in code points. That is how a
selection becomes evidence. No span holds a line break, because a browser would turn CR LF into LF.
"""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

MAX_MARKDOWN_CHARACTERS = 100_000

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_LINK_TARGET = re.compile(r"[*_~`]*\s*\]\((?:[^()]|\([^()]*\))*\)")


def plain_html(text: str) -> SafeString:
    return SafeString("\n".join(_span(text[start:end], start) for start, end in _lines(text)))


def markdown_html(text: str) -> SafeString:
    if len(text) > MAX_MARKDOWN_CHARACTERS:
        return SafeString(f'<div class="text" dir="auto">{plain_html(text)}</div>')
    tokens = _markdown.parse(text)
    _locate(tokens, text)
    return SafeString(_markdown.renderer.render(tokens, _markdown.options, {}))


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return _span(tokens[idx].content, tokens[idx].meta.get("at"))

    def code_inline(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<code>{self.text(tokens, idx, options, env)}</code>"

    def code_block(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        lines = "\n".join(_span(line, at) for line, at in tokens[idx].meta["lines"])
        return f'<pre dir="ltr">{lines}</pre>'

    fence = code_block

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address = escape(str(tokens[idx].attrs["href"]))
        return f'<a href="{address}" title="{address}" target="_blank" rel="noreferrer nofollow">'


# Raw HTML stays text, and no image is fetched. Escapes, entities and link definitions are off because
# they take characters out of an answer, and an expert must see all that is in it.
_markdown = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
    .enable(["table", "strikethrough"])
    .disable(["image", "escape", "entity", "reference"])
)


def _locate(tokens: Sequence[Token], source: str) -> None:
    """The parser gives only line numbers, so each run is looked for on its lines, in order."""
    lines = _lines(source)
    cursor = 0
    for token in tokens:
        if token.nesting == 1:
            token.attrSet("dir", "auto")
            token.attrs.pop("style", None)
        # A page's own headings are h1 and h2, and an answer's must not pose as them.
        if re.fullmatch(r"h\d", token.tag):
            token.tag = "h3"
        if token.map is None:
            continue
        if token.type in ("fence", "code_block"):
            first = token.map[0] + (token.type == "fence")
            code = token.content.removesuffix("\n").split("\n")
            token.meta["lines"] = [
                (line, end - len(line) if source.endswith(line, 0, end) else None)
                for line, (_start, end) in zip(code, lines[first:], strict=False)
            ]
        elif token.type == "inline":
            cursor, limit = max(cursor, lines[token.map[0]][0]), lines[min(token.map[1], len(lines)) - 1][1]
            cursor = _locate_inline(token, source, cursor, limit)


def _locate_inline(token: Token, source: str, cursor: int, limit: int) -> int:
    cursor = max(cursor, source.find(token.content.partition("\n")[0], cursor, limit))
    for child in token.children or []:
        if child.type in ("text", "code_inline") and (at := source.find(child.content, cursor, limit)) >= 0:
            child.meta["at"], cursor = at, at + len(child.content)
        elif child.type == "link_close" and (target := _LINK_TARGET.match(source, cursor, limit)):
            cursor = target.end()
        elif child.type in ("softbreak", "hardbreak") and (
            line_break := _LINE_BREAK.search(source, cursor, limit)
        ):
            cursor = line_break.end()
    return cursor


def _lines(text: str) -> list[tuple[int, int]]:
    breaks = list(_LINE_BREAK.finditer(text))
    starts, ends = [0, *(found.end() for found in breaks)], [*(found.start() for found in breaks), len(text)]
    return list(zip(starts, ends, strict=True))


def _span(text: str, at: int | None) -> str:
    return f'<span data-at="{at}">{escape(text)}</span>' if text and at is not None else escape(text)
