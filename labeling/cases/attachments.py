"""Images and files in a case. No database.

An image is stored once, and a case has its address: `data:image/png;sha256,HASH`. Experts and judges both
read the case `with_placeholders`, which names each image and says what neither of them can have. Those words
are part of a message format, so they are not translated.
"""

import hashlib
import re
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from common.files.traces.parts import as_image, first_of, kind_of, text_part

STORED_IMAGE = re.compile(r"data:(image/(?:png|jpeg|webp|gif));sha256,([0-9a-f]{64})")
INLINE_IMAGE = re.compile(r"data:(image/(?:png|jpe?g|webp|gif));base64,([A-Za-z0-9+/]++={0,2})")
IMAGE_NAME = re.compile(r"\[Image [0-9a-f]{8}\]")
NOT_SHOWN = "[Not shown: "

_FILE_TYPES = (
    *("image", "input_image", "image_url", "file", "input_file", "document"),
    *("audio", "input_audio", "video", "video_url", "blob", "uri"),
)
# A tool's record of a file, with its name and size, has no such key.
_HOLDS_A_FILE = re.compile("data|ur[li]|source|content|base64|^file(_id)?$|image|audio|video|document")
_LONGEST_DETAIL = 300


def with_placeholders(value: Any) -> Any:
    """Of one field. Every part keeps its place, so evidence is numbered alike in both."""
    return change_texts(change_parts(value, _placeholder_for), _with_image_names)


def with_files_left_out(value: Any) -> Any:
    """The same, but images stay."""
    return change_parts(value, lambda part: _placeholder_for(part) if is_left_out(part) else part)


def images_in(value: Any) -> dict[str, str]:
    """Each one's address, by the name that stands in its place. Cases from 0.1.0 hold their images' data."""
    found = [*map(_image_address, parts_in(value)), *stored_addresses_in(value)]
    return {_name_of(address): address for address in found if address}


def stored_addresses_in(value: Any) -> list[str]:
    return [
        found[0] for text in texts_in(value) if ";sha256," in text for found in STORED_IMAGE.finditer(text)
    ]


def image_digests_in(value: Any) -> set[str]:
    """Also of those whose data a case from 0.1.0 holds."""
    return {address.partition(",")[2] for address in stored_addresses_in(change_texts(value, as_stored))}


def with_data(value: Any, data: Mapping[str, str]) -> Any:
    """`data` has a data address for each stored one."""
    if not data:
        return value
    return change_texts(
        value, lambda text: STORED_IMAGE.sub(lambda found: data.get(found[0], found[0]), text)
    )


def as_stored(text: str) -> str:
    """With the address that an import would give each image in it."""

    def address(found: re.Match[str]) -> str:
        with suppress(ValueError):
            return f"data:image/png;sha256,{hashlib.sha256(b64decode(found[2])).hexdigest()}"
        return found[0]

    return INLINE_IMAGE.sub(address, text)


def is_left_out(part: dict[str, Any]) -> bool:
    """A linked image, a PDF or a recording, say."""
    if kind_of(part) == "document" and isinstance(part.get("source"), dict):
        return kind_of(part["source"]) not in ("text", "content")
    is_record = kind_of(part) == "file" and not any(_HOLDS_A_FILE.search(key) for key in part)
    is_typed = kind_of(part) in _FILE_TYPES and not is_record
    is_file = is_typed or first_of(part, "inline_data", "inlineData", "file_data", "fileData")
    return bool(is_file) and _image_address(part) is None


def change_parts(value: Any, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """The parts of messages, also inside a tool's result, and the objects among passages."""
    if isinstance(value, dict):
        is_message = "role" in value and isinstance(value.get("content"), list)
        return value | {"content": change_parts(value["content"], change)} if is_message else value
    if not isinstance(value, list):
        return value
    changed = []
    for item in value:
        if isinstance(item, dict) and isinstance(item.get("content"), list):
            item = item | {"content": change_parts(item["content"], change)}
        changed.append(change(item) if isinstance(item, dict) and "role" not in item else item)
    return changed


def parts_in(value: Any) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []

    def note(part: dict[str, Any]) -> dict[str, Any]:
        found.append(part)
        return part

    change_parts(value, note)
    return found


def change_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: change_texts(item, change) for key, item in value.items()}
    return [change_texts(item, change) for item in value] if isinstance(value, list) else value


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _image_address(part: dict[str, Any]) -> str | None:
    address = (as_image(part) or {}).get("image_url", {}).get("url")
    if isinstance(address, str) and (STORED_IMAGE.fullmatch(address) or INLINE_IMAGE.fullmatch(address)):
        return address
    return None


def _name_of(address: str) -> str:
    """The same in any order of fields and sides."""
    return f"[Image {hashlib.sha256(as_stored(address).partition(',')[2].encode()).hexdigest()[:8]}]"


def _with_image_names(text: str) -> str:
    return STORED_IMAGE.sub(lambda found: _name_of(found[0]), text) if ";sha256," in text else text


def _placeholder_for(part: dict[str, Any]) -> dict[str, Any]:
    if address := _image_address(part):
        return text_part(_name_of(address))
    if not is_left_out(part):
        return part
    # Of a data address, only its type.
    texts = (text[5:].partition(";")[0] if text.startswith("data:") else text for text in texts_in(part))
    details = sorted(
        {text for text in texts if 0 < len(text) <= _LONGEST_DETAIL} - {*_FILE_TYPES, "base64", "url"}
    )
    what = "an image" if as_image(part) or "image" in kind_of(part) else "a file"
    return text_part(f"{NOT_SHOWN}{', '.join([what, *details])}]")
