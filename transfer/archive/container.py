"""The archive as a file: a zip of JSON Lines tables, and an index with the hash of each. No database."""

import hashlib
import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from common.errors import BadFile, Refused
from common.text import quoted

FORMAT = "jurat-archive"
FORMAT_VERSION = 1
INDEX = "archive.json"

MAX_INDEX_BYTES = 1024**2
MAX_ROW_BYTES = 256 * 1024**2
# Archives are packed at level 1, which shrinks nothing more than about 230 times. So none of them is refused.
MAX_GROWTH = 300
ANY_GROWTH_BYTES = 16 * 1024**2

Row = dict[str, Any]


def pack(stream: BinaryIO, tables: Iterable[tuple[str, Iterable[Row]]], *, now: datetime) -> dict[str, int]:
    """The number of rows in each table."""
    encode = json.JSONEncoder(separators=(",", ":"), default=_as_text).encode
    listed = {}
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, rows in tables:
            digest, count = hashlib.sha256(), 0
            with archive.open(f"{name}.jsonl", "w", force_zip64=True) as member:
                for row in rows:
                    line = f"{encode(row)}\n".encode()
                    if len(line) > MAX_ROW_BYTES:
                        raise Refused(f"A row of {name} is too large for an archive.", "too_large")
                    member.write(line)
                    digest.update(line)
                    count += 1
            listed[name] = {"rows": count, "sha256": digest.hexdigest()}
        index = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "made_by": f"Jurat {version('jurat')}",
            "made_at": now.isoformat(timespec="seconds"),
            "tables": listed,
        }
        archive.writestr(INDEX, json.dumps(index, indent=2) + "\n")
    return {name: entry["rows"] for name, entry in listed.items()}  # type: ignore[misc]


def _as_text(value: datetime | bytes | memoryview) -> str:
    return value.isoformat() if isinstance(value, datetime) else b64encode(value).decode()


class Archive:
    """One that has been checked from end to end. Nothing is ever unpacked to disk."""

    def __init__(self, path: Path, zipped: ZipFile) -> None:
        self.path, self._zipped = path, zipped
        # Whoever unpacks an archive to look inside, and packs it again, packs its folder too.
        found = [name for name in zipped.namelist() if name.rpartition("/")[2] == INDEX]
        if len(found) != 1:
            raise self.error("this is not a project archive; `jurat project export` writes one")
        self._folder = found[0].removesuffix(INDEX)
        self._check_size()
        self.tables = self._read_index()
        for name, digest in self.tables.items():
            with self._open(f"{name}.jsonl") as member:
                if hashlib.file_digest(member, "sha256").hexdigest() != digest:
                    raise self.damaged(f"{quoted(name)} does not match its hash")

    def lines(self, table: str) -> Iterator[bytes]:
        """None for a table that was added after the archive was made."""
        if table in self.tables:
            with self._open(f"{table}.jsonl") as member:
                while line := member.readline(MAX_ROW_BYTES + 1):
                    if len(line) > MAX_ROW_BYTES:
                        raise self.damaged(f"a row of {table} is too large")
                    yield line

    def error(self, cause: str) -> BadFile:
        return BadFile([f"{self.path}: {cause}"])

    def damaged(self, cause: object) -> BadFile:
        return self.error(f"the archive is damaged: {cause}")

    def too_new(self) -> BadFile:
        return self.error("this archive is from a later version of Jurat; upgrade this server first")

    @contextmanager
    def _open(self, name: str) -> Iterator[Any]:
        try:
            entry = self._zipped.getinfo(self._folder + name)
        except KeyError:
            raise self.damaged(f"it has no {quoted(name)}") from None
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or entry.flag_bits & 1:
            raise self.error("it has been packed again, with a password or an unusual method")
        try:
            with self._zipped.open(entry) as member:
                yield member
        except (BadZipFile, EOFError, NotImplementedError, OSError, UnicodeError, zlib.error):
            raise self.damaged(f"{quoted(name)} cannot be unpacked") from None

    def _check_size(self) -> None:
        """Python unpacks no more of an entry than it declares."""
        unpacked = sum(entry.file_size for entry in self._zipped.infolist())
        if unpacked > max(ANY_GROWTH_BYTES, MAX_GROWTH * self.path.stat().st_size):
            raise self.error(f"it unpacks to over {MAX_GROWTH} times its size, as no real archive does")

    def _read_index(self) -> dict[str, str]:
        with self._open(INDEX) as member:
            text = member.read(MAX_INDEX_BYTES)
        try:
            index = json.loads(text)
            if index["format"] != FORMAT:
                raise ValueError
            if index["format_version"] > FORMAT_VERSION:
                raise self.too_new()
            return {name: entry["sha256"] for name, entry in index["tables"].items()}
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            raise self.damaged(f"{INDEX} cannot be read") from None


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    try:
        zipped = ZipFile(path)
    except OSError as error:
        raise BadFile([f"{path}: {error.strerror}"]) from None
    except (BadZipFile, NotImplementedError, ValueError):
        cause = "this is not a project archive, or not all of one; `jurat project export` writes one"
        raise BadFile([f"{path}: {cause}"]) from None
    with zipped:
        yield Archive(path, zipped)
