"""OpenAI, and the servers that copy its API."""

import json
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from judging.judges.definition import JudgeDefinition
from judging.llm.prompt import Payload
from judging.llm.providers.base import Body, CallFailed, Reply, Trouble, client_options, count_tokens, text_of
from judging.models import Fault

if TYPE_CHECKING:
    from openai import OpenAI

URL = "https://api.openai.com/v1"
KEY_ENV = "OPENAI_API_KEY"
ROUTES: tuple[str, ...] = ("/chat/completions",)
SDK = "openai"


def build_body(definition: JudgeDefinition, payload: Payload, base_url: str) -> Body:
    schema = {"name": "verdict", "strict": True, "schema": json.loads(payload.schema)}
    return {
        "model": definition.model,
        "messages": [{"role": message.role, "content": message.text} for message in payload.messages],
        "response_format": {"type": "json_schema", "json_schema": schema},
        # OpenAI keeps requests unless told not to. Some compatible servers refuse the parameter.
        **({"store": False} if base_url == URL else {}),
        **definition.parameters,
    }


def post(base_url: str, key: str, body: Body) -> AbstractContextManager[Any]:
    completions = _client(base_url, key).chat.completions.with_streaming_response
    # As the extra body it goes out with nothing added or checked, and takes the place of the arguments.
    return completions.create(model=body["model"], messages=[], extra_body=body)


def read_reply(body: Any) -> Reply:
    choice = body["choices"][0]
    content, fault = choice["message"].get("content"), ""
    if choice["message"].get("refusal") or choice.get("finish_reason") == "content_filter":
        fault = Fault.REFUSED
    elif choice.get("finish_reason") == "length":
        fault = Fault.TRUNCATED
    elif choice.get("finish_reason") in ("error", "abort"):
        # Not in OpenAI's API, but gateways and vLLM end a reply so, with whatever text they had.
        raise CallFailed(Trouble.PASSING, _("The server gave up on its reply."))
    return Reply(
        text=content if isinstance(content, str) else text_of(content or []),
        fault=fault,
        model=str(body.get("model") or ""),
        input_tokens=count_tokens(body.get("usage"), "prompt_tokens"),
        output_tokens=_output_tokens(body.get("usage")),
    )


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
