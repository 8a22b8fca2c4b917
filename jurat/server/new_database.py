"""An empty SQLite database gets its tables straight from the models.

The migrations would rebuild them many times over, which takes seconds. A test holds that both ways end alike,
apart from the order of a table's columns.
"""

from collections.abc import Container, Iterable

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder


def is_new_database() -> bool:
    return connection.vendor == "sqlite" and not connection.introspection.table_names()


def create_tables(migrations: Iterable[tuple[str, str]], *, except_for: Container[str]) -> None:
    """In one transaction, which also records the migrations as applied. `except_for` names apps."""
    applied = MigrationRecorder.Migration
    with connection.schema_editor() as editor:
        editor.create_model(applied)
        for model in apps.get_models():
            if model._meta.app_label not in except_for and model._meta.can_migrate(connection):
                editor.create_model(model)
        applied.objects.bulk_create(
            applied(app=app, name=name) for app, name in migrations if app not in except_for
        )
