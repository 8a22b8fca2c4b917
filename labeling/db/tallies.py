"""Database triggers that keep `Tally` equal to the cases, in the transaction of whatever writes them.

Like those of the history, they are dropped before `migrate`. Installing them counts the cases afresh.
"""

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from labeling.db.triggers import drop_named, installed_triggers
from labeling.models import Case, Tally

PREFIX = "tally_"
# The rows that each statement takes away, and those that it adds.
_SIDES = {"INSERT": {"NEW": 1}, "UPDATE": {"OLD": -1, "NEW": 1}, "DELETE": {"OLD": -1}}
_KIND = ("case_set_id", "imported_id", "status", "split", "is_withdrawn")
_COLUMNS = ", ".join(_KIND)
_CASES, _TALLIES = Case._meta.db_table, Tally._meta.db_table


def install_tallies(*, using: str = DEFAULT_DB_ALIAS, **_signal: object) -> None:
    """Writes nothing when they are there."""
    connection = connections[using]
    if len(installed_triggers(connection, PREFIX)) == len(_SIDES):
        return
    if _TALLIES not in connection.introspection.table_names():
        return
    create = _on_sqlite if connection.vendor == "sqlite" else _on_postgresql
    with transaction.atomic(using), connection.cursor() as cursor:
        # This comes first, as it keeps other writers out until the count is stored.
        for event in _SIDES:
            for statement in create(f"{PREFIX}{event.lower()}", event):
                cursor.execute(statement)
        cursor.execute(f"DELETE FROM {_TALLIES}")
        cursor.execute(
            f"INSERT INTO {_TALLIES} ({_COLUMNS}, cases, stamp) "
            f"SELECT {_COLUMNS}, COUNT(*), random() FROM {_CASES} GROUP BY {_COLUMNS}"
        )


def drop_tallies(*, using: str = DEFAULT_DB_ALIAS, **_signal: object) -> None:
    drop_named(connections[using], PREFIX)


def _on_sqlite(name: str, event: str) -> list[str]:
    """There is one writer, so a kind has one row."""
    steps = {
        "OLD": f"""
            UPDATE {_TALLIES} SET cases = cases - 1, stamp = random() WHERE {_kind_of("OLD")};
            DELETE FROM {_TALLIES} WHERE {_kind_of("OLD")} AND cases = 0;""",
        "NEW": f"""
            UPDATE {_TALLIES} SET cases = cases + 1, stamp = random() WHERE {_kind_of("NEW")};
            INSERT INTO {_TALLIES} ({_COLUMNS}, cases, stamp)
            SELECT {_values_of("NEW")}, 1, random() WHERE changes() = 0;""",
    }
    when = f"{event} ON {_CASES}"
    if event == "UPDATE":
        differs = f"({_values_of('OLD')}, OLD.label) IS NOT ({_values_of('NEW')}, NEW.label)"
        when = f"UPDATE OF {_COLUMNS}, label ON {_CASES} WHEN {differs}"
    body = "".join(steps[side] for side in _SIDES[event])
    return [f"CREATE TRIGGER IF NOT EXISTS {name} AFTER {when} BEGIN {body} END"]


def _on_postgresql(name: str, event: str) -> list[str]:
    """Once for each statement. It adds a row rather than wait for one, so no vote waits for another.

    Nothing is taken from a kind that has no row: a project's tallies may be deleted before its cases.
    An empty row stays while its kind has others, as its stamp may be the only sign of a change.
    """
    sides = _SIDES[event]
    rows = " UNION ALL ".join(
        f"SELECT id, label, {_COLUMNS}, {sign} AS n FROM {side}_rows" for side, sign in sides.items()
    )
    if event == "UPDATE":
        rows = (
            f"SELECT {_COLUMNS}, SUM(n) AS n FROM ({rows}) sides "
            f"GROUP BY id, label, {_COLUMNS} HAVING SUM(n) != 0"
        )
    of_kind = f"FROM {_TALLIES} WHERE {_kind_of('kind')}"
    body = f"""
        DECLARE kind record; tally record;
        BEGIN
            FOR kind IN
                SELECT {_COLUMNS}, SUM(n) AS n FROM ({rows}) changed GROUP BY {_COLUMNS}
            LOOP
                SELECT id, cases + kind.n AS cases INTO tally {of_kind} LIMIT 1 FOR UPDATE SKIP LOCKED;
                IF NOT FOUND THEN
                    INSERT INTO {_TALLIES} ({_COLUMNS}, cases, stamp)
                    SELECT {_values_of("kind")}, kind.n, random()
                    WHERE kind.n > 0 OR EXISTS (SELECT {of_kind});
                ELSIF tally.cases = 0 AND NOT EXISTS (SELECT {of_kind} AND id != tally.id) THEN
                    DELETE FROM {_TALLIES} WHERE id = tally.id;
                ELSE
                    UPDATE {_TALLIES} SET cases = tally.cases, stamp = random() WHERE id = tally.id;
                END IF;
            END LOOP;
            RETURN NULL;
        END"""
    tables = " ".join(f"{side} TABLE AS {side}_rows" for side in sides)
    return [
        f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $${body} $$",
        f"CREATE OR REPLACE TRIGGER {name} AFTER {event} ON {_CASES} REFERENCING {tables} "
        f"FOR EACH STATEMENT EXECUTE FUNCTION {name}()",
    ]


def _values_of(row: str) -> str:
    return ", ".join(f"{row}.{column}" for column in _KIND)


def _kind_of(row: str) -> str:
    return " AND ".join(f"{column} = {row}.{column}" for column in _KIND)
