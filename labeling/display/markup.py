"""Users' text as HTML that is safe, fetches nothing, and loses nothing.

The stored text is shown line for line, and Markdown only lays form over it. So `- `, `> `, `# `, `7. `, an
indent and any other lone mark stay in sight as typed, whether they are formatting or a sign. Marks are left
out only where nothing but formatting is written so: a pair around whole words, the `##` of a title, a closed
fence, the grid of a table's full rows, the brackets of a stored image, and the TeX of a formula that is
typeset whole.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

from labeling.cases.attachments import IMAGE_NAME
from labeling.display.code import highlighted
from labeling.display.direction import direction
from labeling.display.maths import FORMULA, OPENINGS, displayed_formulas, typeset
from labeling.display.text_spans import Source, is_huge, slabs

# Each of these takes time on every view. With more marks or cells a text is shown as typed, and so are the
# formulas and the code that come after so many characters of them.
MAX_MARKS = 10_000
MAX_CELLS = 10_000
MAX_TYPESET_CHARACTERS = 10_000
MAX_HIGHLIGHTED_CHARACTERS = 20_000

# Chinese, Japanese and Korean put no space between a word and what is joined to it.
_UNSPACED = r"\u2e80-\ud7af\uf900-\ufaff\ufe30-\uffef"
_BEFORE_WORD = rf"""\s(\["'“‘«„¿¡—–{_UNSPACED}"""
_AFTER_WORD = rf"""\s)\]"'”“’».,:;!?…،؛؟।—–\-{_UNSPACED}"""
_CODE = re.compile(rf"(?<![^{_BEFORE_WORD}/*])(?P<ticks>`++)(?P<code>[^`]++)(?P=ticks)(?![^{_AFTER_WORD}/*])")
# A path, a pattern or a formula goes on where a mark touches one of its signs, as in **/docs/**.
_EMPHASIS = (
    rf"(?<![^{_BEFORE_WORD}])(?P<mark>\*{{1,3}}+|~~)(?![\s/\\.~*])"
    rf"(?P<words>(?:(?!(?P=mark)).)++)(?<![\s/\\^_~-])(?P=mark)(?![^{_AFTER_WORD}])"
)
# Anything but a web address stays text: a script, a path on this server, or the type `Map<key:value>`.
_ADDRESS = r"(?i:https?://|mailto:)(?:[^\s()<>]|\([^\s()<>]*+\))++"
_LINK = rf"""(?<![^{_BEFORE_WORD}!])\[(?P<title>[^\[\]]++)\]\((?P<target>{_ADDRESS})(?: "[^"]*+")?\)"""
# A stored image, which is shown under the text. Before a link, `!` may be an exclamation, and stays.
_IMAGE = rf"(?<![^{_BEFORE_WORD}])!\[(?P<caption>[^\[\]]*+)\]\((?P<image>{IMAGE_NAME.pattern})\)"
_MATHS = rf"(?<![^{_BEFORE_WORD}*])(?P<formula>{FORMULA})(?![^{_AFTER_WORD}*])"
_INLINE = re.compile(
    rf"{_CODE.pattern}|{_MATHS}|{_EMPHASIS}|{_IMAGE}|{_LINK}|(?<=<)(?P<address>{_ADDRESS})(?=>)"
)
_EMPHASIS_TAGS = {"*": ["em"], "**": ["strong"], "***": ["strong", "em"], "~~": ["s"]}
_TITLE_MARK = re.compile(r"#{2,6} (?=\S)")
_FENCE = re.compile(r"\s*(`{3,})(.*)")
_TABLE_RULE = re.compile(r"[-:|\s]+")
_CELL_WALL = re.compile(r"(?<!\\)\|")
_MARK = re.compile(r"[>|*`]|[-+.)] (?![^\W\d])")
_CONTAINERS = ("ul", "ol", "li", "blockquote")

# It only says which lines make up which block. No text is taken from it.
_parser = (
    MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "lheading", "reference"])
)


def plain_html(text: str, places: Sequence[int] | None = None) -> SafeString:
    if is_huge(text) and not places:
        return SafeString(slabs(text))
    source = Source(text, places)
    return SafeString(source.prose(0, len(source.lines), source.run))


def code_html(text: str, places: Sequence[int] | None = None) -> SafeString:
    if is_huge(text) and not places:
        return SafeString(slabs(text, is_code=True))
    source = Source(text, places)
    return SafeString(source.code(0, len(source.lines)))


def has_code_or_maths(text: str) -> bool:
    return any(mark in text for mark in ("```", "\\(", *OPENINGS))


def is_past_markdown(text: str) -> bool:
    """Whether it is shown as typed, because laying it out would keep the reader waiting."""
    if is_huge(text) or len(_MARK.findall(text)) > MAX_MARKS:
        return True
    # The parser fills each short row up to its table's width, and a table ends at an empty line.
    cells = width = 0
    for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n") if "|" in text else ():
        if "-" in line and _TABLE_RULE.fullmatch(line.replace(">", "")):
            width = max(width, line.count("|"))
        width = width if line else 0
        cells += width
    return cells > MAX_CELLS


