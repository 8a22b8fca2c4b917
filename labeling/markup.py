"""Users' text as HTML that is safe, fetches nothing, and knows where each piece of it came from.

Each run of text is a span whose `data-at` is its offset in the stored text, in code points. That is how a
selection becomes evidence. No span holds a line break, because a browser would turn CR LF into LF.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any
from unicodedata import east_asian_width

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

MAX_MARKDOWN_CHARACTERS = 100_000

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_LINK_TARGET = re.compile(r"[*_~`\s]*\](\((?:[^()\r\n]|\([^()\r\n]*\))*\))")
_WEB_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)


def plain_html(text: str) -> SafeString:
    return SafeString("\n".join(_span(text[start:end], start) for start, end in _lines(text)))


def markdown_html(text: str) -> SafeString:
    """Plain where Markdown would drop some of the text, as it does a table's surplus cells."""
    if len(text) <= MAX_MARKDOWN_CHARACTERS:
        tokens = _markdown.parse(text)
        _locate(tokens, text)
        if _letters("".join(_shown(tokens))) == _letters(text):
            return SafeString(_markdown.renderer.render(tokens, _markdown.options, {}))
    return SafeString(f'<div class="text" dir="auto">{plain_html(text)}</div>')


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Anything else stays text: a script, a path on this server, or the type `Map<key:value>`."""
        return _WEB_ADDRESS.match(url) is not None


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return _span(tokens[idx].content, tokens[idx].meta.get("at"))

    def code_inline(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<code>{self.text(tokens, idx, options, env)}</code>"

    def code_block(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        lines = "\n".join(_span(line, at) for line, at in tokens[idx].meta["lines"])
        language = _span(tokens[idx].info.strip(), tokens[idx].meta["info_at"])
        caption = f'<div class="small muted" dir="ltr">{language}</div>' if language else ""
        return f'{caption}<pre dir="ltr">{lines}</pre>'

    fence = code_block

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address = escape(str(tokens[idx].attrs["href"]))
        return f'<a href="{address}" target="_blank" rel="noreferrer nofollow">'

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """The address is in sight, because a made-up one is a fault of the answer."""
        address = self.text(tokens, idx, options, env)
        return f'</a> <bdi class="small muted">{address}</bdi>' if address else "</a>"


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space beside `**` and punctuation, and Chinese and Japanese have no spaces."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : state.pos + 1]
    if state.src[start] == "*" and any(
        east_asian_width(character) in ("W", "F") for character in before + after
    ):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


# Raw HTML stays text, and no image is fetched. Escapes, entities and link definitions are off because
# they take characters out of an answer, and an expert must see all that is in it.
_markdown = (
    _Parser("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
    .enable(["table", "strikethrough"])
    .disable(["image", "escape", "entity", "reference"])
)
_markdown.inline.ruler.at("emphasis", _emphasis)


def _locate(tokens: Sequence[Token], source: str) -> None:
    """The parser gives only line numbers, so each run is looked for on its lines, in order."""
    lines = _lines(source)
    cursor = 0
    for token in tokens:
        # A block takes its direction from its text, but passes over any inner block that has its own.
        if token.nesting == 1 and token.level == 0:
            token.attrSet("dir", "auto")
        token.attrs.pop("style", None)
        # A page's own headings are h1 and h2, and an answer's must not pose as them.
        if re.fullmatch(r"h\d", token.tag):
            token.tag = "h3"
        # Otherwise a browser would renumber the steps 1, 1, 5 as 1, 2, 3.
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)
        if token.map is None:
            continue
        if token.type in ("fence", "code_block"):
            first = token.map[0] + (token.type == "fence")
            token.meta["info_at"] = source.rfind(token.info.strip(), *lines[token.map[0]])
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
        elif (child.type, child.markup) == ("link_close", "") and (
            target := _LINK_TARGET.match(source, cursor, limit)
        ):
            child.content, child.meta["at"], cursor = target[1], target.start(1), target.end()
        elif child.type in ("softbreak", "hardbreak") and (
            line_break := _LINE_BREAK.search(source, cursor, limit)
        ):
            cursor = line_break.end()
    return cursor


def _shown(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type == "inline":
            yield from (child.content for child in token.children or [])
        elif token.type in ("list_item_open", "fence", "code_block"):
            yield token.info + token.content


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _lines(text: str) -> list[tuple[int, int]]:
    breaks = list(_LINE_BREAK.finditer(text))
    starts, ends = [0, *(found.end() for found in breaks)], [*(found.start() for found in breaks), len(text)]
    return list(zip(starts, ends, strict=True))


def _span(text: str, at: int | None) -> str:
    return f'<span data-at="{at}">{escape(text)}</span>' if text and at is not None else escape(text)
