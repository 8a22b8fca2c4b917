"""What every tool's reader does alike: going through the records, naming places and counting notes."""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.columns import Columns
from common.files.limits import MAX_ROW_CHARACTERS, nested_too_deep
from common.files.shapes import Record
from common.files.sheets.entries import Entry
from common.files.source_file import PIECE_CHARACTERS, TextFile
from common.files.tables import read_records
from common.language.formats import numeral
from common.text import is_storable

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

# By these the header of a CSV file is told from a title above it, and from a table quoted below it.
_KNOWN_COLUMNS = (
    *("id", "input", "answer", "context", "reference", "baseline", "candidate", "user_input", "response"),
    *("retrieved_contexts", "actual_output", "retrieval_context", "scenario", "turns", "annotation_id"),
    *("conversation", "output"),
)
_PUNCTUATION = re.compile(r"[\s,:]*")


def records_of(file: TextFile, notes: list[str]) -> Iterator[tuple[int, Record | Refused]]:
    return read_records(file, Columns((), _KNOWN_COLUMNS, {}), notes)


class Reader(ABC):
    """A row is what becomes one entry: a record of the file, unless the tool nests them in a document."""

    name: str
    # For the user, as a whole sentence.
    read_as: "StrOrPromise"
    gives_conversations = False
    # Some of its files fit a table of cases too, and were read as one when `message_format` was 1.
    was_plain_table = False

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.notes: list[str] = []
        self._counts: Counter[str] = Counter()

    @staticmethod
    @abstractmethod
    def knows(first: Record) -> bool:
        """Whether a file that starts with this record is the tool's."""

    @abstractmethod
    def entry(self, row: Record) -> Entry:
        """Raises Refused for a row of the wrong shape."""

    def rows(self) -> Iterator[tuple[int, Record | Refused]]:
        return records_of(self.file, self.notes)

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def count(self, note: str, times: int = 1) -> None:
        """For a note with a `count` in it."""
        if times:
            self._counts[note] += times

    def __iter__(self) -> Iterator[tuple[int, Entry | Refused]]:
        self.notes.clear()
        self._counts.clear()
        for line, row in self.rows():
            yield line, row if isinstance(row, Refused) else self._checked_entry(row)
        self.notes += [note % {"count": numeral(count)} for note, count in self._counts.items()]

    def _checked_entry(self, row: Record) -> Entry | Refused:
        try:
            entry = self.entry(row)
        except Refused as refusal:
            return refusal
        except RecursionError:
            return Refused(nested_too_deep())
        for said in filter(None, [*entry.votes, entry.label, *entry.verdicts]):
            if not all(map(is_storable, [said.by, said.note, *said.answers, *said.answers.values()])):
                return Refused(
                    _("A vote or verdict has a NUL or a broken character, which cannot be stored.")
                )
        return entry

    def rows_inside(
        self, document: Record, line: int, path: Sequence[str]
    ) -> Iterator[tuple[int, Record | Refused]]:
        """The objects of the list at `path`, each with the line that it starts on."""
        items: object = document
        for key in path:
            items = items.get(key) if isinstance(items, dict) else None
        if not isinstance(items, list):
            yield line, Refused(_("%(name)s must be a list.") % {"name": ".".join(path)})
            return
        lines: Iterator[int] = repeat(line)
        if items and self.file.first_line == "{":
            text = self.file.open().read(MAX_ROW_CHARACTERS + 2 * PIECE_CHARACTERS)
            lines = _lines_of_items(text, line, path, len(items))
        for index, (start, item) in enumerate(zip(lines, items, strict=False)):
            place = f"{'.'.join(path)}[{index}]"
            yield (
                start,
                item
                if isinstance(item, dict)
                else Refused(_("%(name)s must be an object.") % {"name": place}),
            )


def _lines_of_items(text: str, line: int, path: Sequence[str], items: int) -> Iterator[int]:
    """The parser keeps no positions, so this steps over the text of a document that it has accepted."""
    # Only the file's first document is looked into, and only if it is spread over lines.
    opening = re.match(r"\s*\{[ \t]*(?=\r?\n)", text)
    if opening is None or text.count("\n", 0, opening.end()) + 1 != line:
        yield from repeat(line, items)
        return
    decoder = json.JSONDecoder(parse_int=str)

    def step(position: int) -> tuple[object, int, int]:
        start = gap.end() if (gap := _PUNCTUATION.match(text, position)) else position
        value, end = decoder.raw_decode(text, start)
        return value, start, end

    position = opening.end()
    for depth, key in enumerate(path, start=1):
        name, _start, position = step(position)
        while name != key:
            name, _start, position = step(step(position)[2])
        position = text.index("[" if depth == len(path) else "{", position) + 1
    counted = opening.end()
    for _index in range(items):
        _item, start, position = step(position)
        line, counted = line + text.count("\n", counted, start), start
        yield line
