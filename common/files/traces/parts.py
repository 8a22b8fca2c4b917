"""What a part of any provider's message is: text, an image, a thought, a call or a result."""

import re
from dataclasses import dataclass
from typing import Any

from common.files.readers.json_records import decoded, encoded

Record = dict[str, Any]

TEXT_TYPES = ("text", "input_text", "output_text")
_THOUGHT_TYPES = ("reasoning", "thinking", "redacted_thinking")
_CALL_TYPES = ("tool_use", "tool-call", "tool_call", "server_tool_use", "mcp_tool_use")
# OpenAI's own tools are named in the type. A model's answer may end in `_call` too, so they are listed.
_BUILT_IN_CALL = re.compile(
    r"(function|(custom|server)_tool|(web|file|tool)_search|computer|code_interpreter|image_generation"
    r"|(local_)?shell|apply_patch|mcp)_call"
)
_RESULT_TYPES = (
    "tool_result",
    "tool-result",
    "tool-error",
    "tool_call_response",
    "server_tool_call_response",
    "function_result",
)
_IMAGE_TYPES = ("image", "input_image", "image_url", "computer_screenshot")
_ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
# Of one of OpenAI's own tools: the keys that hold what it gave back, and those that say nothing of the call.
_OUTPUT_KEYS = ("output", "outputs", "results", "result")
_ABOUT_A_CALL = ("type", "id", "call_id", "status", "name", "error", "server_label", *_OUTPUT_KEYS)


@dataclass(frozen=True)
class Thought:
    text: str


@dataclass(frozen=True)
class Call:
    """As it stands in `tool_calls`."""

    value: Record


@dataclass(frozen=True)
class Result:
    """As a message of its own."""

    message: Record


# Anything else is a part of `content`.
Part = Thought | Call | Result | Record


