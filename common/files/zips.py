"""Zip files other than workbooks: a table with its images, or an Inspect log. Nothing is unpacked to disk."""

import posixpath
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import BinaryIO
from unicodedata import normalize
from urllib.parse import unquote

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.files.limits import MAX_UNPACKED_RATIO, MAX_UNZIPPED_BYTES, UNPACKED_BYTES_ALWAYS_TAKEN
from common.language.formats import numeral
from common.text import listed, quoted

# Inspect packs with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif")


class Zipped:
    """Its methods raise Refused, with a cause that does not name the zip."""

    def __init__(self, open_stream: Callable[[], BinaryIO]) -> None:
        self._open_stream = open_stream
        try:
            with open_stream() as stream, zipfile.ZipFile(stream) as archive:
                entries = archive.infolist()
        except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
            entries = []
        self._entries = {entry.filename: entry for entry in entries if not _is_clutter(entry.filename)}

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    @property
    def is_office_file(self) -> bool:
        """Or is damaged, which the reader of workbooks will say."""
        return not self._entries or not {"[Content_Types].xml", "mimetype"}.isdisjoint(self._entries)

    @property
    def is_inspect_log(self) -> bool:
        return "_journal/start.json" in self._entries or {"header.json", "summaries.json"} <= {*self._entries}

    @cached_property
    def table_name(self) -> str:
        tables = [name for name in self._entries if name.lower().endswith(TABLE_SUFFIXES)]
        if not tables:
            raise Refused(_("this zip holds no table; put one CSV, XLSX or JSON Lines file in it"))
        if len(tables) > 1:
            raise Refused(
                _("this zip holds several tables, and may hold one: %(files)s")
                % {"files": listed(map(quoted, tables[:5]))}
            )
        return tables[0]

    def read(self, name: str, limit: int = MAX_UNZIPPED_BYTES) -> bytes:
        """Python unpacks no more of an entry than it declares."""
        entry = self._entries[name]
        if entry.file_size > limit:
            cause = ngettext(
                "%(name)s is larger than the limit of %(count)s byte",
                "%(name)s is larger than the limit of %(count)s bytes",
                limit,
            )
            raise Refused(cause % {"name": quoted(name), "count": numeral(limit)})
        if entry.file_size > max(UNPACKED_BYTES_ALWAYS_TAKEN, MAX_UNPACKED_RATIO * entry.compress_size):
            cause = ngettext(
                "%(name)s unpacks to more than %(count)d time its size",
                "%(name)s unpacks to more than %(count)d times its size",
                MAX_UNPACKED_RATIO,
            )
            raise Refused(cause % {"name": quoted(name), "count": MAX_UNPACKED_RATIO})
        try:
            return self._archive.read(name)
        except Exception:
            # Each method of packing has errors of its own.
            raise Refused(
                _("%(file)s cannot be unpacked. It is damaged, or has a password") % {"file": quoted(name)}
            ) from None

    def find(self, path: str) -> str | None:
        """The file that a table means by this path: beside the table, or else the only one of that name."""
        for spelling in (_plain(path), _plain(unquote(path))):
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(_plain(self.table_name)), spelling))
            namesakes = self._by_last_name.get(posixpath.basename(spelling), [])
            exact = [name for name in namesakes if _plain(name) == beside]
            ending = [name for name in namesakes if _end_alike(spelling, _plain(name))]
            if len(found := exact or ending) == 1:
                return found[0]
        return None

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        stream = self._open_stream()
        weakref.finalize(self, stream.close)
        return zipfile.ZipFile(stream)

    @cached_property
    def _by_last_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._entries:
            names[posixpath.basename(_plain(name))].append(name)
        return names


def _plain(path: str) -> str:
    """As Windows and macOS spell one."""
    return posixpath.normpath(normalize("NFC", path.strip()).replace("\\", "/").casefold())


def _end_alike(first: str, second: str) -> bool:
    """One may have the folders above, as `C:/work/shots/1.png` has for `shots/1.png`."""
    shorter, longer = sorted([first, second], key=len)
    return f"/{longer}".endswith(f"/{shorter}")


def _is_clutter(name: str) -> bool:
    """Folders, and what a system or a spreadsheet leaves in them."""
    return (
        name.endswith("/") or name.startswith("__MACOSX/") or posixpath.basename(name).startswith((".", "~$"))
    )
