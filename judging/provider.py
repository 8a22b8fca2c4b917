"""One request to an OpenAI-compatible endpoint, and what came of it."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.utils.http import parse_http_date_safe
from django.utils.translation import gettext as _

from judging.models import Connection, JudgeVersion, Verdict
from judging.prompt import case_message
from judging.replies import is_only_thinking
from labeling.words import storable

if TYPE_CHECKING:
    from openai import OpenAI

OPENAI_URL = "https://api.openai.com/v1"
TIMEOUT_SECONDS = 300
MAX_REPLY_CHARACTERS = 10_000_000
# A shorter key is a stand-in such as `none`, and cutting it out of a reply could change a label.
SHORTEST_SECRET = 12
_THIS_CASE = re.compile(
    r"context[ _](length|size|window)|(prompt|input|request)( is)? too (long|large)|content_filter",
    re.IGNORECASE,
)
_CAP_TOO_HIGH = re.compile(r"max_\w*tokens\W* is too large")
_OWN_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
    # The SDK reads this one back, to know what to return.
    "x-stainless-raw-response",
}


@dataclass(frozen=True)
class Reply:
    text: str
    raw: str
    model: str = ""
    fault: str = ""


class Trouble(Enum):
    RATE_LIMIT = auto()
    UNAVAILABLE = auto()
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
    if not (key.isascii() and key.isprintable()):
        message = _("The key in %s holds a line break or another character that cannot be sent.")
        raise CallFailed(Trouble.SETTINGS, message % connection.key_env)
    definition = version.definition
    # OpenAI keeps requests unless told not to. Some compatible servers refuse the parameter.
    privacy = {"store": False} if connection.base_url == OPENAI_URL else {}
    schema = {"name": "verdict", "strict": True, "schema": json.loads(version.reply_schema)}

    def without_key(text: str) -> str:
        return storable(text.replace(key, "[key]") if key else text)

    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        with _client(connection.base_url, key).chat.completions.with_streaming_response.create(
            model=definition.model or "",
            messages=[
                {"role": "system", "content": version.prompt},
                {"role": "user", "content": case_message(content, definition.fields)},
            ],
            extra_body={"response_format": {"type": "json_schema", "json_schema": schema}}
            | privacy
            | definition.parameters,
        ) as response:
            raw = _read_body(response.iter_text(), deadline)
    except openai.APIStatusError as error:
        said = error.body.get("message") if isinstance(error.body, dict) else None
        message = without_key(f"HTTP {error.status_code}: {said or error.response.text}")[:1000]
        wait = _seconds_to_wait(error.response.headers.get("retry-after", ""))
        raise CallFailed(_trouble(error.status_code, error.response.text), message, wait) from None
    except openai.APIConnectionError as error:
        message = _("No reply from %(url)s: %(cause)s") % {
            "url": connection.base_url,
            "cause": error.__cause__ or error,
        }
        raise CallFailed(Trouble.UNAVAILABLE, without_key(message)) from None
    if reply := _read_response(without_key(raw) if len(key) >= SHORTEST_SECRET else storable(raw)):
        return reply
    raise CallFailed(Trouble.PASSING, _("The reply is not a chat completion: %s") % without_key(raw)[:300])


def _read_body(chunks: Iterator[str], deadline: float) -> str:
    """The SDK's timeout is for each read, so a server that keeps sending would never reach it."""
    parts, size = [], 0
    try:
        for chunk in chunks:
            parts.append(chunk)
            size += len(chunk)
            if size > MAX_REPLY_CHARACTERS or time.monotonic() > deadline:
                break
        else:
            return "".join(parts)
    except Exception as error:
        # The SDK passes on whatever its HTTP library raises here.
        raise CallFailed(Trouble.PASSING, _("The reply broke off: %s") % type(error).__name__) from None
    raise CallFailed(Trouble.PASSING, _("The reply did not end."))


def _seconds_to_wait(retry_after: str) -> float | None:
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    moment = parse_http_date_safe(retry_after)
    return None if moment is None else max(moment - time.time(), 0)


def _trouble(status: int, body: str) -> Trouble:
    if status == 413 or (status in (400, 422, 429) and _THIS_CASE.search(body)):
        return Trouble.BAD_REQUEST if _CAP_TOO_HIGH.search(body) else Trouble.THIS_CASE
    if status == 429:
        return Trouble.SETTINGS if "insufficient_quota" in body else Trouble.RATE_LIMIT
    if status in (502, 503):
        return Trouble.UNAVAILABLE
    if status >= 500 or status in (408, 409):
        return Trouble.PASSING
    return Trouble.BAD_REQUEST if status in (400, 422) else Trouble.SETTINGS


def _read_response(raw: str) -> Reply | None:
    try:
        body = json.loads(raw)
        choice = body["choices"][0]
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    text, fault = content if isinstance(content, str) else "", ""
    if refusal or choice.get("finish_reason") == "content_filter":
        fault = Verdict.Fault.REFUSED
    elif choice.get("finish_reason") == "length" or is_only_thinking(text):
        fault = Verdict.Fault.TRUNCATED
    return Reply(text, raw, storable(str(body.get("model") or "")), fault)


@lru_cache(maxsize=16)
def _client(base_url: str, key: str) -> "OpenAI":
    import openai

    def set_headers(request: Any) -> None:
        # The SDK adds headers from OPENAI_* variables, whichever server this is.
        for name in set(request.headers) - _OWN_HEADERS:
            del request.headers[name]
        if key:
            request.headers["Authorization"] = f"Bearer {key}"

    return openai.OpenAI(
        base_url=base_url,
        # The SDK insists on one. The real key, if there is any, goes in with the headers.
        api_key="none",
        # The run retries, so that waiting is shared between workers and survives a restart.
        max_retries=0,
        timeout=TIMEOUT_SECONDS,
        # A redirect would lead to an endpoint that the operator never named.
        http_client=openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [set_headers]}),
    )
