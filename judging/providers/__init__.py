"""One request to an endpoint, and what came of it. No database."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

from django.utils.http import parse_http_date_safe
from django.utils.translation import gettext as _

from judging.models import Connection, Fault
from judging.providers import chat_completions, messages
from judging.providers.base import TIMEOUT_SECONDS, Body, CallFailed, Provider, Reply, Trouble
from judging.replies import is_only_thinking
from labeling.words import storable

PROVIDERS: dict[str, Provider] = {
    Connection.Provider.OPENAI: chat_completions,
    Connection.Provider.ANTHROPIC: messages,
}

MAX_REPLY_CHARACTERS = 10_000_000
# A shorter key is a stand-in such as `none`, and cutting it out of a reply could change a label.
SHORTEST_SECRET = 12
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input|request)( is)? too (long|large)", re.IGNORECASE
)
_CAP_TOO_HIGH = re.compile(r"max_\w*tokens\W* is too large")
_NO_MONEY = re.compile(r"insufficient_quota|credit balance is too low")


def ask(connection: Connection, body: Body) -> tuple[Reply, str, float]:
    """The reply, the response as it came, and the seconds that it took."""
    provider, key = PROVIDERS[connection.provider], connection.key
    # An SDK takes a second or two to load, which only a worker should pay.
    sdk = import_module(provider.SDK)
    if not (key.isascii() and key.isprintable()):
        message = _("The key in %s holds a line break or another character that cannot be sent.")
        raise CallFailed(Trouble.SETTINGS, message % connection.key_env)

    def without_key(text: str) -> str:
        return storable(text.replace(key, "[key]") if key else text)

    try:
        request = provider.post(connection.base_url, key, body)
        started = time.monotonic()
        with request as response:
            raw = _read_body(response.iter_text(), started + TIMEOUT_SECONDS)
        seconds = time.monotonic() - started
    except sdk.APIStatusError as error:
        message = without_key(f"HTTP {error.status_code}: {_said(error.body) or error.response.text}")[:1000]
        wait = _seconds_to_wait(error.response.headers.get("retry-after", ""))
        raise CallFailed(_trouble(error.status_code, error.response.text), message, wait) from None
    except sdk.APIConnectionError as error:
        message = _("No reply from %(url)s: %(cause)s") % {
            "url": connection.base_url,
            "cause": error.__cause__ or error,
        }
        raise CallFailed(Trouble.UNAVAILABLE, without_key(message)) from None

    raw = without_key(raw) if len(key) >= SHORTEST_SECRET else storable(raw)
    try:
        reply = provider.read_reply(json.loads(raw))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = _("The reply is not one of this provider's: %s") % without_key(raw)[:300]
        raise CallFailed(Trouble.PASSING, message) from None
    fault = reply.fault or (Fault.TRUNCATED if is_only_thinking(reply.text) else "")
    return replace(reply, text=storable(reply.text), model=storable(reply.model), fault=fault), raw, seconds


def _said(body: object) -> object:
    """OpenAI's SDK unwraps the error, and Anthropic's does not."""
    error = body.get("error", body) if isinstance(body, dict) else None
    return error.get("message") if isinstance(error, dict) else None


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
    if status == 413 or (status in (400, 422, 429) and _TOO_LONG.search(body)):
        return Trouble.BAD_REQUEST if _CAP_TOO_HIGH.search(body) else Trouble.TOO_LONG
    if status in (400, 422) and "content_filter" in body:
        return Trouble.FILTERED
    if status in (400, 429) and _NO_MONEY.search(body):
        return Trouble.SETTINGS
    if status == 429:
        return Trouble.RATE_LIMIT
    if status in (502, 503, 529):
        return Trouble.UNAVAILABLE
    if status >= 500 or status in (408, 409):
        return Trouble.PASSING
    return Trouble.BAD_REQUEST if status in (400, 422) else Trouble.SETTINGS
