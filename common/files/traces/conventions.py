"""What a span's attributes say, under OpenTelemetry's GenAI conventions, old and new, and OpenInference."""

from collections.abc import Iterator
from typing import Any

from common.files.readers.json_records import decoded
from common.files.sheets.entries import Said
from common.files.traces.messages import (
    ASSISTANT,
    SYSTEM,
    TOOL,
    calls_in,
    messages_or_text,
    read_messages,
    system_messages,
)
from common.files.traces.otlp import Event, OtelSpan
from common.files.traces.parts import Record, as_text, first_of
from common.files.traces.scores import verdict_of
from common.files.traces.spans import Kind, Span

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "completion", "llm", "generation")
_TOOL_OPERATIONS = ("execute_tool", "tool", "ai.toolcall")
_KIND_KEYS = (
    *("openinference.span.kind", "traceloop.span.kind", "langfuse.observation.type"),
    *("gen_ai.operation.name", "llm.request.type", "ai.operationId"),
)
_INPUT_KEYS = ("input.value", "traceloop.entity.input", "langfuse.observation.input", "gen_ai.prompt")
_OUTPUT_KEYS = ("output.value", "traceloop.entity.output", "langfuse.observation.output", "gen_ai.completion")
_DETAILS = "gen_ai.client.inference.operation.details"


