"""A first start makes the tables from the models. They must be those that the migrations make."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

pytestmark = pytest.mark.slow

BOOT = "from jurat.server.boot import boot; boot()"
MIGRATE = "import django; django.setup(); django.core.management.call_command('migrate', verbosity=0)"
ROWS = {
    "django_migrations": "SELECT app, name FROM django_migrations",
    "django_content_type": "SELECT app_label, model FROM django_content_type",
    "auth_permission": "SELECT app_label, model, codename, name FROM auth_permission "
    "JOIN django_content_type ON content_type_id = django_content_type.id",
    # The next key of each other table. Rebuilding an empty one leaves a 0, which is the same as no row.
    "sqlite_sequence": "SELECT * FROM sqlite_sequence WHERE seq > 0",
}


def database_after(code, home):
    variables = {"JURAT_HOME": str(home), "DJANGO_SETTINGS_MODULE": "jurat.settings.site"}
    subprocess.run(
        [sys.executable, "-c", f"import django.core.management; {code}"], env=variables, check=True
    )
    (path,) = home.glob("*.sqlite3")
    found = {}
    with closing(sqlite3.connect(path)) as database:
        for kind, name, sql in database.execute("SELECT type, name, sql FROM sqlite_master").fetchall():
            found[name] = sql
            if kind == "table":
                rows = database.execute(ROWS.get(name, f"SELECT * FROM {name}"))
                parts = re.split(r', (?="\w+" [a-z]|CONSTRAINT )', sql.partition("(")[2].removesuffix(")"))
                found[name] = sorted(parts), sorted(rows)
    return found


def test_a_first_start_gives_the_schema_triggers_and_rows_of_the_migrations(tmp_path):
    started = database_after(BOOT, tmp_path / "started")

    assert {
        "labeling_case",
        "case_queue",
        "tally_insert",
        "append_only_labeling_vote_update",
    } <= started.keys()
    assert started == database_after(MIGRATE, tmp_path / "migrated")
