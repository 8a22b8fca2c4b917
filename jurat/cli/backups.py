import os
from pathlib import Path
from typing import Annotated

import django
import typer

from jurat.cli.output import PRIVATE, draft_of
from jurat.server.boot import boot


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Copy the whole SQLite database to one file. The server may keep running."""
    database = _find_database(file)
    from jurat.server.backups import back_up

    with draft_of(file, mode=PRIVATE) as draft:
        back_up(database, draft)
    print(f"Backed up to {file}.")


def restore(file: Annotated[Path, typer.Argument(help="A file that `jurat backup` wrote.")]) -> None:
    """Replace the SQLite database with a backup, and keep the old one beside it. Stop the server first."""
    database = _find_database(file)
    from jurat.server.backups import set_aside, stage
    from jurat.server.home import open_home, setup_lock

    # With the lock, no other command or server can start meanwhile.
    with setup_lock(open_home()), draft_of(database, mode=PRIVATE) as draft:
        stage(file, draft)
        kept = set_aside(database)
    boot()
    print(f"Restored from {file}." + (f" What was there is kept as {kept}." if kept else ""))


def _find_database(other_file: Path) -> Path:
    os.environ["DJANGO_SETTINGS_MODULE"] = "jurat.settings.site"
    django.setup()
    from jurat.server.backups import check_target, database_file

    check_target(other_file, database := database_file())
    return database
