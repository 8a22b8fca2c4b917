"""Faults of the install with nothing installed: one `jurat serve`, whose SQLite has one writer at a time."""

import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from tests.deployment.stack import WATCH
from tests.deployment.team import PRIVATE, Experts, set_up, start_upload, stored_per_case
from tests.judging.driving import asked, number_of
from tests.jurat.visitor import PASSWORD, Visitor
from tests.support.fake_llm import FakeLLM, verdict
from tests.support.install import PATIENCE_SECONDS, Install, wait_for

pytestmark = pytest.mark.faults

KEY = "sk-test-0123456789abcdef"
PASS = verdict(correct="pass")
UPLOADED = 100_000
LONG_AGO = "'2000-01-01 00:00:00'"


class Site:
    def __init__(self, install, endpoint):
        self.install, self.endpoint, self.servers = install, endpoint, []
        self.contacts = install.folder / "contacts"
        install.env.pop("DATABASE_URL", None)
        install.env |= {"JUDGE_KEY": KEY, "PYTHONPATH": str(WATCH), "CONTACTS_FILE": str(self.contacts)}
        # An SDK would then print each request.
        install.env["OPENAI_LOG"] = "debug"
        projects = {"imported": 2_000, "judged": 600, "hung": 3}
        self.tokens = set_up(install.env, endpoint, projects)
        self.servers.append(install.serve())
        self.url = self.servers[0].url
        self.owner = Visitor(self)
        self.owner.submit("/sign-in/", username="owner", password=PASSWORD)

    def kill_and_start_again(self, meanwhile):
        self.servers[-1].signal_all(signal.SIGKILL)
        self.servers[-1].process.wait(PATIENCE_SECONDS)
        meanwhile()
        self.servers.append(self.install.start("serve", "--port", self.url.rpartition(":")[2]))

    def sql(self, statement):
        path = self.install.home / "jurat.sqlite3"
        with closing(sqlite3.connect(path, isolation_level=None, timeout=60)) as database:
            return database.execute(statement).fetchall()

    def one(self, statement):
        time.sleep(0.2)
        return self.sql(statement)[-1][0]

    def experts(self, slug):
        return Experts(self.url, self.tokens, slug, self.sql)

    def start_run(self, slug, concurrency):
        judge = f"/projects/{slug}/judges/judge/1/"
        return self.owner.submit(judge, action=f"{judge}run/", concurrency=concurrency, all=1)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with FakeLLM() as endpoint, Install(tmp_path_factory.mktemp("sqlite")) as install:
        yield Site(install, endpoint)


@pytest.fixture
def site(running):
    running.endpoint.requests.clear()
    yield running
    logs = "".join(server.output for server in running.servers)
    assert [secret for secret in (PRIVATE, KEY, PASSWORD, "locked") if secret in logs] == []
    contacts = set(running.contacts.read_text().splitlines())
    assert contacts <= {"127.0.0.1 lookup", f"127.0.0.1 {running.endpoint.server_port}"}


def test_labeling_goes_on_during_a_judge_run(site):
    voted = threading.Event()

    def respond(request):
        time.sleep(0.2)
        if number_of(request) == 600:
            voted.wait(PATIENCE_SECONDS)
        return PASS

    site.endpoint.respond = respond

    with site.experts("judged").voting() as team:
        site.start_run("judged", 32)
        wait_for(lambda: len(site.endpoint.requests) > 32, "the run to be under way")
        team.wait_for_more(3)
        assert site.one("SELECT state FROM judging_run") == "running"
        voted.set()
        wait_for(lambda: site.one("SELECT state FROM judging_run") == "finished", "the run to end")

    assert (team.failures, stored_per_case(site.sql, "judged", "verdicts")) == ({}, {1: 600})
    assert len(site.endpoint.requests) == 600


def test_a_call_that_hangs_is_given_up_and_holds_up_nothing_else(site):
    over = threading.Event()
    site.endpoint.respond = lambda request: (number_of(request) != 2 or over.wait(PATIENCE_SECONDS)) and PASS
    # The server has no part in this run: its calls may take five minutes.
    site.sql("UPDATE judging_connection SET key_env = 'HURRIED_KEY'")
    site.install.env |= {"HURRIED_KEY": KEY, "JURAT_CALL_SECONDS": "5"}

    done = site.install.run("judge", "run", "hung", "judge", "--all")

    over.set()
    assert sorted(asked(site.endpoint)) == [1, 2, 2, 2, 3]
    assert ("1 unscored" in done.stderr, "timed out" in done.stderr) == (True, True)
    assert stored_per_case(site.sql, "hung", "verdicts") == {1: 3}
    site.sql("UPDATE judging_connection SET key_env = 'JUDGE_KEY'")


def test_labeling_goes_on_during_a_large_import_which_survives_a_killed_server(site):
    hidden = (
        "SELECT count(*) FROM labeling_case "
        "WHERE imported_id IN (SELECT id FROM labeling_import WHERE NOT published)"
    )

    def end_the_leases():
        """In place of waiting for them to run out."""
        assert 0 < site.one(hidden) < UPLOADED
        site.sql(f"UPDATE judging_upload SET due_at = {LONG_AGO}")
        site.sql(f"UPDATE labeling_import SET touched_at = {LONG_AGO} WHERE NOT published")

    with site.experts("imported").voting() as team:
        start_upload(site.owner, "imported", UPLOADED)
        wait_for(lambda: site.one(hidden), "the first rows")
        site.kill_and_start_again(end_the_leases)

        wait_for(lambda: site.one("SELECT claims FROM judging_upload") == 2, "the import to begin again")
        team.wait_for_more()
        team.failures.clear()
        assert site.one("SELECT state FROM judging_upload") == "running"
        for _patience in range(1500):
            if site.one("SELECT state FROM judging_upload") != "running":
                break

    assert (team.failures, site.one("SELECT state FROM judging_upload"), site.one(hidden)) == ({}, "done", 0)
    uploaded = "SELECT count(*), count(DISTINCT external_id) FROM labeling_case WHERE external_id LIKE 'u%'"
    assert site.sql(uploaded) == [(UPLOADED, UPLOADED)]
