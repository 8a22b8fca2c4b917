import json

from django.core.management import call_command
from django.db import OperationalError, connection


def test_health_check_asks_the_database(client, db):
    def gone(*_query):
        raise OperationalError("the connection is lost")

    well = client.get("/healthz")
    with connection.execute_wrapper(gone):
        unwell = client.get("/healthz")

    assert (well.status_code, well.json()) == (200, {"status": "ok"})
    assert (unwell.status_code, unwell.json()) == (503, {"status": "the database does not answer"})


def test_api_schema_is_valid_and_has_no_warnings(client, db, tmp_path):
    from drf_spectacular.management.commands.spectacular import Command

    file = tmp_path / "schema.json"

    call_command(Command(), validate=True, fail_on_warn=True, format="openapi-json", file=str(file))

    schema = json.loads(file.read_text())
    assert set(schema["paths"]) >= {
        "/api/v1/projects/{slug}/next/",
        "/api/v1/projects/{slug}/judges/",
        "/api/v1/projects/{slug}/evaluations/",
        "/api/v1/projects/{slug}/evaluations/{number}/",
        "/api/v1/assignments/{assignment_id}/vote/",
    }
    assert client.get("/api/schema/?format=json").json() == schema
