"""Django's PostgreSQL backend, in a form that works behind a pooler such as PgBouncer.

There the next transaction may go to another server connection. So no cursor outlives its transaction, and
plans are kept only without a pooler. With no server-side cursors, each whole result would be in memory.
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
    _keeps_plans = False

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # A pooler greets its client with a process id of its own making.
        (process,) = self.connection.execute("SELECT pg_backend_pid()").fetchone()
        self._keeps_plans = process == self.connection.info.backend_pid
        if self._keeps_plans:
            # Django's own cursors write their values into the query, and so never prepare it.
            self.connection.prepare_threshold = 0

    def repeating_cursor(self) -> Any:
        """For a query that comes again and again. Planning it takes PostgreSQL longer than answering it."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        if not self._keeps_plans:
            return self.cursor()
        with self.wrap_database_errors:
            return self._prepare_cursor(base.ServerBindingCursor(self.connection))  # type: ignore[attr-defined]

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
