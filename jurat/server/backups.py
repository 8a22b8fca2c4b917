"""Backing up and restoring a SQLite database. Neither migrates it first, and neither needs it to be sound."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.db.migrations.loader import MigrationLoader

from common.errors import Refused
from jurat.server.boot import is_from_a_later_version
from jurat.settings.databases import SQLITE

PATIENCE_SECONDS = 60
# SQLite keeps recent changes in files beside the database.
SIDE_FILES = ("-wal", "-shm", "-journal")


def database_file() -> Path:
    database = settings.DATABASES["default"]
    if database["ENGINE"] != SQLITE:
        raise Refused(
            "This install is on PostgreSQL. Use pg_dump and pg_restore, as docs/operating/backups.md shows.",
            "not_sqlite",
        )
    return Path(str(database["NAME"])).resolve()


def check_target(path: Path, database: Path) -> None:
    if path.resolve() in [Path(f"{database}{suffix}") for suffix in ("", *SIDE_FILES)]:
        raise Refused(f"{path} is the database itself. Name another file.", "same_file")


def back_up(database: Path, draft: Path) -> None:
    """The copy is of one moment, and writers do not wait for it. `draft` must be empty."""
    if not (database.exists() and database.stat().st_size):
        raise Refused(
            f"There is nothing to back up: {database} is empty. Is JURAT_HOME right?", "no_database"
        )
    try:
        with closing(sqlite3.connect(database, timeout=PATIENCE_SECONDS)) as source:
            source.execute("VACUUM INTO ?", [str(draft)])
    except sqlite3.DatabaseError as error:
        raise Refused(f"Cannot back up {database}: {error}.", "backup_failed") from None


def stage(backup: Path, draft: Path) -> None:
    """Copies the backup, and refuses the copy unless it is whole and this version can open it."""
    try:
        shutil.copyfile(backup, draft)
    except OSError as error:
        raise Refused(f"{backup}: {error.strerror or error}", "bad_backup") from None
    # Beside a copy of a live database, it holds the latest changes.
    if (log := Path(f"{backup}-wal")).exists() and log.stat().st_size:
        raise Refused(
            f"{backup} is a database in use, not a backup. Make one with `jurat backup`.", "bad_backup"
        )
    try:
        with closing(sqlite3.connect(draft)) as copy:
            if copy.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")
            applied = set(copy.execute("SELECT app, name FROM django_migrations"))
    except (sqlite3.DatabaseError, UnicodeError) as error:
        raise Refused(
            f"{backup} is not a whole backup of Jurat's: {error}. Nothing was changed.", "bad_backup"
        ) from None
    if not any(app == "labeling" for app, _name in applied):
        raise Refused(f"{backup} is not a backup of Jurat's. Nothing was changed.", "bad_backup")
    if is_from_a_later_version(applied, MigrationLoader(None).disk_migrations):
        raise Refused(
            f"{backup} is from a later version of Jurat. Upgrade first. Nothing was changed.", "later_version"
        )


def set_aside(database: Path) -> Path | None:
    """Where the present database has gone, unless it was empty."""
    if _is_in_use(database):
        raise Refused(
            "The database is in use. Stop the server and any other command, then restore.", "database_in_use"
        )
    stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")
    kept = database.with_name(f"{database.stem}-before-restore-{stamp}{database.suffix}")
    has_data = database.exists() and database.stat().st_size > 0
    if has_data:
        shutil.copy2(database, kept)
    for suffix in SIDE_FILES:
        with suppress(FileNotFoundError):
            Path(f"{database}{suffix}").replace(f"{kept}{suffix}")
    return kept if has_data else None


def _is_in_use(database: Path) -> bool:
    """Every open connection holds a shared lock, even while it is idle."""
    try:
        with closing(sqlite3.connect(database, timeout=1)) as present:
            present.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False
