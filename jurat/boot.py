"""Bringing Django and the database up, for a command that is about to use them."""

import os
from contextlib import nullcontext
from typing import Literal

import django
from django.db import DatabaseError, connection

from labeling.errors import Refused


def boot(settings: Literal["site", "demo", "base"] = "site") -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = f"jurat.settings.{settings}"
    django.setup()
    # Imported here, so that `--help` and a mistyped option do not wait for them.
    from django.core.management import call_command
    from django.db.migrations.executor import MigrationExecutor

    from jurat.celery import app  # noqa: F401  Without it, tasks would go to Celery's default broker.
    from jurat.home import open_home, setup_lock
    from labeling.triggers import install_triggers

    with nullcontext() if settings == "base" else setup_lock(open_home()):
        try:
            executor = MigrationExecutor(connection)
        except DatabaseError as error:
            raise Refused(f"Cannot open the database {connection.settings_dict['NAME']}: {error}") from None
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)
        # A `migrate` that was killed leaves them dropped.
        install_triggers()
