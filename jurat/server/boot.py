"""Bringing Django and the database up, for a command that is about to use them."""

import os
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

import django
from django import conf
from django.db import DatabaseError, connection, transaction

from common.errors import Refused

# Any number will do, as long as no other advisory lock uses it. Version 0.1.0 may have left 7001 held.
MIGRATION_LOCK = 7_002
# django-allauth's, which are installed only while single sign-on is set up.
OPTIONAL_APPS = ("account", "socialaccount")


def boot(settings: Literal["site", "demo", "base"] = "site") -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = f"jurat.settings.{settings}"
    django.setup()
    # Imported here, so that `--help` and a mistyped option do not wait for them.
    from django.apps import apps
    from django.core.management import call_command
    from django.db.migrations.executor import MigrationExecutor

    from jurat.celery import app  # noqa: F401  Without it, tasks would go to Celery's default broker.
    from jurat.server.home import open_home, setup_lock
    from jurat.server.new_database import create_tables, is_new_database
    from labeling.db.tallies import install_tallies
    from labeling.db.triggers import install_triggers

    if settings != "site":
        # A database that ends with the command is made straight from the models, which is far quicker.
        conf.settings.MIGRATION_MODULES = dict.fromkeys(apps.app_configs)
        call_command("migrate", run_syncdb=True, verbosity=0, interactive=False)
        return

    with setup_lock(open_home()), ExitStack() as held:
        try:
            held.enter_context(_database_lock())
            executor = MigrationExecutor(connection)
        except DatabaseError as error:
            raise Refused(
                f"Cannot open the database {connection.settings_dict['NAME']}: {error}", "no_database"
            ) from None
        if is_from_a_later_version(executor.loader.applied_migrations, executor.loader.disk_migrations):
            raise Refused(
                "A later version of Jurat has used this database. Upgrade, or restore a backup.",
                "later_version",
            )
        if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if is_new_database():
                create_tables([(one.app_label, one.name) for one, _back in plan], except_for=OPTIONAL_APPS)
            call_command("migrate", verbosity=0, interactive=False)
        # A `migrate` that was killed leaves them dropped.
        install_triggers()
        install_tallies()


def is_from_a_later_version(applied: Iterable[tuple[str, str]], known: Container[tuple[str, str]]) -> bool:
    """Both hold migrations, as an app and a name."""
    return any(one not in known and one[0] not in OPTIONAL_APPS for one in applied)


@contextmanager
def _database_lock() -> Iterator[None]:
    """Processes on several machines share a PostgreSQL, and need not share a home.

    The lock and the migrations are one transaction, which is all that a pooler keeps on one connection.
    """
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK])
            # A table cannot be altered while checks of its rows wait for the commit.
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        yield
