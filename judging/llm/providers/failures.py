"""What a failed call means, and how to tell it without the key."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from django.utils.http import parse_http_date_safe
from django.utils.translation import gettext as _

from common.text import storable
from judging.llm.providers.base import MAX_REPLY_CHARACTERS, CallFailed, Trouble
from judging.models import Connection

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


_NO_MONEY = re.compile(
    r"insufficient_quota|credit balance is too low|(enforced|contract)_spend_limit_reached"
)
_WINDOW = re.compile(r"maximum context length is (?:only )?(\d+)")
# As vLLM's versions give the prompt's share of a request.
_PROMPT_TOKENS = re.compile(r"(\d+) (?:input tokens|in the messages|in your prompt|in the prompt)")
_NO_SCHEMA = re.compile(r"response_format|json_schema")
_LARGE_GRAMMAR = re.compile(r"grammar is too large|schema is too complex", re.IGNORECASE)


def without_key(text: str, key: str) -> str:
    """Also where a server has escaped its punctuation: for JSON, JSON inside JSON, HTML or a URL."""

    def spellings(character: str) -> str:
        code = ord(character)
        escapes = rf"\\{{1,2}}u{code:04x}|%{code:02x}|&#x{code:02x};|&#{code};"
        return rf"(?:\\{{0,3}}{re.escape(character)}|(?i:{escapes}))"

    pattern = "".join(character if character.isalnum() else spellings(character) for character in key)
    return storable(re.sub(pattern, "[key]", text) if key else text)


def sendable_key(connection: Connection) -> str:
    if not (connection.key.isascii() and connection.key.isprintable()):
        message = _("The key in %(variable)s holds a line break or another character that cannot be sent.")
        raise CallFailed(Trouble.SETTINGS, message % {"variable": connection.key_env})
    return connection.key


def no_reply(connection: Connection, cause: BaseException, *, was_taken: bool) -> CallFailed:
    """A server that took the request, and broke off or stays silent, may be stuck on this one case."""
    names = {"url": connection.base_url, "cause": without_key(str(cause), connection.key)}
    message = _("No reply from %(url)s: %(cause)s") % names
    return CallFailed(Trouble.PASSING if was_taken else Trouble.UNAVAILABLE, message)


def failure_from(status: int, body: str, headers: Mapping[str, str], key: str) -> CallFailed:
    said = without_key(str(_error_in(body).get("message") or body), key)[:1000]
    message = f"HTTP {status}: {said}".removesuffix(": ")
    if advice := _advice(status, body):
        message = f"{message.removesuffix('.')}. {advice}"
    return CallFailed(_trouble(status, body), message, _seconds_to_wait(headers))


def status_inside(body: str) -> int | None:
    """OpenRouter and other gateways send an error with the status 200."""
    if not (error := _error_in(body)):
        return None
    code = str(error.get("code", ""))
    return int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 500


def _error_in(body: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        match json.loads(body):
            case {"error": dict(error)} | [{"error": dict(error)}]:
                return error
            case {"message": str()} as error:
                return dict(error)
    return {}


def _is_cap_too_high(body: str) -> bool:
    """Where the prompt alone takes most of the window, it is the case that is too long."""
    window, prompt = _WINDOW.search(body), _PROMPT_TOKENS.search(body)
    if window and prompt:
        return 2 * int(prompt[1]) <= int(window[1])
    return bool(_CAP_TOO_HIGH.search(body))


def _advice(status: int, body: str) -> str:
    if status not in (400, 422):
        return ""
    if _is_cap_too_high(body):
        return _("Lower the token cap in the judge's `parameters`.")
    if _LARGE_GRAMMAR.search(body):
        return _("Set `one_call_each: true`, so that each question has a small schema of its own.")
    if _NO_SCHEMA.search(body):
        return _(
            "If this server takes no schema, put `response_format: json_object` in the judge's `parameters`."
        )
    return ""


def read_body(chunks: Iterator[str], deadline: float) -> str:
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
        # The SDKs pass on whatever their HTTP library raises.
        raise CallFailed(
            Trouble.PASSING, _("The reply broke off: %(error)s") % {"error": type(error).__name__}
        ) from None
    raise CallFailed(Trouble.PASSING, _("The reply did not end."))


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) / per_second
    moment = parse_http_date_safe(headers.get("retry-after", ""))
    # By the server's own clock, as this machine's may be wrong.
    now = parse_http_date_safe(headers.get("date", "")) or time.time()
    return None if moment is None else max(moment - now, 0)


def _trouble(status: int, body: str) -> Trouble:
    if status in (400, 429) and _NO_MONEY.search(body):
        return Trouble.SETTINGS
    if status == 413 or (status == 429 and _TOO_LARGE.search(body)):
        return Trouble.TOO_LONG
    if status in (400, 422) and _is_cap_too_high(body):
        return Trouble.SETTINGS
    if status in (400, 422) and (_TOO_LARGE.search(body) or _PAST_CONTEXT.search(body)):
        return Trouble.TOO_LONG
    if status in (400, 422) and _FILTERED.search(body):
        return Trouble.FILTERED
    if status == 429:
        return Trouble.RATE_LIMIT
    if status == 403:
        return Trouble.FORBIDDEN
    if status in (502, 503, 529):
        return Trouble.UNAVAILABLE
    if status >= 500 or status in (408, 409):
        return Trouble.PASSING
    return Trouble.BAD_REQUEST if status in (400, 422) else Trouble.SETTINGS
