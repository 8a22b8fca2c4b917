from contextlib import suppress
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

POSTGRES = "common.db.postgresql"
SQLITE = "common.db.sqlite"
SQLITE_OPTIONS = {
    # A deferred transaction that starts to write fails at once if another is writing. An immediate one waits.
    "transaction_mode": "IMMEDIATE",
    "timeout": 60,
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
}
# Otherwise a server that has vanished is waited for over minutes, or for good.
POSTGRES_OPTIONS = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 5}


def database_settings(url: str, *, sqlite_file: str) -> dict[str, Any]:
    database = _parse(url) if url else {"ENGINE": SQLITE, "NAME": sqlite_file}
    if "sqlite" in database["ENGINE"]:
        database |= {"ENGINE": SQLITE, "OPTIONS": SQLITE_OPTIONS}
    else:
        database["ENGINE"] = POSTGRES
        database["OPTIONS"] = POSTGRES_OPTIONS | database.get("OPTIONS", {})
    return {**database, "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}


def _parse(url: str) -> dict[str, Any]:
    """The refusal does not repeat the address, which may hold a password."""
    if url.startswith(("postgres://", "postgresql://", "sqlite:///")):
        with suppress(ValueError):
            database: dict[str, Any] = environ.Env.db_url_config(url)
            if database.get("NAME") not in (None, "", ":memory:"):
                return database
    raise ImproperlyConfigured(
        "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME, with any punctuation in the "
        "password percent-encoded. Unset it to keep the data in JURAT_HOME."
    )
