"""Laying out text for a terminal."""

import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table

from reports.render import wording

WIDTH = 110


def as_text(parts: Iterable[RenderableType]) -> str:
    output = io.StringIO()
    console = Console(file=output, width=WIDTH, color_system=None, markup=False, emoji=False, highlight=False)
    for part in parts:
        console.print(printable(part) if isinstance(part, str) else part)
    return "".join(line.rstrip() + "\n" for line in output.getvalue().splitlines())


def figure(shown: wording.Figure) -> str:
    return wording.with_basis(shown)


def section(title: str, rows: Iterable[Sequence[str]]) -> Iterator[RenderableType]:
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*map(printable, row))
    yield from ("", title, Padding.indent(table, 2))


def bullets(notes: Sequence[str]) -> Iterator[RenderableType]:
    if notes:
        table = Table.grid(padding=(0, 1))
        for note in notes:
            table.add_row("-", printable(note))
        yield from ("", table)


def printable(text: str) -> str:
    """A control character in users' text could move the cursor, or rewrite what is on the screen."""
    return "".join(" " if unicodedata.category(character) == "Cc" else character for character in text)
