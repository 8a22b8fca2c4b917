"""Database triggers that keep history append-only, even against raw SQL.

A delete gets through in two cases: the project has a tombstone, or the row belongs to an import that was
never published and so was never history. An update gets through only to text, and only between a case's
tombstone and the end of its erasure, which are one transaction. SQLite drops a table's triggers when a
migration rebuilds it, so they are dropped before `migrate` and installed after it.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import Field, JSONField, TextField

from labeling.models import Case, History, Import, Mend, Project, Tombstone

PREFIX = "append_only_"
MESSAGE = "history is append-only"


def install_triggers(*, using: str = DEFAULT_DB_ALIAS, **_signal: object) -> None:
    """Adds those that are missing, and writes nothing when none is."""
    connection = connections[using]
    installed = installed_triggers(connection, PREFIX)
    tables = set(connection.introspection.table_names())
    missing = [
        statement
        for table, event, condition in _guards(connection)
        if table in tables and _name(table, event) not in installed
        for statement in _create(connection, table, event, condition)
    ]
    if missing:
        with transaction.atomic(using), connection.cursor() as cursor:
            for statement in missing:
                cursor.execute(statement)
            if connection.vendor == "sqlite" and Tombstone._meta.db_table in tables:
                _retire_deleted_keys(cursor)


def drop_triggers(*, using: str = DEFAULT_DB_ALIAS, **_signal: object) -> None:
    drop_named(connections[using], PREFIX)


def drop_named(connection: BaseDatabaseWrapper, prefix: str) -> None:
    with transaction.atomic(connection.alias), connection.cursor() as cursor:
        for name, table in installed_triggers(connection, prefix).items():
            if connection.vendor == "sqlite":
                cursor.execute(f"DROP TRIGGER {name}")
            else:
                cursor.execute(f"DROP TRIGGER {name} ON {table}; DROP FUNCTION {name}()")


def may_hold_text(field: "Field[Any, Any]") -> bool:
    """Text that could be a case's. What people and judges answered is not, and outlasts an erasure."""
    is_text = isinstance(field, TextField | JSONField) and field.name not in ("answers", "wrong_steps")
    # An exchange's key goes too, or the cache would answer with what is left of it.
    return is_text or field.name == "key"


def _retire_deleted_keys(cursor: CursorWrapper) -> None:
    """A rebuilt table counts on from its last row, and would give a new project a tombstone's key."""
    projects = Project._meta.db_table
    cursor.execute(f"SELECT MAX(project_id) FROM {Tombstone._meta.db_table}")
    if last := cursor.fetchone()[0]:
        cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s AND seq < %s", [projects, last])
        cursor.execute(
            "INSERT INTO sqlite_sequence SELECT %s, %s "
            "WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = %s)",
            [projects, last, projects],
        )


def _guards(connection: BaseDatabaseWrapper) -> Iterator[tuple[str, str, str]]:
    """Each table, the statement to refuse on it, and when."""
    imports, tombstones = Import._meta.db_table, Tombstone._meta.db_table
    alive = f"NOT EXISTS (SELECT 1 FROM {tombstones} WHERE project_id = OLD.project_id)"
    published = f"NOT EXISTS (SELECT 1 FROM {imports} WHERE id = OLD.imported_id AND NOT published)"

    not_erasing = (
        f"NOT EXISTS (SELECT 1 FROM {Mend._meta.db_table} m JOIN {Case._meta.db_table} c ON c.id = m.case_id "
        f"WHERE m.project_id = OLD.project_id AND m.kind = '{Mend.Kind.ERASURE}' AND NOT c.is_erased)"
    )

    def changed(fields: "Iterable[Field[Any, Any]]") -> str:
        differs = "IS NOT" if connection.vendor == "sqlite" else "IS DISTINCT FROM"
        columns = (connection.ops.quote_name(str(field.column)) for field in fields)
        return " OR ".join(f"NEW.{column} {differs} OLD.{column}" for column in columns)

    refused = {tombstones: ("TRUE", "TRUE")}
    for model in apps.get_models():
        if issubclass(model, History):
            importable = any(field.name == "imported" for field in model._meta.fields)
            fixed = changed(field for field in model._meta.concrete_fields if not may_hold_text(field))
            refused[model._meta.db_table] = (
                f"{not_erasing} OR {fixed}",
                f"{alive} AND {published}" if importable else alive,
            )

    # A file's name can hold that of a person who is being anonymised.
    kept = (field for field in Import._meta.concrete_fields if field.name not in ("file_name", "undone"))
    yield imports, "UPDATE", f"OLD.published AND ({changed(kept)})"
    for table, (of_update, condition) in refused.items():
        yield table, "UPDATE", of_update
        yield table, "DELETE", condition
        if connection.vendor == "sqlite":
            # INSERT OR REPLACE removes the old row without firing the delete trigger.
            yield table, "INSERT", f"EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id)"
        else:
            yield table, "TRUNCATE", "TRUE"


def _create(connection: BaseDatabaseWrapper, table: str, event: str, condition: str) -> list[str]:
    name = _name(table, event)
    if connection.vendor == "sqlite":
        action = f"WHEN {condition} BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
        return [f"CREATE TRIGGER IF NOT EXISTS {name} BEFORE {event} ON {table} {action}"]
    body = f"""
        BEGIN
            IF {condition} THEN RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END IF;
            RETURN COALESCE(NEW, OLD);
        END"""
    each = "STATEMENT" if event == "TRUNCATE" else "ROW"
    return [
        f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $${body} $$",
        f"CREATE OR REPLACE TRIGGER {name} BEFORE {event} ON {table} "
        f"FOR EACH {each} EXECUTE FUNCTION {name}()",
    ]


def _name(table: str, event: str) -> str:
    return f"{PREFIX}{table}_{event.lower()}"


def installed_triggers(connection: BaseDatabaseWrapper, prefix: str) -> dict[str, str]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, tbl_name FROM sqlite_master WHERE type = 'trigger'")
        else:
            cursor.execute(
                "SELECT tgname, tgrelid::regclass::text FROM pg_trigger WHERE pg_table_is_visible(tgrelid)"
            )
        return {name: table for name, table in cursor.fetchall() if name.startswith(prefix)}
