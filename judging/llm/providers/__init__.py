"""One request to an endpoint, and what came of it. No database."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module

from django.conf import settings
from django.utils.translation import gettext as _

from common.text import storable
from judging.llm.providers import anthropic_messages, openai_chat
from judging.llm.providers.base import Body, CallFailed, Provider, Reply, Trouble
from judging.llm.providers.failures import (
    SHORTEST_SECRET,
    failure_from,
    no_reply,
    read_body,
    sendable_key,
    status_inside,
    without_key,
)
from judging.llm.replies import is_only_thinking
from judging.models import Connection, Fault

PROVIDERS: dict[str, Provider] = {
    Connection.Provider.OPENAI: openai_chat,
    Connection.Provider.ANTHROPIC: anthropic_messages,
}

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
    provider, key = PROVIDERS[connection.provider], sendable_key(connection)
    with _loading:
        # An SDK takes a second or two to load, which only a worker should pay.
        import_module(provider.SDK)
        request = provider.post(connection.base_url, key, body)

    started = time.monotonic()
    with _failures_of(connection), request as response:
        raw = read_body(response.iter_text(), started + settings.JURAT_CALL_SECONDS)
    seconds = time.monotonic() - started

    raw = without_key(raw, key if len(key) >= SHORTEST_SECRET else "")
    try:
        reply = provider.read_reply(json.loads(raw))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if status := status_inside(raw):
            raise failure_from(status, raw, response.headers, key) from None
        message = _("The reply is not one of this provider's: %(reply)s") % {
            "reply": without_key(raw, key)[:300]
        }
        raise CallFailed(Trouble.PASSING, message) from None
    fault = reply.fault or (Fault.TRUNCATED if is_only_thinking(reply.text) else "")
    reply = replace(reply, text=storable(reply.text), model=storable(reply.model), fault=fault)
    return Trip(response.http_request.content.decode(), raw, seconds, reply)


def list_models(connection: Connection) -> list[str]:
    provider, key = PROVIDERS[connection.provider], sendable_key(connection)
    with _failures_of(connection):
        return sorted({storable(str(name)) for name in provider.list_models(connection.base_url, key)})


@contextmanager
def _failures_of(connection: Connection) -> Iterator[None]:
    sdk = import_module(PROVIDERS[connection.provider].SDK)
    try:
        yield
    except CallFailed:
        raise
    except sdk.APIStatusError as error:
        raise failure_from(
            error.status_code, error.response.text, error.response.headers, connection.key
        ) from None
    except sdk.APIConnectionError as error:
        cause = error.__cause__ or error
        raise no_reply(connection, cause, was_taken=type(cause).__name__ == "ReadTimeout") from None
    except Exception as error:
        raise CallFailed(
            Trouble.PASSING, _("The reply broke off: %(error)s") % {"error": type(error).__name__}
        ) from None
