"""Leaving nothing of deleted rows in SQLite's files."""

from django.db import connection


def overwrite_freed_space() -> None:
    """SQLite would otherwise leave what is deleted readable in its file."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA secure_delete = ON")


def rewrite_file() -> None:
    """Each change to a row has left an older copy of it in the file's free space."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")


def empty_write_ahead_log() -> None:
    """It has older copies of what was removed. Writers wait meanwhile, so a long reader is not waited for."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            (patience,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            cursor.execute("PRAGMA busy_timeout = 2000")
            try:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                cursor.execute(f"PRAGMA busy_timeout = {patience}")
