"""The parts of a stored answer that checks look at."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic_core import from_json

from common.text import storable
from labeling.cases.content import blocks

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_TEXT_TYPES = ("text", "output_text")
_CALL_TYPES = ("function_call", "mcp_call", "tool_use", "server_tool_use", "mcp_tool_use")
_OTHER_SPEAKERS = ("user", "system", "developer", "tool", "function")


@dataclass(frozen=True)
class ToolCall:
    """A malformed call has no name, or no arguments. `written` is the arguments, if they came as text."""

    name: str = ""
    arguments: dict[str, Any] | None = None
    written: str = ""
    # Of its message, in the answer.
    place: int = 0


def read_json(text: str) -> Any:
    """Raises ValueError, also for NaN and past 200 levels. Its message gives a position, and no text."""
    return from_json(storable(text), allow_inf_nan=False)


def texts(answer: Any) -> list[str]:
    return [_unescaped(storable(block.text)) for block in blocks(answer)] or [""]


def reply(answer: Any) -> str:
    """What the reader is left with: of a chat, the assistant's last message that has text."""
    if isinstance(answer, str):
        return answer
    items = _listed(answer)
    messages = [item for item in items if isinstance(item, dict) and isinstance(item.get("role"), str)]
    if messages:
        said = [_prose(item.get("content")) for item in messages if _is_assistant(item)]
        return next(filter(None, reversed(said)), "")
    if not items or any(_type(item) in _TEXT_TYPES + _CALL_TYPES for item in items):
        return _prose(items)
    return json.dumps(answer, ensure_ascii=False)


def tool_calls(answer: Any) -> Iterator[ToolCall]:
    for place, item in enumerate(_listed(answer)):
        calls = []
        if _type(item) in _CALL_TYPES:
            calls = [item]
        elif isinstance(item, dict):
            calls = [part for part in _listed(item.get("content")) if _type(part) in _CALL_TYPES]
            calls += _listed(item.get("tool_calls")) + _listed(item.get("function_call"))
        yield from (replace(_call(call), place=place) for call in calls)


def own_messages(conversation: list[Any]) -> list[Any]:
    """An agent does not answer for what its user or its tools wrote."""
    return [message for message in conversation if _is_assistant(message)]


def _call(call: Any) -> ToolCall:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
        return ToolCall()
    arguments = function.get("arguments", function.get("input"))
    written = arguments if isinstance(arguments, str) else ""
    try:
        arguments = read_json(written or json.dumps(arguments))
    except ValueError:
        arguments = None
    return ToolCall(function["name"], arguments if isinstance(arguments, dict) else None, written)


def _unescaped(text: str, levels: int = 2) -> str:
    """In JSON, an escape would hide a word from a pattern. Arguments are JSON inside JSON: two levels."""
    if not levels or "\\" not in text:
        return text
    try:
        read_json(text)
    except ValueError:
        return text
    return _JSON_STRING.sub(lambda string: f'"{_unescaped(read_json(string[0]), levels - 1)}"', text)


def _prose(content: Any) -> str:
    parts = [part.get("text") if _type(part) in _TEXT_TYPES else part for part in _listed(content)]
    return "".join(part for part in parts if isinstance(part, str))


def _is_assistant(message: dict[str, Any]) -> bool:
    return message["role"].casefold() not in _OTHER_SPEAKERS


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _type(item: Any) -> Any:
    return item.get("type") if isinstance(item, dict) else None
