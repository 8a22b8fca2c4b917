"""The folder that holds an install's data."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def open_home() -> Path:
    home = (
        Path(os.environ.get("JURAT_HOME") or user_data_path("jurat", appauthor=False)).expanduser().resolve()
    )
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def setup_lock(home: Path) -> FileLock:
    """Two commands may well meet an empty home at the same moment."""
    return FileLock(home / "setup.lock")


def sqlite_file(home: Path) -> str:
    """It holds sessions and password hashes, and a home that was already there may be open to all."""
    path = home / "jurat.sqlite3"
    path.touch(mode=0o600)
    return str(path)


def secret_key(home: Path) -> str:
    path = home / "secret_key"
    with setup_lock(home):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def remember_address(home: Path, url: str) -> None:
    """For the links that commands print."""
    path = home / "address"
    path.touch(mode=0o600)
    path.write_text(url, encoding="utf-8")


def last_address(home: Path) -> str:
    """Where `jurat serve` last ran, or else where it runs by default."""
    path = home / "address"
    return path.read_text(encoding="utf-8") if path.exists() else "http://127.0.0.1:8000"
