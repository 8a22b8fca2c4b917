"""Any provider's messages, request or response as OpenAI chat messages, which themselves stay as they are.

Beside that format's keys, a result may have `is_error`, and an assistant's message `reasoning_content`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from common.files.readers.json_records import decoded
from common.files.traces.parts import (
    Call,
    Part,
    Record,
    Result,
    Thought,
    as_content,
    as_text,
    first_of,
    is_action,
    is_known,
    kind_of,
    read_call,
    read_part,
    tool_result,
)

SYSTEM, USER, ASSISTANT, TOOL = "system", "user", "assistant", "tool"
# The speaker of what is among the messages, and is no message.
UNKNOWN = "unknown"
REASONING = "reasoning_content"
SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction", "system_prompt")
ROLES = {
    **{role: role for role in (SYSTEM, "developer", USER, ASSISTANT, TOOL)},
    "human": USER,
    "ai": ASSISTANT,
    "model": ASSISTANT,
    "gpt": ASSISTANT,
    "function": TOOL,
}
# These say how a message was made or stored, and not what it says. Some would name the model to an expert.
_BOOKKEEPING = {
    *("id", "type", "weight", "example", "model", "usage", "index", "logprobs", "internal", "container"),
    *("finish_reason", "stop_reason", "stop_sequence", "response_metadata", "usage_metadata"),
    *("providerOptions", "providerMetadata", "tool_call_chunks", "additional_kwargs", "cache_control"),
}
# With any other value, these say something.
_ROUTINE = {
    "status": (None, "completed", "success", "error"),
    "source": (None, "input", "generate", "operator"),
}
# A record with a `role` and none of these is something else, such as a person's.
_SAYING_KEYS = {
    "content",
    "parts",
    "tool_calls",
    "function_call",
    "tool_call_id",
    "refusal",
    "error",
    REASONING,
}


def read_messages(value: Any, speaker: str = USER) -> list[Record] | None:
    """None if it is no chat. `speaker` said it, where it does not say who did."""
    value = decoded(value)
    if isinstance(value, list):
        return _of_items(value, speaker)
    if not isinstance(value, dict):
        return None
    if _is_message(value := _unwrapped(value)) and _role_of(value) in ROLES:
        return _of_message(value)
    return _of_reply(value) or _of_request(value, speaker) or _of_bare_message(value, speaker)


def messages_or_text(value: Any, speaker: str) -> list[Record]:
    if (messages := read_messages(value, speaker)) is not None:
        return messages
    text = decoded(value) if isinstance(decoded(value), str) else value
    return [] if text in (None, "", "null", [], {}) else [{"role": speaker, "content": as_text(text)}]


def is_reply(value: Any) -> bool:
    """A provider's whole response, which has its messages inside."""
    return isinstance(value, dict) and _of_reply(value) is not None


def system_messages(prompt: Any) -> list[Record]:
    parts = decoded(prompt)
    if isinstance(parts, dict):
        parts = parts.get("parts", prompt)
    is_listed = isinstance(parts, list) and all(isinstance(part, dict | str) for part in parts)
    return _of_message({"role": SYSTEM, "content": parts if is_listed else prompt}) if parts else []


def failure(cause: Any) -> Record:
    """A turn of the assistant's that did not come."""
    return {"role": ASSISTANT, "content": None, "error": cause}


def calls_in(message: Record) -> list[Any]:
    calls = message.get("tool_calls")
    return calls if isinstance(calls, list) else []


def name_of(call: Any) -> str:
    function = call.get("function", call) if isinstance(call, dict) else None
    name = function.get("name") if isinstance(function, dict) else None
    return name if isinstance(name, str) else ""


def calls_answered(messages: Sequence[Record]) -> dict[int, tuple[int, int]]:
    """By a result's place: that of the message with its call, and the call's place in there.

    Ids may be missing, or used again, so it is the first fitting call of the latest message that has one.
    """
    waiting: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    answered: dict[int, tuple[int, int]] = {}
    taken: set[tuple[int, int]] = set()
    for place, message in enumerate(messages):
        for number, call in reversed(list(enumerate(calls_in(message)))):
            call_id = str(call.get("id") or "") if isinstance(call, dict) else ""
            for key in (("id", call_id), ("name", name_of(call)), ("name", "")):
                waiting[key].append((place, number))
        if message.get("role") != TOOL:
            continue
        keys = [("name", str(message.get("name") or ""))]
        if message.get("tool_call_id"):
            keys = [("id", str(message["tool_call_id"])), ("id", "")]
        for calls in map(waiting.__getitem__, keys):
            while calls and calls[-1] in taken:
                calls.pop()
            if calls:
                answered[place] = calls.pop()
                taken.add(answered[place])
                break
    return answered


