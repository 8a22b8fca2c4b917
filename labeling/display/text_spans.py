"""Stretches of a stored text as HTML that knows where they came from.

Each run is a span whose `data-at` is its offset in the stored text, in code points. That is how a selection
becomes evidence. A browser would turn CR LF into LF, so a span holds a line break only in a very long text.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from html import escape
from itertools import groupby, pairwise

from labeling.display.direction import direction, line_directions

_LINE_BREAK = re.compile(r"\r\n|\r|\n")

# Past these, an element for each line would take seconds to make and to lay out.
MAX_LINES = 2000
MAX_CHARACTERS = 100_000
# It ends with a line, unless that is very long. CR and LF stay together.
_SLAB = re.compile(r".{1,2000}+(?:(?<=\r)\n|(?<=[\r\n])|[^\r\n]{0,8000}+(?:\r\n|\r|\n)?)", re.DOTALL)
_LONE_CR = re.compile(r"\r(?!\n)")


def is_huge(text: str) -> bool:
    return len(text) > MAX_CHARACTERS or max(text.count("\n"), text.count("\r")) > MAX_LINES


def slabs(text: str, *, is_code: bool = False) -> str:
    """A huge text as a few large runs, which a browser lays out only as they come into sight."""
    html = []
    for slab in _SLAB.finditer(text):
        # Both changes keep the number of characters, by which evidence counts.
        shown = _LONE_CR.sub("\n", escape(slab[0], quote=False)).replace("\r", "&#13;")
        way = "ltr" if is_code else direction(slab[0])
        html.append(f'<span class="lines slab" dir="{way}" data-at="{slab.start()}">{shown}</span>')
    return "".join(html)


class Source:
    """`places` has the stored offset of each character, where the text is stored inside a longer one."""

    def __init__(self, text: str, places: Sequence[int] | None = None) -> None:
        self.text, self._places = text, places
        breaks = [edge for found in _LINE_BREAK.finditer(text) for edge in found.span()]
        self.spans = list(zip([0, *breaks[1::2]], [*breaks[::2], len(text)], strict=True))
        self.lines = [text[start:end] for start, end in self.spans]

    @cached_property
    def directions(self) -> list[str]:
        return line_directions(self.lines)

    def run(self, start: int, end: int, attributes: str = "") -> str:
        edges = [start, end]
        if places := self._places:
            edges[1:1] = (at for at in range(start + 1, end) if places[at] != places[at - 1] + 1)
        return "".join(
            f'<span data-at="{places[first] if places else first}"{attributes}>'
            f"{escape(self.text[first:last])}</span>"
            for first, last in pairwise(edges)
            if first < last
        )

    def code(self, first: int, last: int) -> str:
        """In a span, because a browser drops a line break at the start of a `pre`."""
        return "<span>" + "\n".join(self.run(*span) for span in self.spans[first:last]) + "</span>"

    def prose(self, first: int, last: int, words: Callable[[int, int], str]) -> str:
        """Lines, each with its indent and its direction. `words` renders what follows the indent."""
        stretches = []
        for way, numbers in groupby(range(first, last), key=self.directions.__getitem__):
            lines = "\n".join(self._line(number, words) for number in numbers)
            # A block's last line break shows nothing, so an empty last line needs a second one.
            ending = "\n" if lines.endswith("\n") else ""
            stretches.append(f'<span class="lines" dir="{way}">{lines}{ending}</span>')
        return "".join(stretches)

    def _line(self, number: int, words: Callable[[int, int], str]) -> str:
        start, end = self.spans[number]
        indented = end - len(self.lines[number].lstrip(" \t"))
        return self.run(start, indented, ' class="indent"') + words(indented, end)
