"""Letting others write between the batches of a long piece of work."""

import time
from collections.abc import Iterator, Sized
from contextlib import contextmanager

from django.db import connection, transaction

from common.batches import BATCH_SIZE

# In seconds. A writer that waits for SQLite never sleeps for longer than a tenth.
LONGEST_GAP = 0.12


def has_one_writer() -> bool:
    return connection.vendor == "sqlite"


def gap_after(seconds: float) -> float:
    """How long to leave SQLite's write lock free, after holding it for so long.

    Writers in other processes do not queue. Each sleeps for about half as long as it has waited, and must
    then find the lock free.
    """
    return min(0.015 + seconds / 2, LONGEST_GAP)


@contextmanager
def giving_way(batch: Sized) -> Iterator[None]:
    """A transaction for one batch of many. After a full one, other writers have their turn."""
    with transaction.atomic(savepoint=False):
        began = time.monotonic()
        yield
    if has_one_writer() and not connection.in_atomic_block and len(batch) >= BATCH_SIZE:
        time.sleep(gap_after(time.monotonic() - began))