def first_of(record: Record, *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def text_part(text: str) -> Record:
    return {"type": "text", "text": text}


def read_part(part: Any) -> list[Part]:
    """What is not understood stays as it is."""
    if not isinstance(part, dict):
        return [] if part is None else [text_part(as_text(part))]
    kind = kind_of(part)
    if kind == "step-start":
        return []
    if kind in _THOUGHT_TYPES or part.get("thought") is True:
        return [Thought(_thought_in(part))]
    if is_action(part):
        return _actions(_respelled(part))
    text = first_of(part, "text", "content") if kind in TEXT_TYPES else part.get("text")
    if isinstance(text, str) and kind in (*TEXT_TYPES, ""):
        return [text_part(text) | {key: part[key] for key in ("annotations", "citations") if part.get(key)}]
    return [as_image(part) or part]


def kind_of(part: Record) -> str:
    return part["type"] if isinstance(part.get("type"), str) else ""


def is_known(part: Any) -> bool:
    return isinstance(part, dict) and (
        kind_of(part) in (*TEXT_TYPES, *_THOUGHT_TYPES, *_IMAGE_TYPES) or is_action(part)
    )


def is_action(part: Record) -> bool:
    """A call or a result."""
    kind = kind_of(part := _respelled(part))
    if kind in (*_CALL_TYPES, *_RESULT_TYPES) or kind.endswith(("_call_output", "_tool_result")):
        return True
    if _BUILT_IN_CALL.fullmatch(kind) or (kind.endswith("_call") and "call_id" in part):
        return True
    return isinstance(
        first_of(part, "function_call", "functionCall", "function_response", "functionResponse"), dict
    )


def as_image(part: Record) -> Record | None:
    """As OpenAI's `image_url`, whose address may be data, a link or a file's name."""
    kind = kind_of(part)
    if kind == "image_url" and isinstance(part.get("image_url"), dict):
        return part
    inner = first_of(part, "source", "inline_data", "inlineData", "file_data", "fileData")
    held = inner if isinstance(inner, dict) else part
    media_type = str(first_of(held, "media_type", "mediaType", "mime_type", "mimeType") or "")
    if not (kind in _IMAGE_TYPES or part.get("modality") == "image" or media_type.startswith("image/")):
        return None
    address = first_of(held, "image_url", "url", "uri", "file_uri", "fileUri", "image")
    if isinstance(address, dict):
        address = address.get("url")
    data = first_of(held, "data", "base64", "content")
    if isinstance(data, str) and not address:
        # The bytes say what they are, whatever this claims.
        address = data if ":" in data[:10] else f"data:{media_type or 'image/png'};base64,{data}"
    return {"type": "image_url", "image_url": {"url": address}} if isinstance(address, str) else None


def read_call(call: Any) -> Any:
    """One that names no tool stays as it is."""
    if not isinstance(call, dict):
        return call
    inner = first_of(call, "function", "custom")
    held = inner if isinstance(inner, dict) else call
    name = inner if isinstance(inner, str) else first_of(held, "name", "toolName")
    if not isinstance(name, str):
        return call
    arguments = first_of(
        held, "arguments", "args", "input", "input_parameters", "parameters", "server_tool_call"
    )
    if "custom" in call or kind_of(call) == "custom_tool_call":
        arguments = {"input": arguments}
    return tool_call(first_of(call, *_ID_KEYS), name, arguments)


def tool_call(call_id: Any, name: str, arguments: Any) -> Record:
    function = {"name": name, "arguments": "{}" if arguments is None else as_text(arguments)}
    return ({"id": call_id} if call_id else {}) | {"type": "function", "function": function}


def tool_result(call_id: Any, name: Any, output: Any, *, is_error: bool = False) -> Record:
    """Libraries wrap what a tool gave back, each in its own way."""
    match decoded(output):
        case {"type": "function_result", "result": inner}:
            output = inner
        case {"type": "text" | "json" | "content", "value": inner, **rest} if not rest:
            output = inner
        case {"type": "error-text" | "error-json", "value": inner, **rest} if not rest:
            output, is_error = inner, True
        case {"content": [*parts], **rest} if all(map(is_known, parts)) and rest.keys() <= {
            "isError",
            "is_error",
        }:
            output, is_error = parts, is_error or any(rest.values())
    named = {"tool_call_id": call_id, "name": name}
    message = {"role": "tool"} | {key: value for key, value in named.items() if value}
    return message | {"content": _result_content(output)} | ({"is_error": True} if is_error else {})


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else encoded(value)


def as_content(parts: list[Record]) -> Any:
    """A lone text needs no list."""
    if len(parts) == 1 and parts[0].keys() == {"type", "text"} and parts[0]["type"] == "text":
        return parts[0]["text"]
    return parts


def _result_content(output: Any) -> Any:
    items = output if isinstance(output, list) else [output]
    if not any(map(is_known, items)) or any(map(_is_more_than_text, items)):
        return "" if output is None else as_text(output)
    parts = []
    for item in items:
        read = read_part(item)
        parts += (
            [one for one in read if isinstance(one, dict)]
            if all(isinstance(one, dict) for one in read)
            else [item]
        )
    return output if parts == output else as_content(parts)


def _is_more_than_text(item: Any) -> bool:
    """A tool's own record may have the type `text`."""
    usual = {
        "type",
        "text",
        "content",
        "annotations",
        "citations",
        "cache_control",
        "internal",
        "_meta",
        "id",
    }
    is_text = isinstance(item, dict) and kind_of(item) in TEXT_TYPES
    return is_text and any(value for key, value in item.items() if key not in usual)


def _respelled(part: Record) -> Record:
    """A call or a result of Bedrock's, or of the Vercel AI SDK's interface, in the words that others use."""
    match part:
        case {"toolUse": dict(call)}:
            return call | {"type": "tool_use"}
        case {"toolResult": dict(result)}:
            return result | {"type": "tool_result", "is_error": result.get("status") == "error"}
        case {"type": "tool-invocation", "toolInvocation": dict(call)}:
            return call | {"type": "tool-call"}
        case {"type": str(kind), "toolCallId": _} if kind not in (*_CALL_TYPES, *_RESULT_TYPES):
            name = part.get("toolName") or kind.removeprefix("tool-")
            return part | {"type": "tool-call", "toolName": name, "error": part.get("errorText")}
    return part


def _thought_in(part: Record) -> str:
    """Empty if its provider keeps it secret."""
    said = first_of(part, "thinking", "reasoning", "text", "content") or part.get("summary")
    if part.get("redacted"):
        said = part.get("summary")
    items = said if isinstance(said, list) else [said]
    return "\n\n".join(
        as_text(item.get("text", item) if isinstance(item, dict) else item) for item in items if item
    )


def _actions(part: Record) -> list[Part]:
    kind = kind_of(part)
    if isinstance(call := first_of(part, "function_call", "functionCall"), dict):
        return [Call(read_call(call))]
    result = first_of(part, "function_response", "functionResponse")
    if isinstance(result, dict) or kind in _RESULT_TYPES or kind.endswith(("_call_output", "_tool_result")):
        return [_result(result if isinstance(result, dict) else part)]

    name = first_of(part, "name", "toolName")
    if not isinstance(name, str) and kind in _CALL_TYPES:
        return [part]
    call = read_call(part)
    if not isinstance(name, str):
        asked = {key: value for key, value in part.items() if key not in _ABOUT_A_CALL and value}
        call = tool_call(first_of(part, *_ID_KEYS), kind.removesuffix("_call"), asked)
    if first_of(part, *_OUTPUT_KEYS, "error") is None:
        return [Call(call)]
    if kind == "image_generation_call":
        part = part | {"result": {"type": "image", "data": part.get("result")}}
    return [Call(call), _result(part)]


def _result(part: Record) -> Result:
    error = part.get("error") or part.get("exception")
    output = first_of(part, *_OUTPUT_KEYS, "response", "content", "server_tool_call_response")
    is_error = bool(error or part.get("is_error") or part.get("isError") or kind_of(part) == "tool-error")
    name = first_of(part, "name", "toolName")
    return Result(
        tool_result(
            first_of(part, *_ID_KEYS),
            name,
            error if output in (None, "") and error else output,
            is_error=is_error,
        )
    )
