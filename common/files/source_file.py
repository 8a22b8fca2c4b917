"""A user's file, as a name and its bytes. One on disk is read from there, and so costs no memory.

A zip with a table in it reads as that table.
"""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, dropwhile
from pathlib import Path, PurePath
from typing import BinaryIO, Self

import chardet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import BadFile, Refused
from common.files.limits import MAX_ROW_CHARACTERS
from common.files.zips import Zipped
from common.language.formats import numeral
from common.language.punctuation import captioned

MAX_TABLE_BYTES = 1024**3
MAX_DOCUMENT_BYTES = 1024**2
ENCODING_SAMPLE_BYTES = 8 * 1024**2
# Text is read so much at a time, since a whole file may be one line.
PIECE_CHARACTERS = 1024**2

_BREAKS = ("\n", "\r")
_ZIP_SIGNATURE = b"PK\x03\x04"
_LONG_ASCII = re.compile(rb"(?<![\t-~])[\t-~]{34,}")


@dataclass(frozen=True)
class TextFile:
    name: str
    source: bytes | Path

    @classmethod
    def read(cls, path: Path, *, limit: int = MAX_TABLE_BYTES) -> Self:
        try:
            if path.stat().st_size > limit:
                cause = _("the file is larger than the limit of %(size)s MB") % {
                    "size": numeral(limit // 1024**2)
                }
                raise BadFile([captioned(path, cause)])
            with path.open("rb") as stream:
                # A pipe can be read only once.
                return cls(str(path), path if stream.seekable() else stream.read())
        except OSError as error:
            raise BadFile([captioned(path, error.strerror)]) from error

    @cached_property
    def encoding(self) -> str:
        # English around a few lines of Chinese would outweigh them. UTF-16 needs its bytes kept in pairs.
        sample = _LONG_ASCII.sub(
            lambda run: run[0][: 16 + len(run[0]) % 2] + run[0][-16:], self.start(ENCODING_SAMPLE_BYTES)
        )
        # With the code pages of DOS and old Macs, it takes many a Windows-1252 file for one of theirs.
        era = chardet.EncodingEra.MODERN_WEB
        found = chardet.detect(sample, encoding_era=era, prefer_superset=False, max_bytes=len(sample) + 1)
        return (found["encoding"] or "ascii").replace("ascii", "utf-8")

    @cached_property
    def digest(self) -> str:
        with self.as_sent() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[arg-type]

    @property
    def size(self) -> int:
        return len(self.source) if isinstance(self.source, bytes) else self.source.stat().st_size

    @cached_property
    def zipped(self) -> Zipped | None:
        with self.as_sent() as stream:
            zipped = Zipped(self.as_sent) if stream.read(4) == _ZIP_SIGNATURE else None
        return None if zipped is None or zipped.is_office_file else zipped

    @property
    def is_inspect_log(self) -> bool:
        return self.zipped is not None and self.zipped.is_inspect_log

    @cached_property
    def is_workbook(self) -> bool:
        return not self.is_inspect_log and self.start(4) == _ZIP_SIGNATURE

    @property
    def is_text(self) -> bool:
        return not (self.is_workbook or self.is_inspect_log)

    @property
    def suffix(self) -> str:
        return PurePath(self._table_inside[0] if self._table_inside else self.name).suffix.lower()

    @cached_property
    def is_json(self) -> bool:
        """Raises UnicodeError."""
        if not self.is_text or self.suffix in (".csv", ".tsv"):
            return self.is_inspect_log
        return self.suffix in (".json", ".jsonl", ".ndjson") or self.first_line.startswith(("{", "["))

    @property
    def first_line(self) -> str:
        """Of a very long one, only its start."""
        return next(filter(None, map(str.strip, self._pieces())), "")

    @cached_property
    def is_one_line_list(self) -> bool:
        """As programs write JSON. A line would be no place to point to, so its items are counted."""
        with suppress(UnicodeError):
            if not self.first_line.startswith("["):
                return False
            pieces = dropwhile(str.isspace, self._pieces())
            next((piece for piece in pieces if piece.endswith(_BREAKS)), None)
            return all(map(str.isspace, pieces))
        return False

    @property
    def encoding_note(self) -> str | None:
        """A code page is a guess, which the user should hear of."""
        if not self.is_text or self.encoding.lower().startswith("utf"):
            return None
        return _(
            "The file is not UTF-8, and was read as %(encoding)s. If its text looks wrong, save it as UTF-8."
        ) % {"encoding": self.encoding}

    def count_lines(self) -> int | None:
        """None where places are not lines, and for broken text, which its reader will refuse."""
        with suppress(UnicodeError):
            return sum(1 for _line in self._pieces()) if self.is_text and not self.is_one_line_list else None
        return None

    def binary(self) -> BinaryIO:
        return io.BytesIO(self._table_inside[1]) if self._table_inside else self.as_sent()

    def start(self, size: int) -> bytes:
        with self.binary() as stream:
            return stream.read(size)

    def open(self) -> io.TextIOWrapper:
        # Bytes that do not decode become lone surrogates, which are refused with their line.
        return io.TextIOWrapper(self.binary(), self.encoding, errors="surrogateescape", newline="")

    def lines(self) -> Iterator[str]:
        """One that is too long is refused without being held."""
        with self.open() as text:
            # No variable here keeps a long line, so that its reader can let go of it.
            yield from iter(partial(self._next_line, text, count(1)), "")

    def refuse_code_fence(self, start: str) -> None:
        """Text copied from a chat comes with one, and a parser's complaint would not name it."""
        if start.startswith("```"):
            raise self.error(None, _("remove the ``` lines around the text"))

    def problem(self, line: int | None, cause: str) -> str:
        if line is None:
            return captioned(self.name, cause)
        problems = {
            "row": _("%(file)s, row %(number)d: %(cause)s"),
            "sample": _("%(file)s, sample %(number)d: %(cause)s"),
            "item": _("%(file)s, item %(number)d: %(cause)s"),
            "line": _("%(file)s, line %(number)d: %(cause)s"),
        }
        return problems[self._unit] % {"file": self.name, "number": line, "cause": cause}

    def first_is_on(self, line: int) -> str:
        """To follow a sentence about several rows."""
        places = {
            "row": _("The first is on row %(number)d."),
            "sample": _("The first is in sample %(number)d."),
            "item": _("The first is in item %(number)d."),
            "line": _("The first is on line %(number)d."),
        }
        return places[self._unit] % {"number": line}

    def error(self, line: int | None, cause: str) -> BadFile:
        return BadFile([self.problem(line, cause)])

    @property
    def _unit(self) -> str:
        """What the numbers of its places count."""
        if self.is_workbook:
            return "row"
        if self.is_inspect_log:
            return "sample"
        return "item" if self.is_one_line_list else "line"

    def _pieces(self) -> Iterator[str]:
        """The lines, with each long one in several pieces."""
        with self.open() as text:
            yield from iter(partial(text.readline, PIECE_CHARACTERS), "")

    def _next_line(self, text: io.TextIOWrapper, numbers: Iterator[int]) -> str:
        line, number = text.readline(PIECE_CHARACTERS), next(numbers)
        if len(line) == PIECE_CHARACTERS and not line.endswith("\n"):
            length = self._measure_rest(line, text, number)
            for done in range(0, length, PIECE_CHARACTERS):
                # This grows the line in place. Read at once, it would be held three times over.
                line += text.read(min(PIECE_CHARACTERS, length - done))
        return line

    def _measure_rest(self, start: str, text: io.TextIOWrapper, number: int) -> int:
        """The characters left in the line. They are still to be read."""
        place, length = text.tell(), 0
        if start.endswith("\r"):
            length = int(text.read(1) == "\n")
        else:
            while piece := text.readline(PIECE_CHARACTERS):
                length += len(piece)
                if len(start) + length > MAX_ROW_CHARACTERS:
                    raise self.error(number, row_too_long())
                if piece.endswith(_BREAKS):
                    # A CR that ends a piece may have its LF in the next.
                    length += piece.endswith("\r") and text.read(1) == "\n"
                    break
        text.seek(place)
        return length

    def as_sent(self) -> BinaryIO:
        return io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")

    @cached_property
    def _table_inside(self) -> tuple[str, bytes] | None:
        if self.zipped is None or self.is_inspect_log:
            return None
        try:
            return self.zipped.table_name, self.zipped.read(self.zipped.table_name)
        except Refused as refusal:
            raise self.error(None, str(refusal)) from None


def row_too_long() -> str:
    cause = ngettext(
        "A row or JSON object is longer than %(count)s character. Split it into smaller ones.",
        "A row or JSON object is longer than %(count)s characters. Split it into smaller ones.",
        MAX_ROW_CHARACTERS,
    )
    return cause % {"count": numeral(MAX_ROW_CHARACTERS)}
