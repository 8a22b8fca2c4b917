"""What the log may say. It is often sent elsewhere, so it holds no case text, key or one-time link.

An exception's message may quote any of them, and a request's path may be a link. So the log names an
exception's type and where it arose, and a request's route in place of its path.
"""

import copy
import logging
import re
import traceback
from collections.abc import Iterator

from django.db import InterfaceError, OperationalError

# The packages whose connection errors tell of a server, and never of what was sent to it.
_TRANSPORTS = ("redis", "kombu")
_LIBRARY = re.compile(r"[/\\](django|psycopg|rest_framework)[/\\]")


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        if isinstance(record.args, dict) and "exc" in record.args:
            # Celery's report of a task that failed.
            record.args = {**record.args, "exc": "an exception", "args": "", "kwargs": ""}
        if getattr(request := getattr(record, "request", None), "path", None):
            record.msg, record.args = _without_path(record, request), None
        error = record.exc_info[1] if record.exc_info else None
        record.exc_info = record.exc_text = None
        return "\n".join([super().format(record), *_trace(error)])


def _without_path(record: logging.LogRecord, request: object) -> str:
    match = getattr(request, "resolver_match", None)
    route = f"{getattr(request, 'method', '')} /{match.route if match else '…'}"
    if record.name == "django.security.csrf" and isinstance(record.args, tuple):
        return f"Forbidden ({record.args[0]}): {route}"
    if record.name.startswith("django.security."):
        return f"Refused: {route}"
    return f"Status {getattr(record, 'status_code', 'unknown')}: {route}"


def _trace(error: BaseException | None) -> Iterator[str]:
    if isinstance(error, OperationalError | InterfaceError):
        # In an outage every request ends here, and hundreds of Django's frames for each would bury the rest.
        own = [one for one in traceback.extract_tb(error.__traceback__) if not _LIBRARY.search(one.filename)]
        yield "\n".join([_named(error), *(line.rstrip() for line in traceback.format_list(own[-3:]))])
        return
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        yield f"{'Caused by ' if seen else ''}{_named(error)}"
        seen.add(id(error))
        if frames := traceback.format_tb(error.__traceback__):
            yield "".join(frames).rstrip()
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _named(error: BaseException) -> str:
    kind = type(error)
    package = kind.__module__.partition(".")[0]
    if isinstance(error, OperationalError | InterfaceError) or (
        package in _TRANSPORTS and kind.__name__ in ("ConnectionError", "OperationalError")
    ):
        # PostgreSQL quotes rows only in the lines that follow.
        return f"{kind.__name__}: {str(error).partition(chr(10))[0]}"
    if isinstance(error, OSError) and error.errno:
        return f"{kind.__name__}: {error.strerror}"
    return kind.__name__
