"""A Python function as the operator names it, and the hash of its source. No database."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from django.utils.translation import gettext as _

from common.errors import Refused
from common.text import digest, quoted

MAX_SOURCE_FILES = 2_000


@dataclass(frozen=True)
class Function:
    """All its paths are absolute."""

    file: str
    name: str
    python: str
    sources: tuple[str, ...] = ()

    @classmethod
    def typed(cls, reference: str, python: str | None = None, sources: Sequence[str | Path] = ()) -> Self:
        """From FILE.py:NAME. By default, the Python is the one that `python` starts here."""
        file, colon, name = reference.rpartition(":")
        if not (colon and file.endswith(".py") and name.isidentifier()):
            raise Refused(_("Name the function like judge.py:check."), "bad_function")
        found = shutil.which(python) if python else shutil.which("python") or shutil.which("python3")
        if found is None:
            raise Refused(
                _("There is no Python %(python)s. Name one with --python.")
                % {"python": quoted(python or "python")},
                "no_python",
            )
        # A virtual environment's Python is a link, which must not be followed.
        function = cls(_absolute(file), name, _absolute(found), tuple(map(_absolute, sources)))
        function.source_hash()
        return function

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"

    def source_hash(self) -> str:
        """The same in any checkout: where the files lie is no part of it, and nor are their line endings."""
        try:
            own = _hash_of(Path(self.file))
            others = {(name, _hash_of(path)) for name, path in self._other_files()}
        except OSError as error:
            names = {"path": quoted(str(error.filename)), "cause": error.strerror}
            raise Refused(
                _("Cannot read the function's source %(path)s: %(cause)s.") % names, "no_source"
            ) from None
        return digest([self.name, own, sorted(others)])

    def stamps(self) -> list[tuple[int, int]] | None:
        """Quick to take. While these stay the same, so does the hash. None if a file cannot be read."""
        try:
            files = [Path(self.file), *(path for _name, path in self._other_files())]
            return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]
        except (OSError, Refused):
            return None

    def _other_files(self) -> Iterator[tuple[str, Path]]:
        count = 0
        for source in map(Path, self.sources):
            for name, path in _files_in(source) if source.is_dir() else [(source.name, source)]:
                count += 1
                if count > MAX_SOURCE_FILES:
                    cause = _("A function's source is up to %(limit)d files. Name only its own.")
                    raise Refused(cause % {"limit": MAX_SOURCE_FILES}, "too_large")
                if not path.samefile(self.file):
                    yield name, path


def _files_in(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from _files_in(path, f"{prefix}{path.name}/")
        else:
            yield prefix + path.name, path


def _hash_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _absolute(path: str | Path) -> str:
    return str(Path(path).expanduser().absolute())
