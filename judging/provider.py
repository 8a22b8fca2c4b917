"""One request to an OpenAI-compatible endpoint, and what came of it."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from judging.models import Connection, JudgeVersion, Verdict
from judging.prompt import case_message
from labeling.words import storable

if TYPE_CHECKING:
    from openai import OpenAI

OPENAI_URL = "https://api.openai.com/v1"
TIMEOUT_SECONDS = 300
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|large)", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    text: str
    raw: str
    model: str = ""
    fault: str = ""


class Trouble(Enum):
    RATE_LIMIT = auto()
    PASSING = auto()
    THIS_CASE = auto()
    BAD_REQUEST = auto()
    SETTINGS = auto()


class CallFailed(Exception):
    def __init__(self, trouble: Trouble, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.trouble = trouble
        self.retry_after = retry_after


def has_key(connection: Connection) -> bool:
    return not connection.key_env or bool(os.environ.get(connection.key_env, "").strip())


def ask(connection: Connection, version: JudgeVersion, content: Mapping[str, Any]) -> Reply:
    # The SDK takes a second or two to load, which only a worker should pay.
    import openai

    key = os.environ.get(connection.key_env, "").strip()
    definition = version.definition
    # OpenAI keeps requests unless told not to. Some compatible servers refuse the parameter.
    privacy = {"store": False} if connection.base_url == OPENAI_URL else {}
    schema = {"name": "verdict", "strict": True, "schema": json.loads(version.reply_schema)}

    def without_key(text: str) -> str:
        return storable(text.replace(key, "[key]") if key else text)

    try:
        response = _client(connection.base_url, key).chat.completions.with_raw_response.create(
            model=definition.model or "",
            messages=[
                {"role": "system", "content": version.prompt},
                {"role": "user", "content": case_message(content, definition.fields)},
            ],
            extra_body={"response_format": {"type": "json_schema", "json_schema": schema}}
            | privacy
            | definition.parameters,
        )
    except openai.APIStatusError as error:
        said = error.body.get("message") if isinstance(error.body, dict) else None
        message = without_key(f"HTTP {error.status_code}: {said or error.response.text}")[:1000]
        wait = error.response.headers.get("retry-after", "")
        retry_after = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else None
        raise CallFailed(_trouble(error.status_code, error.response.text), message, retry_after) from None
    except openai.APIConnectionError as error:
        message = _("No reply from %(url)s: %(cause)s") % {
            "url": connection.base_url,
            "cause": error.__cause__ or error,
        }
        raise CallFailed(Trouble.PASSING, without_key(message)) from None
    return _read_response(storable(response.text))


def _trouble(status: int, body: str) -> Trouble:
    if status == 429:
        return Trouble.SETTINGS if "insufficient_quota" in body else Trouble.RATE_LIMIT
    if status >= 500 or status in (408, 409):
        return Trouble.PASSING
    if status == 413 or _TOO_LONG.search(body) or "content_filter" in body:
        return Trouble.THIS_CASE
    return Trouble.BAD_REQUEST if status in (400, 422) else Trouble.SETTINGS


def _read_response(raw: str) -> Reply:
    try:
        body = json.loads(raw)
        choice = body["choices"][0]
        text, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise CallFailed(Trouble.PASSING, _("The reply is not a chat completion: %s") % raw[:300]) from None
    fault = ""
    if refusal or choice.get("finish_reason") == "content_filter":
        fault = Verdict.Fault.REFUSED
    elif choice.get("finish_reason") == "length":
        fault = Verdict.Fault.TRUNCATED
    return Reply(text if isinstance(text, str) else "", raw, storable(str(body.get("model") or "")), fault)


@lru_cache(maxsize=16)
def _client(base_url: str, key: str) -> "OpenAI":
    import openai

    return openai.OpenAI(
        base_url=base_url,
        # Left empty, the SDK would send OPENAI_API_KEY to whichever server this is.
        api_key=key or "none",
        # The run retries, so that waiting is shared between workers and survives a restart.
        max_retries=0,
        timeout=TIMEOUT_SECONDS,
        # A redirect would lead to an endpoint that the operator never named.
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )
