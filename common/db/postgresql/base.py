"""Django's PostgreSQL backend, with no cursor that outlives its transaction.

Behind a pooler such as PgBouncer, the next transaction may go to another server connection, which has
no such cursor. Turning server-side cursors off would instead read each whole result into memory.
"""

import pickle
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Any

from django.db import transaction
from django.db.backends.postgresql import base

FETCHED_ROWS = 2000
BYTES_IN_MEMORY = 4 * 1024**2


class DatabaseWrapper(base.DatabaseWrapper):
    def chunked_cursor(self) -> Any:
        if self.in_atomic_block:
            return super().chunked_cursor()
        return _SpooledCursor(self)


class _SpooledCursor:
    """As much of a cursor as `QuerySet.iterator` uses. The rows wait in a file that has no name."""

    def __init__(self, database: DatabaseWrapper) -> None:
        self._database = database
        self._batches = SpooledTemporaryFile(BYTES_IN_MEMORY)  # noqa: SIM115  Django calls `close`.

    def execute(self, sql: str, parameters: Any) -> None:
        with transaction.atomic(self._database.alias), self._database.chunked_cursor() as cursor:
            cursor.execute(sql, parameters)
            while rows := cursor.fetchmany(FETCHED_ROWS):
                pickle.dump(rows, self._batches)
        self._batches.seek(0)

    def fetchmany(self, _size: int) -> Any:
        with suppress(EOFError):
            return pickle.load(self._batches)
        return []

    def close(self) -> None:
        self._batches.close()
