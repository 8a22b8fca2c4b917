"""One request to an endpoint, and what came of it. No database."""

import json
import re
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from importlib import import_module

from django.utils.http import parse_http_date_safe
from django.utils.translation import gettext as _

from common.text import storable
from judging.llm.providers import anthropic_messages, openai_chat
from judging.llm.providers.base import TIMEOUT_SECONDS, Body, CallFailed, Provider, Reply, Trouble
from judging.llm.replies import is_only_thinking
from judging.models import Connection, Fault

PROVIDERS: dict[str, Provider] = {
    Connection.Provider.OPENAI: openai_chat,
    Connection.Provider.ANTHROPIC: anthropic_messages,
}

MAX_REPLY_CHARACTERS = 10_000_000
# A shorter key is a stand-in such as `none`, and cutting it out of a reply could change a label.
SHORTEST_SECRET = 12
_TOO_LARGE = re.compile(r"(prompt|input|request)( is)? too (long|large)", re.IGNORECASE)
# A rate limit's message may speak of tokens in the same words.
_PAST_CONTEXT = re.compile(
    r"context (length|size|window|limit)|context_length_exceeded|exceed_context_size|input token count",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content[ _]filter")
_CAP_TOO_HIGH = re.compile(r"max_\w*tokens\W* is too large")
_NO_MONEY = re.compile(r"insufficient_quota|credit balance is too low")
# Threads that all find no client would each load the SDK's modules and make one.
_loading = threading.Lock()


@dataclass(frozen=True)
class Trip:
    """The bodies as they went over the wire, and what the response says."""

    sent: str
    received: str
    seconds: float
    reply: Reply


def ask(connection: Connection, body: Body) -> Trip:
    provider, key = PROVIDERS[connection.provider], connection.key
    if not (key.isascii() and key.isprintable()):
        message = _("The key in %s holds a line break or another character that cannot be sent.")
        raise CallFailed(Trouble.SETTINGS, message % connection.key_env)
    with _loading:
        # An SDK takes a second or two to load, which only a worker should pay.
        sdk = import_module(provider.SDK)
        request = provider.post(connection.base_url, key, body)

    started, response = time.monotonic(), None
    try:
        with request as response:
            raw = _read_body(response.iter_text(), started + TIMEOUT_SECONDS)
    except CallFailed:
        raise
    except sdk.APIStatusError as error:
        said = _without_key(str(_said(error.body) or error.response.text), key)[:1000]
        trouble, wait = (
            _trouble(error.status_code, error.response.text),
            _seconds_to_wait(error.response.headers),
        )
        raise CallFailed(trouble, f"HTTP {error.status_code}: {said}".removesuffix(": "), wait) from None
    except sdk.APIConnectionError as error:
        message = _("No reply from %(url)s: %(cause)s") % {
            "url": connection.base_url,
            "cause": _without_key(str(error.__cause__ or error), key),
        }
        # A server that took the request, and broke off or stays silent, may be stuck on this one case.
        was_taken = response is not None or type(error.__cause__).__name__ == "ReadTimeout"
        raise CallFailed(Trouble.PASSING if was_taken else Trouble.UNAVAILABLE, message) from None
    except Exception as error:
        # While a body is read, OpenAI's SDK passes on whatever its HTTP library raises.
        raise CallFailed(Trouble.PASSING, _("The reply broke off: %s") % type(error).__name__) from None
    seconds = time.monotonic() - started

    raw = _without_key(raw, key if len(key) >= SHORTEST_SECRET else "")
    try:
        reply = provider.read_reply(json.loads(raw))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = _("The reply is not one of this provider's: %s") % _without_key(raw, key)[:300]
        raise CallFailed(Trouble.PASSING, message) from None
    fault = reply.fault or (Fault.TRUNCATED if is_only_thinking(reply.text) else "")
    reply = replace(reply, text=storable(reply.text), model=storable(reply.model), fault=fault)
    return Trip(response.http_request.content.decode(), raw, seconds, reply)


def _without_key(text: str, key: str) -> str:
    """Also where a server has escaped its punctuation: for JSON, JSON inside JSON, HTML or a URL."""

    def spellings(character: str) -> str:
        code = ord(character)
        escapes = rf"\\{{1,2}}u{code:04x}|%{code:02x}|&#x{code:02x};|&#{code};"
        return rf"(?:\\{{0,3}}{re.escape(character)}|(?i:{escapes}))"

    pattern = "".join(character if character.isalnum() else spellings(character) for character in key)
    return storable(re.sub(pattern, "[key]", text) if key else text)


def _said(body: object) -> object:
    """OpenAI's SDK unwraps the error, and Anthropic's does not."""
    error = body.get("error", body) if isinstance(body, dict) else None
    return error.get("message") if isinstance(error, dict) else None


def _read_body(chunks: Iterator[str], deadline: float) -> str:
    """The SDK's timeout is for each read, so a server that keeps sending would never reach it."""
    parts, size = [], 0
    for chunk in chunks:
        parts.append(chunk)
        size += len(chunk)
        if size > MAX_REPLY_CHARACTERS or time.monotonic() > deadline:
            raise CallFailed(Trouble.PASSING, _("The reply did not end."))
    return "".join(parts)


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) / per_second
    moment = parse_http_date_safe(headers.get("retry-after", ""))
    # By the server's own clock, as this machine's may be wrong.
    now = parse_http_date_safe(headers.get("date", "")) or time.time()
    return None if moment is None else max(moment - now, 0)


def _trouble(status: int, body: str) -> Trouble:
    if status == 413 or (status == 429 and _TOO_LARGE.search(body)):
        return Trouble.TOO_LONG
    if status in (400, 422) and (_TOO_LARGE.search(body) or _PAST_CONTEXT.search(body)):
        return Trouble.BAD_REQUEST if _CAP_TOO_HIGH.search(body) else Trouble.TOO_LONG
    if status in (400, 422) and _FILTERED.search(body):
        return Trouble.FILTERED
    if status in (400, 429) and _NO_MONEY.search(body):
        return Trouble.SETTINGS
    if status == 429:
        return Trouble.RATE_LIMIT
    if status == 403:
        return Trouble.FORBIDDEN
    if status in (502, 503, 529):
        return Trouble.UNAVAILABLE
    if status >= 500 or status in (408, 409):
        return Trouble.PASSING
    return Trouble.BAD_REQUEST if status in (400, 422) else Trouble.SETTINGS
