"""Calling a team's own service over HTTP. No database."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils.translation import gettext as _

from judging.llm.providers.base import CONNECT_SECONDS, CallFailed, Trouble
from judging.llm.providers.failures import (
    SHORTEST_SECRET,
    failure_from,
    no_reply,
    read_body,
    sendable_key,
    without_key,
)
from judging.models import Connection

if TYPE_CHECKING:
    import httpx


def call_service(connection: Connection, request: str) -> tuple[str, float]:
    """The reply's body, and the seconds that it took."""
    import httpx

    key, started, seconds = sendable_key(connection), time.monotonic(), settings.JURAT_CALL_SECONDS
    headers = {"Content-Type": "application/json"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    timeout = httpx.Timeout(seconds, connect=CONNECT_SECONDS)
    try:
        with _client().stream(
            "POST", connection.base_url, content=request, headers=headers, timeout=timeout
        ) as reply:
            text = read_body(reply.iter_text(), started + seconds)
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise no_reply(connection, error, was_taken=False) from None
    except httpx.HTTPError as error:
        raise no_reply(connection, error, was_taken=True) from None
    if not reply.is_success:
        raise failure_from(reply.status_code, text, reply.headers, key)
    if not text.strip():
        raise CallFailed(Trouble.PASSING, _("The reply is empty."))
    return without_key(text, key if len(key) >= SHORTEST_SECRET else ""), time.monotonic() - started


@lru_cache(maxsize=1)
def _client() -> "httpx.Client":
    """It follows no redirect, which would lead to an endpoint that the operator never named."""
    import httpx

    return httpx.Client(follow_redirects=False, limits=httpx.Limits(max_connections=None))