def text_of(message: Record) -> str:
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "".join(text for text in texts if isinstance(text, str))


def _role_of(item: Record) -> str:
    if isinstance(role := item.get("role"), str):
        return ROLES.get(role.strip().casefold(), role)
    # LangChain's.
    return ROLES.get(kind_of(item), "") if "content" in item else ""


def _is_message(item: Record) -> bool:
    return bool(_role_of(item)) and (len(item) == 1 or not _SAYING_KEYS.isdisjoint(item))


def _is_bookkeeping(key: str, value: Any) -> bool:
    return key in _BOOKKEEPING or value in _ROUTINE.get(key, ())


def _unwrapped(item: Record) -> Record:
    """LangChain saves a message inside a record of its class, and ShareGPT has other keys."""
    match item:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(inner)} if "Message" in name:
            return inner | {"type": name.partition("Message")[0].casefold()}
        case {"type": str(kind), "data": dict(inner)} if kind in ROLES and "content" in inner:
            return inner | {"type": kind}
        case {"from": str(kind), "value": said, **rest} if kind in ROLES:
            return {"role": kind, "content": said, **rest}
    return item


def _of_items(items: list[Any], speaker: str) -> list[Record] | None:
    items = [decoded(one) for item in items for one in (item if isinstance(item, list) else [item])]
    items = [_unwrapped(item) if isinstance(item, dict) else item for item in items]
    if not any(isinstance(item, dict) and (_is_message(item) or is_action(item)) for item in items):
        is_content = any(map(is_known, items))
        return _of_message({"role": speaker, "content": items}) if is_content else None
    messages: list[Record] = []
    # The Responses API gives a thought, a text and each call as items of their own.
    is_open = False
    for item in items:
        if not (isinstance(item, dict) and _role_of(item)):
            is_ours = is_known(item)
            read = _of_message({"role": ASSISTANT if is_ours else UNKNOWN, "content": [item]})
            _append(messages, [one for one in read if _says_something(one)], may_join=is_ours)
            is_open = is_ours
        else:
            _append(messages, _of_message(item), may_join=is_open)
            is_open = False
    return messages


def _append(messages: list[Record], more: list[Record], *, may_join: bool) -> None:
    if may_join and messages and more and messages[-1]["role"] == more[0]["role"] == ASSISTANT:
        earlier, later = messages[-1], more[0]
        is_only_thought = not (earlier.get("content") or calls_in(earlier))
        if REASONING not in later and (is_only_thought or not later.get("content")):
            joined = earlier | later | {"content": earlier.get("content") or later.get("content")}
            calls = calls_in(earlier) + calls_in(later)
            messages[-1], more = joined | ({"tool_calls": calls} if calls else {}), more[1:]
    messages += more


def _says_something(message: Record) -> bool:
    return message["role"] == TOOL or any(value for key, value in message.items() if key != "role")


def _of_message(item: Record) -> list[Record]:
    role, extra = _role_of(item), item.get("additional_kwargs")
    rest = {key: value for key, value in (extra if isinstance(extra, dict) else {}).items() if value}
    rest |= {key: value for key, value in item.items() if value or key not in rest}
    rest = {key: value for key, value in rest.items() if not _is_bookkeeping(key, value)}
    for key in ("role", "content", "parts", "toolInvocations"):
        rest.pop(key, None)
    content = _content_of(item)
    parts = [part for one in (content if isinstance(content, list) else [content]) for part in read_part(one)]
    if role == TOOL and not any(isinstance(part, Result) for part in parts):
        return _of_result(item, content, rest)

    calls = [read_call(call) for call in (rest.pop("tool_calls") if calls_in(rest) else ())]
    if isinstance(rest.get("function_call"), dict):
        calls.append(read_call(rest.pop("function_call")))
    # LangChain has Anthropic's calls in both places.
    among_parts = [part.value.get("id") for part in parts if isinstance(part, Call)]
    parts += [
        Call(call) for call in calls if not (isinstance(call, dict) and call.get("id", "") in among_parts)
    ]
    messages = list(_around_results(role, parts)) or [{"role": role, "content": content or None}]
    for message in messages:
        if isinstance(content, str) or [part for part in parts if isinstance(part, dict)] == content:
            message["content"] = content if message["role"] == role else message["content"]
    if own := [message for message in messages if message["role"] == role]:
        own[0] |= {key: value for key, value in rest.items() if key not in own[0]}
    return messages


