from typing import Any

import environ

SQLITE_OPTIONS = {
    # A deferred transaction that starts to write fails at once if another is writing. An immediate one waits.
    "transaction_mode": "IMMEDIATE",
    "timeout": 60,
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
}


def database_settings(url: str, *, sqlite_file: str) -> dict[str, Any]:
    database = (
        environ.Env.db_url_config(url)
        if url
        else {"ENGINE": "django.db.backends.sqlite3", "NAME": sqlite_file}
    )
    if database.get("ENGINE") == "django.db.backends.sqlite3":
        database["OPTIONS"] = SQLITE_OPTIONS
    return {**database, "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
