"""A case's fields as a list of texts, whether they hold a string, passages or chat messages.

Evidence points into this list by position, so a value must always give the same blocks.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Block:
    """With `tool`, the text is that tool's arguments. `is_data` marks JSON, which is no prose."""

    text: str
    speaker: str = ""
    tool: str = ""
    is_data: bool = False


def blocks(value: Any) -> list[Block]:
    return [block for item in (value if isinstance(value, list) else [value]) for block in _blocks(item)]


def last_text(value: Any) -> str:
    """What a one-line summary should show: of a chat, the latest turn."""
    parts = blocks(value)
    return " ".join(filter(None, [parts[-1].tool, parts[-1].text])) if parts else ""


def comparable_text(value: Any) -> str:
    """Letter case and spacing aside."""
    text = inline_text(value).casefold()
    # No other white space is printable, and splitting a long text is slow.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def inline_text(value: Any) -> str:
    return value if isinstance(value, str) else ", ".join(block.text for block in blocks(value))


def _blocks(item: Any) -> Iterator[Block]:
    if not (isinstance(item, dict) and isinstance(item.get("role"), str)):
        yield _block(item, "")
        return
    speaker, content, calls = item["role"], item.get("content"), item.get("tool_calls")
    # Everything in a message is part of what is judged. Only the ids that tie a call to its result are not.
    rest = {
        key: value for key, value in item.items() if key not in ("role", "content", "tool_call_id") and value
    }
    parts = content if isinstance(content, list) else [] if content in (None, "") else [content]
    found = [_tool_call(part, speaker) if _is_tool_use(part) else _block(part, speaker) for part in parts]
    if isinstance(calls, list):
        found += [_tool_call(call, speaker) for call in rest.pop("tool_calls", [])]
    if rest:
        found.append(_block(rest, speaker))
    yield from found or [Block("", speaker)]


def _is_tool_use(part: Any) -> bool:
    """Anthropic's messages hold a call among their content, where OpenAI's have `tool_calls`."""
    return isinstance(part, dict) and part.get("type") == "tool_use"


def _tool_call(call: Any, speaker: str) -> Block:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
        return _block(call, speaker)
    rest = {key: value for key, value in function.items() if key not in ("name", "id", "type")}
    arguments = next(iter(rest.values())) if len(rest) == 1 else rest
    return Block(_block(arguments, speaker).text, speaker, tool=function["name"], is_data=True)


def _block(value: Any, speaker: str) -> Block:
    if isinstance(value, dict) and value.keys() == {"type", "text"}:
        value = value["text"]
    if isinstance(value, str):
        return Block(value, speaker, is_data=speaker == "tool")
    return Block(json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True), speaker, is_data=True)
