"""OpenAI, and the servers that copy its API."""

import json
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from judging.judges.definition import JudgeDefinition
from judging.llm.prompt import Payload
from judging.llm.providers.base import (
    CONNECT_SECONDS,
    Body,
    CallFailed,
    Reply,
    Trouble,
    client_options,
    count_tokens,
    text_of,
)
from judging.models import Fault

if TYPE_CHECKING:
    from openai import OpenAI

URL = "https://api.openai.com/v1"
KEY_ENV = "OPENAI_API_KEY"
ROUTES: tuple[str, ...] = ("/chat/completions",)
SDK = "openai"


def build_body(definition: JudgeDefinition, payload: Payload, base_url: str) -> Body:
    body: Body = {
        "model": definition.model,
        "messages": [
            {"role": message.role, "content": message.content(_image)} for message in payload.messages
        ],
    }
    if payload.schema:
        schema = {"name": "verdict", "strict": True, "schema": json.loads(payload.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if base_url == URL:
        # OpenAI keeps requests unless told not to. Some compatible servers refuse the parameter.
        body["store"] = False
    body |= definition.parameters
    if body.get("response_format") == {"type": "none"}:
        del body["response_format"]
    return body


def list_models(base_url: str, key: str) -> list[str]:
    return [model.id for model in _client(base_url, key).models.list(timeout=CONNECT_SECONDS).data]


def post(base_url: str, key: str, body: Body) -> AbstractContextManager[Any]:
    completions = _client(base_url, key).chat.completions.with_streaming_response
    # As the extra body it goes out with nothing added or checked, and takes the place of the arguments.
    return completions.create(model=body["model"], messages=[], extra_body=body)


def read_reply(body: Any) -> Reply:
    choice = body["choices"][0]
    # Gemini adds its reason, and may send no message at all.
    is_filtered = str(choice.get("finish_reason")).startswith("content_filter")
    message = (choice.get("message") or {}) if is_filtered else choice["message"]
    content, fault = message.get("content"), ""
    if message.get("refusal") or is_filtered:
        fault = Fault.REFUSED
    elif choice.get("finish_reason") == "length":
        fault = Fault.TRUNCATED
    elif choice.get("finish_reason") in ("error", "abort"):
        # Not in OpenAI's API, but gateways and vLLM end a reply so, with whatever text they had.
        raise CallFailed(Trouble.PASSING, _("The server gave up on its reply."))
    elif not content and "{" in (
        thought := str(message.get("reasoning_content") or message.get("reasoning"))
    ):
        # Some hosts put the whole reply here. A draft amid reasoning is no verdict, and was not cut off.
        content, fault = (thought, "") if _is_one_object(thought) else ("", Fault.INVALID)
    usage = body.get("usage")
    details = usage.get("prompt_tokens_details") if isinstance(usage, dict) else None
    return Reply(
        text=content if isinstance(content, str) else text_of(content or []),
        fault=fault,
        model=str(body.get("model") or ""),
        input_tokens=count_tokens(usage, "prompt_tokens"),
        output_tokens=_output_tokens(usage),
        cached_tokens=count_tokens(details, "cached_tokens") or 0,
    )


def _image(address: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": address}}


def _is_one_object(text: str) -> bool:
    with suppress(ValueError):
        return isinstance(json.loads(text), dict)
    return False


def _output_tokens(usage: object) -> int | None:
    """Gemini and xAI charge for thinking, and count it in the total alone."""
    read, written, total = (
        count_tokens(usage, name) for name in ("prompt_tokens", "completion_tokens", "total_tokens")
    )
    if read is None or total is None or total <= read:
        return written
    return max(written or 0, total - read)


@lru_cache(maxsize=16)
def _client(base_url: str, key: str) -> "OpenAI":
    import openai

    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return openai.OpenAI(**client_options(openai, base_url, headers))
