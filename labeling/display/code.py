"""Highlighting for fenced code. It only colours stretches of the stored text, which stays as it is."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from labeling.display.text_spans import Source

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Some lexers take very long over a long line.
MAX_LINE_CHARACTERS = 500
_CLASSES = {
    "Comment": "remark",
    "Keyword": "keyword",
    "Literal.String": "string",
    "Literal.Number": "figure",
    "Name.Function": "name",
    "Name.Class": "name",
    "Name.Tag": "name",
}


def highlighted(source: Source, first: int, last: int, language: str) -> str:
    """Of these lines. Code in no known language stays plain."""
    spans = source.spans[first:last]
    is_short = all(end - start <= MAX_LINE_CHARACTERS for start, end in spans)
    if not (is_short and (lexer := _lexer_for(language.lower()))):
        return source.code(first, last)
    code = "\n".join(source.lines[first:last]) + "\n"
    classes = [""] * len(code)
    for at, kind, text in lexer.get_tokens_unprocessed(code):
        if code.startswith(text, at):
            classes[at : at + len(text)] = [_class_of(kind)] * len(text)
    return "<span>" + "\n".join(_lines(source, spans, classes)) + "</span>"


def _lines(source: Source, spans: list[tuple[int, int]], classes: list[str]) -> Iterator[str]:
    done = 0
    for start, end in spans:
        runs, at = [], start
        for name, same in groupby(classes[done : done + end - start]):
            length = len(list(same))
            runs.append(source.run(at, at + length, f' class="code-{name}"' if name else ""))
            at += length
        done += end - start + 1
        yield "".join(runs)


@lru_cache(maxsize=256)
def _class_of(kind: object) -> str:
    return next((name for prefix, name in _CLASSES.items() if str(kind).startswith(f"Token.{prefix}")), "")


@lru_cache(maxsize=64)
def _lexer_for(language: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