def read_span(source: OtelSpan) -> Span:
    said = dict(source.attributes)
    for event in source.events:
        if event.name in (_DETAILS, "gen_ai.content.prompt", "gen_ai.content.completion"):
            said = event.attributes | said
    span = Span(source.id, source.parent, source.start, name=source.name, error=source.error)
    span.model = as_text(
        first_of(said, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name") or ""
    )
    kind = as_text(first_of(said, *_KIND_KEYS) or "").casefold()
    if kind in _TOOL_OPERATIONS:
        span.kind = Kind.TOOL
        span.name = as_text(
            first_of(said, "gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
            or span.name
        )
        span.call_id = as_text(
            first_of(said, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id") or ""
        )
        span.input = first_of(
            said,
            "gen_ai.tool.call.arguments",
            "ai.toolCall.args",
            "gcp.vertex.agent.tool_call_args",
            *_INPUT_KEYS,
        )
        span.output = first_of(
            said,
            "gen_ai.tool.call.result",
            "ai.toolCall.result",
            "gcp.vertex.agent.tool_response",
            *_OUTPUT_KEYS,
        )
    elif "embed" not in kind and kind not in ("evaluator", "reranker"):
        sent, written = _sent(said, source.events), _written(said, source.events)
        if (
            kind in _MODEL_OPERATIONS
            or kind.endswith((".dogenerate", ".dostream"))
            or (not kind and (sent or written))
        ):
            span.kind = Kind.MODEL
        span.input = sent or first_of(said, *_INPUT_KEYS, "ai.prompt")
        span.output = written or first_of(said, *_OUTPUT_KEYS)
    return span


def session_of(source: OtelSpan) -> str:
    return as_text(
        first_of(source.attributes, "gen_ai.conversation.id", "session.id", "langfuse.session.id") or ""
    )


def verdicts_on(source: OtelSpan) -> Iterator[Said]:
    for event in source.events:
        said = event.attributes
        if event.name == "gen_ai.evaluation.result" and said.get("gen_ai.evaluation.name"):
            value = first_of(said, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
            yield verdict_of(said["gen_ai.evaluation.name"], value, said.get("gen_ai.evaluation.explanation"))


def _sent(said: Record, events: list[Event]) -> list[Record]:
    told = [
        _told_in(event)
        for event in events
        if event.name.startswith("gen_ai.") and event.name.endswith(".message")
    ]
    found = _messages(said, "llm.input_messages", "gen_ai.prompt", first_of(said, "input.value"))
    whole = first_of(said, "gen_ai.input.messages", "gcp.vertex.agent.llm_request", "ai.prompt.messages")
    messages = messages_or_text(decoded(whole) or found or told, "user")
    prompts = system_messages(said.get("gen_ai.system_instructions"))
    return messages if any(message["role"] == SYSTEM for message in messages) else prompts + messages


def _written(said: Record, events: list[Event]) -> list[Record]:
    told = [_told_in(event) for event in events if event.name == "gen_ai.choice"]
    found = _messages(said, "llm.output_messages", "gen_ai.completion", None)
    whole = first_of(said, "gen_ai.output.messages", "gcp.vertex.agent.llm_response")
    if text_and_calls := {
        key: said[f"ai.response.{key}"] for key in ("text", "toolCalls") if said.get(f"ai.response.{key}")
    }:
        whole = text_and_calls | {"toolCalls": decoded(text_and_calls.get("toolCalls", []))}
    return messages_or_text(decoded(whole) or [{"role": ASSISTANT} | one for one in found or told], ASSISTANT)


def _told_in(event: Event) -> Record:
    """The older conventions have an event for each message."""
    body = decoded(event.body or first_of(event.attributes, "gen_ai.event.content", "event.body"))
    if not isinstance(body, dict):
        body = {key: value for key, value in event.attributes.items() if "." not in key}
    if event.name == "gen_ai.choice":
        message = decoded(body.get("message"))
        return message if isinstance(message, dict) else {"content": message}
    message = {"role": event.name.split(".")[1]} | body
    return message | ({"tool_call_id": message["id"]} if message["role"] == TOOL and "id" in message else {})


def _messages(said: Record, openinference: str, openllmetry: str, request: Any) -> list[Record]:
    """From attributes such as `llm.input_messages.0.message.role`."""
    messages = [_unwrapped(one) for prefix in (openinference, openllmetry) for one in _tree(said, prefix)]
    messages = [message for message in messages if isinstance(message, dict)]
    for message in messages:
        if parts := message.pop("contents", None):
            message["content"] = parts
        elif isinstance(parts := decoded(message.get("content")), list) and message.get("role") != TOOL:
            # OpenLLMetry writes several parts as JSON text.
            message["content"] = (
                parts
                if read_messages(parts)
                and all(isinstance(part, dict) and "role" not in part for part in parts)
                else message["content"]
            )
        if name := message.pop("function_call_name", None):
            message["function_call"] = {
                "name": name,
                "arguments": message.pop("function_call_arguments_json", None),
            }
    # A long history outgrows the number of attributes that a span may have, and loses some.
    whole = read_messages(request) or []
    is_cut = len(whole) > len(messages) + 1 or not all("role" in message for message in messages)
    return whole if whole and is_cut else _with_calls_joined(messages)


def _with_calls_joined(messages: list[Record]) -> list[Record]:
    """Of the Responses API, each call is recorded as a message."""
    joined: list[Record] = []
    for message in messages:
        if (
            joined
            and joined[-1].get("role") == ASSISTANT
            and calls_in(message)
            and not message.get("content")
        ):
            joined[-1]["tool_calls"] = calls_in(joined[-1]) + calls_in(message)
        else:
            joined.append(message)
    return joined


def _tree(said: Record, prefix: str) -> list[Any]:
    root: Record = {}
    for key, value in said.items():
        if key.startswith(f"{prefix}."):
            *path, last = key.removeprefix(f"{prefix}.").split(".")
            branch = root
            for step in path:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch.setdefault(last, value)
    listed = _with_lists({key: value for key, value in root.items() if key.isdecimal()})
    return listed if isinstance(listed, list) else []


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value and all(key.isdecimal() and len(key) < 10 for key in value):
        return [_with_lists(value[key]) for key in sorted(value, key=int)]
    return {key: _with_lists(item) for key, item in value.items()}


def _unwrapped(value: Any) -> Any:
    """OpenInference names each thing once more, as in `tool_calls.0.tool_call.id` and `image.image.url`."""
    if isinstance(value, list):
        return [_unwrapped(item) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and next(iter(value)) in ("message", "tool_call", "message_content", "image"):
        return _unwrapped(next(iter(value.values())))
    return {key: _unwrapped(item) for key, item in value.items()}
