"""A user's file, as a name and its bytes."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import chardet
from django.utils.translation import gettext as _

from labeling.errors import BadFile

MAX_TABLE_BYTES = 1024**3
MAX_DOCUMENT_BYTES = 1024**2

# What editors and spreadsheets save. A longer list makes wrong guesses likelier.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251")


@dataclass(frozen=True)
class TextFile:
    name: str
    data: bytes

    @classmethod
    def read(cls, path: Path, *, limit: int = MAX_TABLE_BYTES) -> Self:
        try:
            if path.stat().st_size > limit:
                cause = _("the file is larger than the limit of %(size)s MB") % {"size": limit // 1024**2}
                raise BadFile([f"{path}: {cause}"])
            return cls(str(path), path.read_bytes())
        except OSError as error:
            raise BadFile([f"{path}: {error.strerror}"]) from error

    @cached_property
    def encoding(self) -> str:
        found = chardet.detect(self.data, include_encodings=ENCODINGS, max_bytes=len(self.data) + 1)
        return found["encoding"] or "utf-8"

    @property
    def encoding_note(self) -> str | None:
        """A code page is a guess, which the user should hear of."""
        if self.encoding.lower().startswith(("utf", "ascii")):
            return None
        return (
            _("The file is not UTF-8, and was read as %s. If its text looks wrong, save it as UTF-8.")
            % self.encoding
        )

    def open(self) -> io.TextIOWrapper:
        # Bytes that do not decode become lone surrogates, which are refused with their line.
        return io.TextIOWrapper(io.BytesIO(self.data), self.encoding, errors="surrogateescape", newline="")

    def refuse_code_fence(self, start: str) -> None:
        """Text copied from a chat comes with one, and a parser's complaint would not name it."""
        if start.startswith("```"):
            raise self.error(None, _("remove the ``` lines around the text"))

    def problem(self, line: int | None, cause: str) -> str:
        if line is None:
            return f"{self.name}: {cause}"
        return _("%(file)s, line %(line)d: %(cause)s") % {"file": self.name, "line": line, "cause": cause}

    def error(self, line: int | None, cause: str) -> BadFile:
        return BadFile([self.problem(line, cause)])
