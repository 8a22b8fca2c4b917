"""The demo keeps to itself: its data, and its sign-in without a password."""

import signal

import pytest
from django.test import Client
from django.utils import timezone

from jurat.demo.samples import load_live
from releases.models import Watch
from releases.watches.report import watch_report
from tests.jurat.visitor import Visitor
from tests.support import build
from tests.support.install import PATIENCE_SECONDS, wait_for


@pytest.mark.parametrize(
    ("is_demo", "address", "status"),
    [
        (True, "127.0.0.1", 302),
        (True, "::1", 302),
        (True, "192.0.2.7", 404),
        (True, "2001:db8::7", 404),
        (False, "127.0.0.1", 404),
    ],
)
def test_one_click_sign_in_is_only_in_the_demo_and_on_loopback(
    client, db, settings, is_demo, address, status
):
    build.member(build.make_project(), "owner")
    settings.JURAT_DEMO = is_demo

    response = client.post("/demo/owner/", REMOTE_ADDR=address, headers={"X-Forwarded-For": "127.0.0.1"})

    assert response.status_code == status
    assert ("_auth_user_id" in client.session) == (status == 302)


@pytest.mark.parametrize("path", ["/demo/owner/", "/demo/steps/1/", "/demo/projects/support/"])
def test_the_demos_buttons_need_their_forms_token(db, settings, path):
    build.member(build.make_project(), "owner")
    settings.JURAT_DEMO = True

    assert Client(enforce_csrf_checks=True).post(path).status_code == 403


def test_a_step_says_so_when_the_visitor_has_deleted_its_project(client, db, settings):
    build.member(build.make_project(), "owner")
    settings.JURAT_DEMO = True

    response = client.post("/demo/steps/3/", follow=True)

    assert "Start the demo again" in response.text


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "Ctrl+C"])
def test_demo_leaves_the_install_alone_and_removes_its_own_home(install, stop):
    install.env["DATABASE_URL"] = f"sqlite:///{install.folder / 'real.sqlite3'}"
    server = install.serve("demo")
    assert Visitor(server).submit("/", action="/demo/owner/").path == "/projects/support/"
    assert len(list(install.temporary.glob("jurat-demo-*/jurat.sqlite3"))) == 1

    server.signal_all(stop)

    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert server.output == f"The Jurat demo is at {server.url}/ (Ctrl+C stops it)\n"
    assert sorted(install.folder.rglob("*")) == sorted([server.log, install.temporary])


@pytest.mark.parametrize(
    "stop", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=["SIGTERM", "Ctrl+C", "terminal closed"]
)
def test_demo_stopped_while_it_loads_removes_its_home(install, stop):
    loading = install.start("demo", "--port", 0)
    wait_for(lambda: list(install.temporary.glob("jurat-demo-*/jurat.sqlite3")), "the demo's home")

    loading.signal_all(stop)

    assert loading.process.wait(PATIENCE_SECONDS) == 130
    assert (loading.output, list(install.temporary.iterdir())) == ("", [])


@pytest.mark.slow
def test_the_demos_watch_has_weeks_behind_it_and_an_alarm(db):
    load_live()

    report = watch_report(Watch.objects.get(), with_trouble=True)
    figures = report.figures
    assert (report.state, report.audits_waiting, len(figures.days)) == ("alarm", 3, 35)
    assert [week.escape_rate.count > 0 for week in figures.weeks] == [False, False, False, True, True]
    assert [one.value for one in figures.moved] == ["delivery"]
    assert (timezone.now() - report.started_at).days == 35
