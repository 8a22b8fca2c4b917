"""A case's fields as plain text, whether they hold a string, passages or chat messages."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Block:
    text: str
    speaker: str = ""


def blocks(value: Any) -> list[Block]:
    return [_block(item) for item in (value if isinstance(value, list) else [value])]


def last_text(value: Any) -> str:
    """What a one-line summary should show: of a chat, the latest turn."""
    parts = blocks(value)
    return parts[-1].text if parts else ""


def inline_text(value: Any) -> str:
    return ", ".join(block.text for block in blocks(value))


def _block(item: Any) -> Block:
    if not (isinstance(item, dict) and isinstance(item.get("role"), str)):
        return Block(_text(item))
    content = item.get("content") or []
    parts = [_text(part) for part in (content if isinstance(content, list) else [content])]
    # Tool calls and the like are part of what is judged, so nothing in a message is left out.
    if rest := {
        key: value for key, value in item.items() if key not in ("role", "content") and value is not None
    }:
        parts.append(_text(rest))
    return Block("\n\n".join(parts), item["role"])


def _text(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"type", "text"}:
        value = value["text"]
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True)
    )
