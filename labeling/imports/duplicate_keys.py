"""The keys that a file has had so far. They spill to disk, so that memory does not grow with its rows."""

import sqlite3
import weakref


class Seen:
    def __init__(self) -> None:
        # An empty name makes a temporary database, which is gone even if the process is killed.
        self._keys = sqlite3.connect("", check_same_thread=False)
        self._keys.execute("PRAGMA journal_mode = OFF")
        self._keys.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, number INTEGER) WITHOUT ROWID")
        weakref.finalize(self, self._keys.close)

    def add(self, key: object, number: int) -> int | None:
        """The number that this key first came with, or None if it is new."""
        if self._keys.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (_stored(key), number)).rowcount:
            return None
        return int(self._keys.execute("SELECT number FROM seen WHERE key = ?", (_stored(key),)).fetchone()[0])

    def __contains__(self, key: object) -> bool:
        return bool(self._keys.execute("SELECT 1 FROM seen WHERE key = ?", (_stored(key),)).fetchone())


def _stored(key: object) -> bytes | str:
    """A hash stays as short as it is, so that fewer of them spill."""
    return key if isinstance(key, bytes) else repr(key)