def _content_of(item: Record) -> Any:
    """The Vercel AI SDK's interface has the text as `content`, and the calls in `parts` or in a list."""
    content, parts, used = item.get("content"), item.get("parts"), item.get("toolInvocations")
    if not parts and isinstance(used, list):
        parts = [{"type": "tool-invocation", "toolInvocation": one} for one in used]
    if not (isinstance(content, str) and isinstance(parts, list) and parts):
        return parts if content is None else content
    return parts if not content or text_of({"content": parts}) else [content, *parts]


def _around_results(role: str, parts: list[Part]) -> Iterator[Record]:
    """A result is a message of its own, so it parts what comes before it from what follows."""
    stretch: list[Part] = []
    for part in [*parts, None]:
        if part is not None and not isinstance(part, Result):
            stretch.append(part)
            continue
        if stretch:
            said = [one for one in stretch if isinstance(one, dict)]
            thoughts = [one.text for one in stretch if isinstance(one, Thought) and one.text]
            calls = [one.value for one in stretch if isinstance(one, Call)]
            optional = {REASONING: "\n\n".join(thoughts), "tool_calls": calls}
            message = {"role": role, "content": as_content(said) or None}
            yield message | {key: value for key, value in optional.items() if value}
            stretch = []
        if part:
            yield part.message


def _of_result(item: Record, content: Any, rest: Record) -> list[Record]:
    if isinstance(content, dict) and content.get("type") == "function" and "tool_call_id" not in item:
        # Langfuse lists the tools that a model was offered among its messages.
        return []
    error = rest.pop("error", None)
    if isinstance(error, dict):
        error = error.get("message") or error
    is_error = bool(error or item.get("status") == "error" or rest.get("is_error"))
    if error and content:
        rest["error"] = error
    call_id = rest.pop("tool_call_id", None) or rest.pop("toolCallId", None)
    # Inspect has the tool's name as `function`.
    name = rest.pop("name", None) or rest.pop("function", None)
    # As text, it stays as it was written.
    result = tool_result(
        call_id, name, None if isinstance(content, str) and content else content or error, is_error=is_error
    )
    return [rest | result | ({"content": content} if isinstance(content, str) and content else {})]


def _of_reply(body: Record) -> list[Record] | None:
    match body:
        case {"choices": [{"text": str(text)}]}:
            return [{"role": ASSISTANT, "content": text}]
        case {"choices": [dict(), *_] as choices} if all(isinstance(one, dict) for one in choices):
            return _of_items([one.get("message") for one in choices], ASSISTANT)
        case {"candidates": [{"finishReason": cause, **rest}]} if not rest.get("content"):
            return [failure(cause)]
        case {"candidates": [dict(), *_] as choices} if all(isinstance(one, dict) for one in choices):
            return _of_items([one.get("content") for one in choices], ASSISTANT)
        case {"model": str(), "response": str(text), **rest} if not rest or "done" in rest:
            return [{"role": ASSISTANT, "content": text}]
        case {"generations": [[{"message": message}, *_], *_]}:
            return read_messages(message, ASSISTANT)
        case {"generations": [[{"text": str(text)}, *_], *_]}:
            return [{"role": ASSISTANT, "content": text}]
        case {"object": "response", "output": list(items)}:
            asked = messages_or_text(body.get("input"), USER)
            written = _of_items(items, ASSISTANT) or [failure(body.get("error") or body.get("status"))]
            return [*system_messages(body.get("instructions")), *asked, *written]
        case {"content": {"parts": list()} as message}:
            return _of_message({"role": ASSISTANT} | message)
    return None


def _of_request(body: Record, speaker: str) -> list[Record] | None:
    config = body.get("config")
    prompt = first_of(body, *SYSTEM_KEYS) or (
        first_of(config, *SYSTEM_KEYS) if isinstance(config, dict) else None
    )
    for key in (
        "messages",
        "contents",
        "new_message",
        "message",
        "input",
        "prompt",
        "output",
        "body",
        "kwargs",
    ):
        messages = read_messages(body.get(key), speaker)
        is_asked = key in ("input", "prompt", "contents") and bool(prompt or "model" in body)
        if messages is None and is_asked and isinstance(body.get(key), str):
            messages = messages_or_text(body[key], USER)
        if messages is not None:
            return [*system_messages(prompt), *messages]
    return None


def _of_bare_message(body: Record, speaker: str) -> list[Record] | None:
    if isinstance(body.get("parts"), list) or calls_in(body):
        return _of_message(body | {"role": speaker})
    if isinstance(body.get("toolCalls"), list):
        return _of_message({"role": ASSISTANT, "content": body.get("text"), "tool_calls": body["toolCalls"]})
    if isinstance(body.get("content"), list) and any(map(is_known, body["content"])):
        return _of_message(body | {"role": speaker})
    return _of_items([body], speaker) if kind_of(body) and is_known(body) else None
