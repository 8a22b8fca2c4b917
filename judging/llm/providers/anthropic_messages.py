"""Anthropic's Messages API."""

import json
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from common.errors import Refused
from judging.judges.definition import JudgeDefinition
from judging.llm.prompt import Payload
from judging.llm.providers.base import CONNECT_SECONDS, Body, Reply, client_options, count_tokens, text_of
from judging.models import Fault

if TYPE_CHECKING:
    from anthropic import Anthropic

URL = "https://api.anthropic.com"
KEY_ENV = "ANTHROPIC_API_KEY"
ROUTES: tuple[str, ...] = ("/v1/messages", "/v1")
SDK = "anthropic"

# For any other reason to stop, the model had more to say.
_FAULTS = {"end_turn": "", "refusal": Fault.REFUSED, "schema_enforcement_failed": Fault.INVALID}
_SYSTEM_ROLES = ("system", "developer")
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def build_body(definition: JudgeDefinition, payload: Payload, base_url: str) -> Body:
    if "max_tokens" not in definition.parameters:
        raise Refused(_("Anthropic needs `max_tokens` under `parameters` in the judge file."), "no_token_cap")
    body: Body = {"model": definition.model}
    if system := [one.text for one in payload.messages if one.role in _SYSTEM_ROLES]:
        body["system"] = "\n\n".join(system)
    turns = [one for one in payload.messages if one.role not in _SYSTEM_ROLES]
    body |= {
        "messages": [{"role": one.role, "content": one.content(_image)} for one in turns],
        **definition.parameters,
    }
    # This API has no plainer format than a schema, so asking for one leaves the schema out.
    if not body.pop("response_format", None) and payload.schema:
        reply_format = {"format": {"type": "json_schema", "schema": json.loads(payload.schema)}}
        body["output_config"] = body.get("output_config", {}) | reply_format
    return body


def list_models(base_url: str, key: str) -> list[str]:
    return [
        model.id for model in _client(base_url, key).models.list(limit=1000, timeout=CONNECT_SECONDS).data
    ]


def post(base_url: str, key: str, body: Body) -> AbstractContextManager[Any]:
    messages = _client(base_url, key).messages.with_streaming_response
    # As the extra body it goes out with nothing added or checked, and takes the place of the arguments.
    return messages.create(model=body["model"], max_tokens=1, messages=[], extra_body=body)


def read_reply(body: Any) -> Reply:
    return Reply(
        text=text_of(body["content"]),
        fault=_FAULTS.get(body["stop_reason"], Fault.TRUNCATED),
        model=str(body.get("model") or ""),
        input_tokens=count_tokens(body.get("usage"), *_INPUT_TOKENS),
        output_tokens=count_tokens(body.get("usage"), "output_tokens"),
        cached_tokens=count_tokens(body.get("usage"), "cache_read_input_tokens") or 0,
    )


def _image(address: str) -> dict[str, Any]:
    head, _comma, data = address.removeprefix("data:").partition(",")
    return {"type": "image", "source": {"type": "base64", "media_type": head.partition(";")[0], "data": data}}


@lru_cache(maxsize=16)
def _client(base_url: str, key: str) -> "Anthropic":
    import anthropic

    headers = {"X-Api-Key": key} if key else {}
    return anthropic.Anthropic(**client_options(anthropic, base_url, headers))
