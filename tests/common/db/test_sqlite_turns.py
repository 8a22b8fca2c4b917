"""A writer's turn ends with its transaction, however that ends."""

import sqlite3
from contextlib import closing, suppress

import pytest
from django.db import IntegrityError, OperationalError, connections, transaction
from django.db.utils import ConnectionHandler

from jurat.settings.databases import database_settings


@pytest.fixture
def writers(tmp_path, django_db_blocker):
    """Two connections to one file, named `a` and `b`, which wait a twentieth of a second."""
    settings = database_settings("", sqlite_file=str(tmp_path / "turns.sqlite3"))
    settings["OPTIONS"] = settings["OPTIONS"] | {"timeout": 0.05}
    made = ConnectionHandler({name: dict(settings) for name in ("default", "a", "b")})
    with django_db_blocker.unblock():
        for name in "ab":
            connections[name] = made[name]
        other = "other REFERENCES note DEFERRABLE INITIALLY DEFERRED"
        made["a"].cursor().execute(f"CREATE TABLE note (id INTEGER PRIMARY KEY, text, {other})")
        yield made
        for name in "ab":
            made[name].close()
            del connections[name]


def write(name, text, other=None):
    with transaction.atomic(name):
        connections[name].cursor().execute("INSERT INTO note (text, other) VALUES (%s, %s)", [text, other])


def written():
    return [text for (text,) in connections["b"].cursor().execute("SELECT text FROM note ORDER BY id")]


def test_after_a_commit_a_rollback_a_failed_commit_and_a_closed_connection(writers):
    write("a", "kept")
    with suppress(ZeroDivisionError), transaction.atomic("a"):
        write("a", "undone")
        raise ZeroDivisionError
    write("b", "after the rollback")
    with pytest.raises(IntegrityError):
        write("a", "dangling", other=99)
    write("b", "after the failure")
    with transaction.atomic("a"):
        write("a", "cut off")
        writers["a"].close()
    write("b", "after the close")

    assert written() == ["kept", "after the rollback", "after the failure", "after the close"]


def test_a_hook_may_write_once_the_transaction_is_in(writers):
    with transaction.atomic("a"):
        transaction.on_commit(lambda: write("a", "second"), "a")
        write("a", "first")

    assert written() == ["first", "second"]


def test_a_writer_leaves_sqlite_alone_until_it_has_the_turn(writers):
    sent = []
    writers["b"].ensure_connection()
    writers["b"].connection.set_trace_callback(sent.append)

    with transaction.atomic("a"), pytest.raises(OperationalError):
        write("b", "too early")
    assert sent == []
    write("b", "in turn")
    assert sent[0] == "BEGIN IMMEDIATE"


def test_a_writer_gives_up_as_sqlite_would_and_takes_nobodys_turn(writers):
    with transaction.atomic("a"):
        for _try in range(2):
            with pytest.raises(OperationalError, match="locked"):
                write("b", "too early")
        write("a", "first")
    with closing(sqlite3.connect(writers["a"].settings_dict["NAME"])) as another_program:
        another_program.execute("BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="locked"):
            write("a", "too early")
    write("b", "second")

    assert written() == ["first", "second"]


@pytest.mark.parametrize("padding", [0, 10_000])
def test_a_percent_sign_is_no_placeholder(writers, padding):
    cursor = writers["a"].cursor()

    found = cursor.execute("SELECT '100%%', '%%s', %s" + " " * padding, ["%s"]).fetchone()

    assert found == ("100%", "%s", "%s")
    assert cursor.execute("SELECT %(name)s", {"name": 1}).fetchone() == (1,)
