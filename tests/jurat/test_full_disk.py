"""With no room to write, every way in names the cause, and exports go on."""

import errno
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.db import OperationalError, connection
from django.test import Client

from common.disk import is_disk_full, write_postponed
from labeling.models import Event, Role, Sighting
from tests.api.calling import Caller
from tests.support import build

FILL = {
    "sqlite": "CREATE TEMP TRIGGER fill_{0} BEFORE INSERT ON {0} BEGIN INSERT INTO ballast VALUES "
    "(zeroblob(9000000)); END",
    "postgresql": "CREATE TRIGGER fill BEFORE INSERT ON {0} EXECUTE FUNCTION no_room()",
}


@contextmanager
def full_disk():
    """SQLite really runs out of pages at each new row. PostgreSQL is made to raise its own error."""
    tables = [model._meta.db_table for model in apps.get_app_config("labeling").get_models()]
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        if is_sqlite:
            cursor.execute("CREATE TABLE ballast (data BLOB)")
            cursor.execute("PRAGMA max_page_count = 1")
        else:
            cursor.execute(
                "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"
            )
        for table in tables:
            cursor.execute(FILL[connection.vendor].format(table))
    try:
        yield
    finally:
        undo = ["PRAGMA max_page_count = 1000000000", *(f"DROP TRIGGER fill_{table}" for table in tables)]
        with connection.cursor() as cursor:
            for sql in [*undo, "DROP TABLE ballast"] if is_sqlite else ["DROP FUNCTION no_room CASCADE"]:
                cursor.execute(sql)


@pytest.fixture
def owner(committed_db):
    owner = build.member(build.make_project(), "owner")
    api = Caller(owner)
    api.post("cases/", [build.case_row(1), build.case_row(2)], 201)
    api.post("labels/", [{"case": "c1", **build.PASS}], 201)
    yield owner
    write_postponed()


def test_pages_the_api_and_the_monitor_name_the_cause(owner):
    api, browser = Caller(owner), Client(raise_request_exception=False)
    api.client.raise_request_exception = False
    browser.force_login(build.member(owner.project, "anna", Role.EXPERT).user)

    with full_disk():
        page = browser.get("/projects/support/label/")
        error = api.post("cases/", [build.case_row(3)], 507)
        readiness = browser.get("/readyz").json()

    assert (page.status_code, error["code"]) == (507, "disk_full")
    assert "The disk is full" in page.text
    assert readiness == {"status": "degraded", "cause": "the disk is full", "workers": None, "uploads": False}
    assert "cause" not in browser.get("/readyz").json()
    assert api.post("cases/", [build.case_row(3)], 201)["added"] == 1


def test_an_export_goes_on_and_is_recorded_once_there_is_room(owner):
    api, logged = Caller(owner), Event.objects.filter(action="table.exported")

    with full_disk():
        assert b"c1" in api.client.get(api.url("exports/labels.csv")).getvalue()
        api.get("")
        assert (logged.count(), Sighting.objects.count()) == (0, 0)
    api.get("")

    assert logged.get().actor == owner
    assert [one.case.external_id for one in owner.sightings.all()] == ["c1"]


def test_someone_who_labels_is_shown_no_label_off_the_record(owner):
    api = Caller(build.member(owner.project, "both", Role.OWNER, Role.EXPERT))

    with full_disk():
        assert api.get("exports/labels.csv", 507)["code"] == "disk_full"
        assert b"Answer 1." in api.client.get(api.url("exports/cases.csv")).getvalue()


def test_the_cause_is_found_under_other_errors():
    wrapped = RuntimeError()
    wrapped.__context__ = OSError(errno.ENOSPC, "No space left on device")

    assert is_disk_full(wrapped)
    assert not is_disk_full(OperationalError("database is locked"))
    assert not is_disk_full(OSError(errno.EACCES, "Permission denied"))
