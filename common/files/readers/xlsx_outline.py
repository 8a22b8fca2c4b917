"""What a sheet's XML says beside its values, which the streaming reader does not offer.

It is searched as bytes, in a small part of the time that parsing takes, so a preview can name all of it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Self

from django.utils.translation import gettext as _
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from common.files.limits import MAX_COLUMNS
from common.language.formats import numeral
from common.text import listed, quoted

MAX_NAMED = 20
_CHUNK_BYTES = 1024**2
_LONGEST_TAG = 1000
_TAG = re.compile(
    rb"""<(?:\w{1,20}:)?(
        mergeCell
        | (?:row|col)(?=[^<>]*\s(?:hidden=["'](?:1|true)|(?:ht|width)=["']0(?:\.0+)?["']))
        | c(?=\s[^<>]*(?<=\s)t=["']e["'])
    )(\s[^<>]*)>""",
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""\s(\w+)=["']([^"']*)""")


@dataclass
class Outline:
    # By first row: each one's column, from 0, and its last row.
    merges: dict[int, set[tuple[int, int]]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    errors: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, source: IO[bytes]) -> Self:
        outline, tail = cls(), b""
        while chunk := source.read(_CHUNK_BYTES):
            for name, rest in _TAG.findall(tail + chunk):
                outline._add(name, dict(_ATTRIBUTE.findall(rest.decode())), is_empty=rest.endswith(b"/"))
            tail = chunk[-_LONGEST_TAG:]
        return outline

    def notes(self, header: Sequence[str], header_row: int) -> Iterator[str]:
        if rows := sorted(number for number in self.hidden_rows if number > header_row):
            yield _("Hidden rows, read like the others: %(rows)s. Delete any that you do not mean.") % {
                "rows": _some(_runs(rows))
            }
        names = [quoted(name) for index, name in enumerate(header) if name and index in self.hidden_columns]
        if names:
            yield _("Hidden columns, read like the others: %(columns)s.") % {"columns": _some(names)}
        if cells := sorted(self.errors, key=coordinate_to_tuple):
            yield _("Cells that show an error such as #NAME?, read as empty: %(cells)s.") % {
                "cells": _some(cells)
            }

    def _add(self, tag: bytes, attributes: dict[str, str], *, is_empty: bool) -> None:
        if tag == b"mergeCell":
            column, first, _last_column, last = (end or 0 for end in range_boundaries(attributes["ref"]))
            self.merges.setdefault(first, set()).add((column - 1, last))
        elif tag == b"col":
            last = min(int(attributes["max"]), MAX_COLUMNS)
            self.hidden_columns.update(range(max(int(attributes["min"]) - 1, 0), last))
        elif tag == b"row" and "r" in attributes and not is_empty:
            self.hidden_rows.add(int(attributes["r"]))
        elif tag == b"c" and "r" in attributes:
            self.errors.add(attributes["r"])


def _runs(numbers: Sequence[int]) -> list[str]:
    """3, 4, 5 and 9 are 3–5 and 9."""
    runs: list[tuple[int, int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1] = runs[-1][0], number
        else:
            runs.append((number, number))
    return [str(first) if first == last else f"{first}–{last}" for first, last in runs]


def _some(names: Sequence[str]) -> str:
    if len(names) <= MAX_NAMED:
        return listed(names)
    return _("%(names)s and %(count)s more") % {
        "names": listed(names[:MAX_NAMED]),
        "count": numeral(len(names) - MAX_NAMED),
    }