def markdown_html(text: str, places: Sequence[int] | None = None) -> SafeString:
    if is_past_markdown(text):
        return SafeString(f'<div class="text">{plain_html(text, places)}</div>')
    return SafeString("".join(_Layout(Source(text, places)).blocks()))


class _Layout:
    """Goes down the lines once, and writes each, whether or not the parser has put it in a block."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._next_line = 0
        self._follows_blank = False
        self._formulas: dict[int, str] = {}
        self._typeset_characters = self._highlighted_characters = 0
        self._length = max(
            (number + 1 for number, line in enumerate(source.lines) if line.strip()), default=0
        )

    def blocks(self) -> Iterator[str]:
        container_ends: list[int] = []
        for token in self._tokens():
            if token.tag in _CONTAINERS and token.nesting == -1:
                end = container_ends.pop()
                if token.tag in ("li", "blockquote"):
                    yield from self._lines_up_to(end)
                yield f"</{token.tag}>"
            elif token.map and self._next_line <= token.map[0] < self._length:
                first, last = token.map[0], min(token.map[1], self._length)
                if token.tag != "li":
                    yield from self._lines_up_to(first)
                if token.tag in _CONTAINERS:
                    container_ends.append(last)
                    yield f'<{token.tag} dir="{self._direction(first, last)}">'
                else:
                    yield self._leaf(token, first, last)
                    self._next_line, self._follows_blank = last, False
        yield from self._lines_up_to(self._length)

    def _tokens(self) -> list[Token]:
        """A formula's lines would pass for lists, so the parser is shown a fence in their place."""
        source = self._source
        tokens = _parser.parse(source.text)
        if not any(mark in source.text for mark in OPENINGS):
            return tokens
        fenced = {
            number for token in tokens if token.type == "fence" and token.map for number in range(*token.map)
        }
        lines = list(source.lines)
        for first, last in displayed_formulas(source.lines, fenced):
            if html := self._typeset("\n".join(source.lines[first : last + 1])):
                self._formulas[first] = html
                indent = lines[first].removesuffix(lines[first].lstrip())
                lines[first : last + 1] = [
                    f"{indent}~~~",
                    *[f"{indent}x"] * (last - first - 1),
                    f"{indent}~~~",
                ]
        return _parser.parse("\n".join(lines)) if self._formulas else tokens

    def _typeset(self, written: str) -> str:
        self._typeset_characters += len(written)
        return typeset(written) if self._typeset_characters <= MAX_TYPESET_CHARACTERS else ""

    def _lines_up_to(self, last: int) -> Iterator[str]:
        """Those with no block of their own: a number and a full stop, say. One blank line is a margin."""
        for number in range(self._next_line, last):
            if self._source.lines[number].strip():
                yield self._element("p", number, number + 1, self._as_typed(number, number + 1))
                self._follows_blank = False
            elif self._follows_blank:
                yield "<br>"
            else:
                self._follows_blank = True
        self._next_line = max(self._next_line, last)

    def _leaf(self, token: Token, first: int, last: int) -> str:
        if token.type == "fence" and first in self._formulas:
            return f"<div>{_with_its_text(self._formulas[first], self._source.code(first, last))}</div>"
        if token.type == "fence":
            return self._fence(first, last)
        if token.type == "table_open" and _TABLE_RULE.fullmatch(self._source.lines[first + 1]):
            return self._element("table", first, last, self._table(first, last))
        # A last line heads nothing. The page's headings are h1 and h2, and an answer must not pose as them.
        if token.type == "heading_open" and last < self._length:
            return self._element("h3", first, last, self._source.prose(first, last, self._title))
        if token.type == "code_block":
            return self._element("p", first, last, self._as_typed(first, last))
        return self._element("p", first, last, self._source.prose(first, last, self._words))

    def _element(self, tag: str, first: int, last: int, inner: str) -> str:
        spacing = ' class="spaced"' if self._follows_blank else ""
        return f'<{tag} dir="{self._direction(first, last)}"{spacing}>{inner}</{tag}>'

    def _direction(self, first: int, last: int) -> str:
        ways = self._source.directions[first:last]
        return max(("ltr", "rtl"), key=ways.count)

    def _as_typed(self, first: int, last: int) -> str:
        return self._source.prose(first, last, self._source.run)

    def _title(self, start: int, end: int) -> str:
        """What begins with a small letter is more likely a comment in code."""
        mark = _TITLE_MARK.match(self._source.text, start, end)
        if mark and not self._source.text[mark.end()].islower():
            start = mark.end()
        return self._words(start, end)

    def _fence(self, first: int, last: int) -> str:
        source, caption, language = self._source, "", ""
        opening = _FENCE.fullmatch(source.lines[first])
        if opening and last - first > 2 and source.lines[last - 1].strip() == opening[1]:
            if opening[2].strip():
                start, end = source.spans[first]
                name, language = source.run(start + opening.start(2), end), opening[2].split()[0]
                caption = f'<div class="language small muted" dir="ltr">{name}</div>'
            first, last = first + 1, last - 1
        code = source.code(first, last)
        length = source.spans[last - 1][1] - source.spans[first][0]
        if language and self._highlighted_characters + length <= MAX_HIGHLIGHTED_CHARACTERS:
            self._highlighted_characters += length
            code = highlighted(source, first, last, language)
        return f'{caption}<pre dir="ltr">{code}</pre>'

    def _table(self, first: int, last: int) -> str:
        width = len(self._cells(first + 1))
        body = "".join(self._row("td", number, width) for number in range(first + 2, last))
        return f"<thead>{self._row('th', first, width)}</thead><tbody>{body}</tbody>"

    def _row(self, tag: str, number: int, width: int) -> str:
        """In a row of another width, a bar may be a sign, as in |x|."""
        cells = self._cells(number)
        if len(cells) != width:
            return f'<tr><{tag} colspan="{width}">{self._as_typed(number, number + 1)}</{tag}></tr>'
        filled = "".join(f"<{tag}>{self._cell(*cell)}</{tag}>" for cell in cells)
        return f"<tr>{filled}</tr>"

    def _cell(self, start: int, end: int) -> str:
        return f'<bdi dir="{direction(self._source.text[start:end])}">{self._words(start, end)}</bdi>'

    def _cells(self, number: int) -> list[tuple[int, int]]:
        text, (start, end) = self._source.text, self._source.spans[number]
        walls = [start - 1, *(wall.start() for wall in _CELL_WALL.finditer(text, start, end)), end]
        cells = []
        for left, right in pairwise(walls):
            content = text[left + 1 : right].lstrip()
            is_outside = left < start or right == end
            if content or not is_outside:
                cells.append((right - len(content), right - len(content) + len(content.rstrip())))
        return cells

    def _words(self, start: int, end: int, *, is_linked: bool = False) -> str:
        # Inside code, nothing is a mark.
        line = _CODE.sub(
            lambda code: code["ticks"] + "x" * len(code["code"]) + code["ticks"], self._source.text[start:end]
        )
        html, written = [], start
        for found in _INLINE.finditer(line):
            if formatted := self._formatted(found, start, is_linked=is_linked):
                html += [self._source.run(written, start + found.start()), formatted]
                written = start + found.end()
        return "".join(html) + self._source.run(written, end)

    def _formatted(self, found: re.Match[str], offset: int, *, is_linked: bool) -> str:
        """Empty where the marks must stay as they are."""
        source = self._source

        def span(group: str) -> tuple[int, int]:
            return offset + found.start(group), offset + found.end(group)

        if found["code"]:
            start, end = span("code")
            return f'<code dir="{direction(source.text[start:end])}">{source.run(start, end)}</code>'
        if found["formula"]:
            start, end = span("formula")
            formula = self._typeset(source.text[start:end])
            return formula and _with_its_text(formula, source.run(start, end))
        if found["mark"] and _is_whole(found["words"]):
            start, end = span("words")
            html = self._words(start, end, is_linked=is_linked)
            # One asterisk is also a wildcard, as in *draft*.
            if found["mark"] == "*":
                html = source.run(start - 1, start) + html + source.run(end, end + 1)
            for tag in _EMPHASIS_TAGS[found["mark"]]:
                html = f"<{tag}>{html}</{tag}>"
            return html
        if found["image"]:
            name = f'<bdi class="small muted">{source.run(*span("image"))}</bdi>'
            return f"{source.run(*span('caption'))} {name}" if found["caption"] else name
        if found["target"]:
            # The address is in sight, because a made-up one is a fault of the answer.
            link = self._link(span("target"), self._words(*span("title"), is_linked=True))
            address = source.run(span("target")[0] - 1, offset + found.end())
            return f'{link} <bdi class="small muted">{address}</bdi>'
        if found["address"] and not is_linked:
            return self._link(span("address"), source.run(*span("address")))
        return ""

    def _link(self, address: tuple[int, int], inner: str) -> str:
        href = escape(self._source.text[slice(*address)])
        return f'<a href="{href}" target="_blank" rel="noreferrer nofollow">{inner}</a>'


def _with_its_text(formula: str, runs: str) -> str:
    """So that a selection or a search finds it."""
    return f'{formula}<span class="unseen" aria-hidden="true">{runs}</span>'


def _is_whole(words: str) -> bool:
    """Not so the stretch between the marks of `char **p = (char**)q`, or of the mask `**:**:30`."""
    return any(map(str.isalnum, words)) and words.rfind("(") <= words.rfind(")")
