"""A full disk: knowing it by its errors, and keeping a few small writes until there is room."""

import errno
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from django.db import DatabaseError, IntegrityError
from django.utils.translation import gettext_lazy

from common.errors import Refused

NO_ROOM = gettext_lazy(
    "The server’s disk is full, or refuses to write. Nothing can be stored until whoever runs it makes room."
)

_FROM_SYSTEM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite says no more than that a write failed when it meets a quota, or cannot grow its log's index.
_FROM_SQLITE = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
_FROM_POSTGRESQL = "53100"

# Set when this process has met a full disk. Whoever finds room again clears it.
was_full = threading.Event()
_postponed: SimpleQueue[Callable[[], object]] = SimpleQueue()


class DiskFull(Refused):
    code = "disk_full"


def is_disk_full(error: BaseException | None) -> bool:
    """Libraries wrap the error, and clearing up after it may raise another, so its causes count too."""
    while error is not None:
        if (
            (isinstance(error, OSError) and error.errno in _FROM_SYSTEM)
            or getattr(error, "sqlite_errorname", None) in _FROM_SQLITE
            or getattr(error, "sqlstate", None) == _FROM_POSTGRESQL
        ):
            was_full.set()
            return True
        error = error.__cause__ or error.__context__
    return False


def write_or_postpone(write: Callable[[], object]) -> bool:
    """For one statement, outside a transaction. False if it found no room.

    It then waits in memory for `write_postponed`, and a restart loses it.
    """
    try:
        write()
    except DatabaseError as error:
        if not is_disk_full(error):
            raise
        _postponed.put(write)
        return False
    return True


def write_postponed() -> None:
    """One that has become impossible is dropped, as when its project has been deleted."""
    with suppress(Empty):
        for _waiting in range(_postponed.qsize()):
            write = _postponed.get_nowait()
            try:
                if not write_or_postpone(write):
                    return
            except IntegrityError:
                continue
            except DatabaseError:
                _postponed.put(write)
                return
