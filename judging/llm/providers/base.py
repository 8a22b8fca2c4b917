"""What the providers have in common."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from types import ModuleType
from typing import Any, Protocol

from django.conf import settings

from judging.judges.definition import JudgeDefinition
from judging.llm.prompt import Payload

Body = dict[str, Any]
MAX_REPLY_CHARACTERS = 10_000_000
CONNECT_SECONDS = 10

_OWN_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
    "anthropic-version",
    # The SDKs read this one back, to know what to return.
    "x-stainless-raw-response",
}


@dataclass(frozen=True)
class Reply:
    text: str
    fault: str
    model: str
    input_tokens: int | None
    output_tokens: int | None
    # Of the input, those that the provider had cached.
    cached_tokens: int = 0


class Trouble(Enum):
    RATE_LIMIT = auto()
    UNAVAILABLE = auto()
    PASSING = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    BAD_REQUEST = auto()
    FORBIDDEN = auto()
    SETTINGS = auto()
    # A function raised, hung or crashed on this case.
    FUNCTION = auto()


class CallFailed(Exception):
    def __init__(self, trouble: Trouble, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.trouble = trouble
        self.retry_after = retry_after


class Provider(Protocol):
    """A module that speaks one API."""

    URL: str
    KEY_ENV: str
    ROUTES: tuple[str, ...]
    SDK: str

    def build_body(self, definition: JudgeDefinition, payload: Payload, base_url: str) -> Body: ...

    def post(self, base_url: str, key: str, body: Body) -> AbstractContextManager[Any]:
        """Nothing is sent until it is entered."""

    def list_models(self, base_url: str, key: str) -> list[str]: ...

    def read_reply(self, body: Any) -> Reply:
        """Raises if the body has another shape."""


def client_options(sdk: ModuleType, base_url: str, headers: Mapping[str, str]) -> dict[str, Any]:
    def set_headers(request: Any) -> None:
        # The SDKs add headers from variables of their own, whichever server this is.
        for name in set(request.headers) - _OWN_HEADERS:
            del request.headers[name]
        request.headers.update(headers)

    return {
        "base_url": base_url,
        # Without one, the SDKs look for credentials of their own. The real key goes in with the headers.
        "api_key": "none",
        # The run retries, so that waiting is shared between workers and survives a restart.
        "max_retries": 0,
        "timeout": sdk.Timeout(settings.JURAT_CALL_SECONDS, connect=CONNECT_SECONDS),
        # A redirect would lead to an endpoint that the operator never named.
        "http_client": sdk.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [set_headers]}),
    }


def text_of(parts: Any) -> str:
    """Without the parts that are reasoning."""
    return "".join(part["text"] for part in parts if part["type"] == "text")


def count_tokens(usage: object, *names: str) -> int | None:
    """None where the server gave no count that could be true."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    known = [count for count in counts if type(count) is int and 0 <= count < 10**9]
    return sum(known) if known else None
