from types import SimpleNamespace

import pytest
from jurat_client import ApiError, Client, JuratError

from accounts.users import create_api_token
from judging.models import Upload
from judging.runs.heartbeats import beat
from jurat.api import bulk
from tests.support import build
from tests.support.fake_llm import FakeLLM, Response
from transfer import tasks


@pytest.fixture
def client_of_owner(committed_db, live_server):
    owner = build.member(build.make_project(), "owner")
    return Client(live_server.url + "/", create_api_token(owner.user) + "\n")


def test_tables_go_in_and_come_back_page_by_page(client_of_owner, tmp_path):
    project = client_of_owner.project("support")
    (sheet := tmp_path / 'the "cases".csv').write_text("id;Reply\n007;Да\n", encoding="utf-8")

    assert project.add_cases(sheet, map={"answer": "Reply"})["added"] == 1
    project.add_cases(build.case_row(number) for number in range(1, 6))
    project.add_labels([{"case": "007", **build.FAIL}, {"case": "c1", **build.PASS}])
    project.add_verdicts("my judge", [{"case": case, **build.PASS} for case in ("007", "c1")])

    assert [case["id"] for case in project.rows("cases/", page_size=2)] == [
        "007",
        "c1",
        "c2",
        "c3",
        "c4",
        "c5",
    ]
    report = project.report("my judge")
    assert (report.false_accept_rate.count, report.confusion.tp, report.outcome) == (1, 1, None)
    assert project.probes("my judge@1")["labelled"] == 2
    assert "verdicts.imported" in [event["action"] for event in project.rows("log/")]


def test_a_refusal_has_its_code_and_its_problems(client_of_owner):
    with pytest.raises(ApiError, match="There is no case 'c9'") as refusal:
        client_of_owner.project("support").add_labels([{"case": "c9", **build.PASS}])

    assert (refusal.value.status, refusal.value.code) == (400, "bad_file")


def test_a_redirect_is_not_followed_and_a_dead_server_is_named():
    with FakeLLM() as proxy:
        proxy.respond = lambda request: Response("", 302, {"Location": "/login", "Content-Type": "text/html"})
        with pytest.raises(ApiError, match="has moved to /login"):
            Client(proxy.url, "token").post("projects/", {})
    with pytest.raises(JuratError, match="No reply from"):
        Client(proxy.url, "token").get("projects/")


def test_an_import_that_goes_on_in_the_background_is_waited_for(client_of_owner, monkeypatch):
    monkeypatch.setattr(bulk, "MIN_BACKGROUND_BYTES", 0)
    monkeypatch.setattr(tasks, "wake", lambda task, key: None)
    # The worker does its work while the client pauses.
    pause = SimpleNamespace(sleep=lambda seconds: tasks.work_on_upload(Upload.objects.latest("pk").pk))
    monkeypatch.setattr("jurat_client.project.time", pause)
    beat(connections=[])
    project = client_of_owner.project("support")

    assert project.add_cases([build.case_row(1)])["added"] == 1
    with pytest.raises(ApiError, match="There is no case 'c9'") as refusal:
        project.add_labels([{"case": "c9", **build.PASS}])

    assert (refusal.value.status, refusal.value.code, Upload.objects.count()) == (400, "bad_file", 2)
