"""The canaries as a file. The manifest pins the hash of its list, and the list has the hash of each text.

So the server keeps no second copy of a case, and the file still fits its manifest when a text is erased.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from common.files.source_file import TextFile
from reports.manifests.file import Mismatch, hash_of

FORMAT = "jurat-canaries"


@dataclass(frozen=True)
class Entry:
    """`text` has the fields that `judge` is sent. It is None once the case is erased."""

    judge: str
    id: str
    accepted: bool
    text_hash: str
    text: dict[str, Any] | None


def beside(manifest: Path) -> Path:
    return manifest.with_name(f"{manifest.stem}.canaries.json")


def hash_of_text(text: Mapping[str, Any]) -> str:
    return hash_of({"text": text})


def hash_of_list(entries: Iterable[Entry]) -> str:
    return hash_of({"canaries": [[one.judge, one.id, one.accepted, one.text_hash] for one in entries]})


def as_text(entries: Iterable[Entry]) -> str:
    content = {"format": FORMAT, "canaries": [asdict(one) for one in entries]}
    return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def read_canaries(file: TextFile, manifest: Mapping[str, Any]) -> list[Entry]:
    """Its layout may differ, as another line ending or indent does. Nothing else may."""
    try:
        entries = TypeAdapter(list[Entry]).validate_python(json.load(file.open())["canaries"])
        are_texts_whole = all(one.text is None or hash_of_text(one.text) == one.text_hash for one in entries)
        found = hash_of_list(entries)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise file.error(None, _("not a file of canaries; `jurat freeze` writes one")) from None
    if found != manifest["canaries"]["hash"] or not are_texts_whole:
        cause = _("these canaries have been changed, or they are another manifest's")
        raise Mismatch(file.problem(None, cause))
    return entries
