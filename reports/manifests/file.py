"""The manifest as a file: one canonical JSON object, with the hash of all the rest in it. No database."""

import json
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.source_file import TextFile
from common.text import digest

FORMAT = "jurat-manifest"
# A manifest has the first of these that would read it rightly.
FORMAT_VERSIONS = (1, 2)
MAX_BYTES = 128 * 1024**2


class Mismatch(Refused):
    """The file is a manifest, but not the one that it should be."""

    code = "mismatch"


def hash_of(manifest: Mapping[str, Any]) -> str:
    return digest(_plain({key: value for key, value in manifest.items() if key != "hash"}))


def seal(content: Mapping[str, Any]) -> dict[str, Any]:
    manifest = {"format": FORMAT, "format_version": 1, **content}
    return _plain(manifest) | {"hash": hash_of(manifest)}  # type: ignore[no-any-return]


def as_text(manifest: Mapping[str, Any]) -> str:
    return json.dumps(manifest, sort_keys=True, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def read_manifest(file: TextFile, *, expected_hash: str | None = None) -> dict[str, Any]:
    """Its layout may differ, as another line ending or indent does. Nothing else may."""
    file.refuse_code_fence(file.start(3).decode("latin-1"))
    try:
        manifest = json.load(file.open(), object_pairs_hook=_each_key_once)
        is_manifest = isinstance(manifest, dict) and manifest.get("format") == FORMAT
        found = hash_of(manifest) if is_manifest else ""
    except json.JSONDecodeError as error:
        raise file.error(error.lineno, _("not valid JSON: %(problem)s") % {"problem": error.msg}) from None
    except (ValueError, RecursionError) as error:
        raise file.error(None, _("not a manifest: %(problem)s") % {"problem": error}) from None
    if not is_manifest:
        raise file.error(None, _("not a manifest; `jurat freeze` writes one"))
    if manifest.get("hash") != found:
        raise Mismatch(file.problem(None, _("it has been changed, and no longer matches its hash")))
    if manifest.get("format_version") not in FORMAT_VERSIONS:
        raise file.error(None, _("this manifest is from a later version of Jurat"))
    if expected_hash is not None and expected_hash.strip().lower().removeprefix("sha256:") != found:
        raise Mismatch(
            file.problem(None, _("its hash is %(hash)s, not the one that was pinned") % {"hash": found})
        )
    return dict(manifest)


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader that takes the first of two values would see another manifest than the one that was hashed."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(_("a key is given twice"))
    return found


def _plain(value: Any) -> Any:
    """1.0 is 1, as a JSON tool in another language would write it."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
