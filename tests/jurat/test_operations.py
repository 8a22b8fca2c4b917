"""The operator's page of stuck work, and the readiness route."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from typer.testing import CliRunner

from judging import tasks
from judging.models import Call, Upload
from judging.runs.heartbeats import beat, sign_off
from judging.runs.lifecycle import start_run, stop_run
from judging.runs.plans import Plan
from jurat.cli import app, servers
from jurat.server import operator_page
from labeling.models import Import, Worker
from tests.judging.driving import claim, connected_judge, finish
from tests.releases.releasing import Team
from tests.support import build
from tests.support.clients import signed_in, words_of

EARLIER = timezone.now() - timedelta(minutes=5)


@pytest.fixture
def page(db):
    """The operator holds no role in the projects that are stuck."""
    operator = build.member(build.make_project("own"), "operator", "viewer")
    operator.user.is_operator = True
    operator.user.save()
    client = signed_in(operator)
    return lambda: words_of(client.get("/server/"))


def test_a_run_is_stuck_without_a_worker_or_without_one_that_has_its_key(page, fake_llm, monkeypatch):
    def beat_again():
        monkeypatch.setattr(tasks, "_beat_at", 0)
        tasks.keep_beating()

    monkeypatch.setenv("JUDGE_KEY", "sk-test-0123456789")
    start_run(Plan(connected_judge(fake_llm, key_env="JUDGE_KEY")))
    assert "Run: judge@1 support No worker is alive." in page()

    monkeypatch.delenv("JUDGE_KEY")
    beat_again()
    assert "No worker has the key for the connection local. Set JUDGE_KEY for the workers" in page()

    monkeypatch.setenv("JUDGE_KEY", "sk-test-0123456789")
    beat_again()
    assert "Nothing is stuck 1 worker is alive. 1 judge run is open." in page()
    assert "sk-test" not in page() + str(list(Worker.objects.values()))

    Worker.objects.update(seen_at=EARLIER)
    assert ("1 thing is stuck" in page(), "Silent" in page()) == (True, True)


def test_a_call_under_way_shows_that_a_run_lives_until_its_lease_runs_out(page, fake_llm):
    claim(start_run(Plan(connected_judge(fake_llm))))
    assert "Nothing is stuck" in page()

    Call.objects.filter(state=Call.State.CLAIMED).update(due_at=EARLIER)

    assert "The lease of 1 call has run out." in page()


def test_an_evaluation_is_stuck_when_it_has_stopped_or_is_not_concluded(
    page, fake_llm, monkeypatch, settings
):
    monkeypatch.setattr(operator_page, "PATIENCE", timedelta(0))
    team = Team(fake_llm)
    team.evaluate(["fine"])
    assert "Nothing is stuck" in page()

    stop_run(run=team.start(["private wording"]).run)
    settings.JURAT_RUN_CONCLUSIONS = {}
    finish(team.start(["other"]).run)

    assert "Evaluation 2 support Its run stopped" in page()
    assert "Evaluation 3 support It is judged, but" in page()
    assert "private" not in page()


def test_dead_imports_and_waiting_uploads_are_listed_with_a_fixed_number_of_queries(page):
    def leave_stuck(slug, when=EARLIER):
        owner = build.member(build.make_project(slug), "owner")
        Import.objects.create(project=owner.project, kind="votes", file_name="private", touched_at=when)
        upload = {"kind": "cases", "name": "private", "state": "running", "due_at": when}
        Upload.objects.create(project=owner.project, owner=owner, **upload)
        with CaptureQueriesContext(connection) as queries:
            return page(), len(queries)

    assert "Nothing is stuck" in leave_stuck("lively", timezone.now())[0]
    (_page, few), (text, more) = leave_stuck("first"), leave_stuck("second")

    assert "Import of votes first It stopped part of the way." in text
    assert "Upload: Cases second No worker has taken it up." in text
    assert ("4 things are stuck" in text, "private" in text, more) == (True, False, few)


def test_a_command_makes_and_unmakes_an_operator(db, monkeypatch):
    monkeypatch.setattr(servers, "boot", lambda: None)
    client = signed_in(build.member(build.make_project(), "owner"))
    statuses = []

    for options in ([], ["--remove"]):
        assert CliRunner().invoke(app, ["operator", "OWNER", *options]).exit_code == 0
        statuses.append(client.get("/server/").status_code)

    assert statuses == [200, 404]


def test_the_site_is_ready_without_a_worker_but_says_so(db, client, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "uploads"
    beat(connections=[])
    assert client.get("/readyz").json() == {"status": "ok", "workers": True, "uploads": True}

    sign_off()
    settings.MEDIA_ROOT = tmp_path / "gone" / "uploads"
    reply = client.get("/readyz")

    assert (reply.status_code, reply.json()) == (
        200,
        {"status": "degraded", "workers": False, "uploads": False},
    )
