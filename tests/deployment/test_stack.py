"""The Compose file's services, and what goes wrong with them. The tests share one stack, and mend it."""

import os
import signal
import threading
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from redis import Redis

from tests.deployment.stack import DATABASE_PASSWORD, KEYS, Stack, compose_config
from tests.deployment.team import PRIVATE, Experts, call, set_up, start_upload, stored_per_case
from tests.judging.driving import asked, number_of
from tests.jurat.visitor import PASSWORD, Visitor
from tests.support.fake_llm import FakeLLM, verdict
from tests.support.install import PATIENCE_SECONDS, wait_for

pytestmark = pytest.mark.faults

PASS = verdict(correct="pass")
RUN_CASES = 24
EACH_ONCE = {1: RUN_CASES}
PROJECTS = dict.fromkeys(
    ["shared", "killed", "stopped", "no-redis", "flushed", "crashed", "woken"], RUN_CASES
)
PROJECTS |= dict.fromkeys(["web-votes", "redis-votes", "postgres-votes"], 2_000) | {"uploaded": 1}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with FakeLLM() as endpoint, Stack(tmp_path_factory.mktemp("stack")) as stack:
        stack.endpoint, stack.tokens = endpoint, set_up(stack.env("web"), endpoint, PROJECTS)
        stack.owner = Visitor(stack)
        stack.owner.submit("/sign-in/", username="owner", password=PASSWORD)
        known = "SELECT count(*) FROM labeling_worker WHERE connections != '[]'"
        wait_for(lambda: stack.sql(known) == [(2,)], "the workers to learn of the connection")
        yield stack


@pytest.fixture
def stack(running):
    """Whatever a test does, the logs keep their secrets, and only what the operator named is reached."""
    running.endpoint.requests.clear()
    running.endpoint.respond = lambda request: PASS
    yield running
    logs = "".join(one.output for one in running.started if not one.log.name.startswith("postgres"))
    secrets = [PRIVATE, PASSWORD, DATABASE_PASSWORD, *KEYS, *running.tokens.values()]
    assert [secret for secret in secrets if secret in logs] == []
    ports = [*running.ports.values(), running.endpoint.server_port, "lookup"]
    contacts = set(running.contacts.read_text().splitlines())
    assert f"127.0.0.1 {running.ports['redis']}" in contacts
    assert contacts <= {f"127.0.0.1 {port}" for port in ports}


@pytest.fixture
def held(stack):
    """The endpoint answers the first call, and keeps the others waiting until `release` is set."""
    state = SimpleNamespace(release=threading.Event(), calls=[])

    def respond(request):
        if number_of(request) > 1 and not state.release.is_set():
            state.calls.append((number_of(request), request.headers["authorization"].split()[1]))
            state.release.wait(PATIENCE_SECONDS)
        return PASS

    stack.endpoint.respond = respond
    state.wait = lambda: wait_for(lambda: len(state.calls) == 6, "six calls under way")
    state.of = lambda worker: sorted(number for number, key in state.calls if key == KEYS[worker])
    yield state
    state.release.set()


def start_run_on_its_page(stack, slug):
    judge = f"/projects/{slug}/judges/judge/1/"
    page = stack.owner.submit(judge, action=f"{judge}run/", concurrency=6, all=1)
    assert page.status == 200
    return page


def wait_for_each_case_once(stack, slug):
    wait_for(lambda: not stack.sql("SELECT 1 FROM judging_run WHERE state = 'running'"), "the run to end")
    assert stored_per_case(stack.sql, slug, "verdicts") == EACH_ONCE
    assert stored_per_case(stack.sql, slug, "exchanges") == EACH_ONCE


def experts(stack, slug):
    return Experts(stack.url, stack.tokens, slug, stack.sql)


def web_processes(stack):
    server = stack.web.process.pid
    return [int(pid) for pid in Path(f"/proc/{server}/task/{server}/children").read_text().split()]


def test_the_file_has_no_default_password(tmp_path):
    done = compose_config(tmp_path, {})

    assert (done.returncode != 0, "Set POSTGRES_PASSWORD in .env" in done.stderr) == (True, True)


def test_all_come_up_together_on_an_empty_database(stack):
    services = stack.services

    assert [stack.is_healthy(service) for service in services] == [True] * 4
    assert call(f"{stack.url}/readyz") == (
        200,
        {"status": "ok", "workers": True, "uploads": True, "redis": True},
    )
    assert (len(web_processes(stack)), stack.web.output.count("Jurat is at")) == (2, 1)
    assert stack.live_workers() == {worker.process.pid for worker in stack.workers}
    assert [worker.output for worker in stack.workers] == ["The worker is ready (Ctrl+C stops it)\n"] * 2
    assert services["web"]["volumes"] == services["worker"]["volumes"]
    assert services["web"]["volumes"][0]["target"] == services["web"]["environment"]["JURAT_HOME"]
    assert [port["host_ip"] for one in services.values() for port in one.get("ports", [])] == ["127.0.0.1"]
    assert "Nothing is stuck" in stack.owner.get("/server/").text


def test_processes_that_share_no_home_migrate_one_database_once(stack):
    stack.sql("CREATE DATABASE empty")
    url = stack.env("web")["DATABASE_URL"].removesuffix("jurat") + "empty"

    checks = [stack.jurat("worker", "--check", DATABASE_URL=url, JURAT_HOME=home) for home in "abc"]

    for check in checks:
        assert check.process.wait(PATIENCE_SECONDS) == 2
        assert check.output == "No worker on this machine has been heard from lately.\n"
    times = stack.sql("SELECT DISTINCT count(*) FROM django_migrations GROUP BY app, name", database="empty")
    assert times == [(1,)]


def test_a_command_waits_while_the_workers_share_its_run(stack, held):
    command = stack.jurat(
        "judge", "run", "shared", "judge", "--all", "--concurrency", 6, JUDGE_KEY="never-sent"
    )
    held.wait()

    assert (len(held.of(0)), len(held.of(1)), command.process.poll()) == (3, 3, None)
    held.release.set()
    assert command.process.wait(PATIENCE_SECONDS) == 0
    assert f"Cases judged by judge@1: {RUN_CASES}." in command.output
    assert sorted(asked(stack.endpoint)) == list(range(1, RUN_CASES + 1))
    wait_for_each_case_once(stack, "shared")


def test_a_killed_workers_calls_go_to_the_other_whose_own_hang_but_are_not_repeated(stack, held):
    start_run_on_its_page(stack, "killed")
    held.wait()
    lost = held.of(0)

    stack.kill(stack.workers[0])

    wait_for(lambda: set(lost) < set(held.of(1)), "the leases to run out")
    held.release.set()
    wait_for_each_case_once(stack, "killed")
    assert Counter(asked(stack.endpoint)) == Counter([*range(1, RUN_CASES + 1), *lost])
    assert "Silent" in stack.owner.get("/server/").text
    stack.start_worker(0)


def test_a_worker_that_is_told_to_stop_stores_its_replies_and_takes_no_more(stack, held):
    start_run_on_its_page(stack, "stopped")
    held.wait()
    leaving = stack.workers[1].process

    leaving.terminate()
    time.sleep(1)
    assert leaving.poll() is None
    held.release.set()

    assert (leaving.wait(PATIENCE_SECONDS), leaving.pid in stack.live_workers()) == (0, False)
    wait_for_each_case_once(stack, "stopped")
    callers = Counter(request.headers["authorization"].split()[1] for request in stack.endpoint.requests[1:])
    assert callers == {KEYS[1]: 3, KEYS[0]: RUN_CASES - 4}
    stack.start_worker(1)


def test_killing_the_web_processes_during_voting_and_an_import(stack):
    with experts(stack, "web-votes").voting() as team:
        one, _other = web_processes(stack)
        os.kill(one, signal.SIGKILL)
        wait_for(lambda: len(set(web_processes(stack)) - {one}) == 2, "a new web process")
        team.wait_for_more()
        start_upload(stack.owner, "uploaded", 5_000)

        stack.kill(stack.web)

        # A worker reads the file from the volume that they share.
        wait_for(lambda: stack.sql("SELECT state FROM judging_upload") == [("done",)], "the import")
        assert stored_per_case(stack.sql, "uploaded", "verdicts") == {0: 1 + 5_000}
        stack.start_web()
        team.wait_for_more()
    assert team.failures[None] >= 3


def test_work_goes_on_while_redis_is_flushed_or_down_and_it_wakes_workers_again(stack, held):
    redis = Redis("127.0.0.1", stack.ports["redis"])
    with experts(stack, "redis-votes").voting() as team:
        start_run_on_its_page(stack, "flushed")
        held.wait()
        redis.flushall()
        stack.kill(stack.redis)
        held.release.set()
        wait_for_each_case_once(stack, "flushed")

        start_run_on_its_page(stack, "no-redis")
        wait_for_each_case_once(stack, "no-redis")
        team.wait_for_more()
        assert Visitor(stack).submit("/sign-in/", username="owner", password=PASSWORD).path == "/"
        status, parts = call(f"{stack.url}/readyz")
        assert (status, parts["status"], parts["redis"]) == (200, "degraded", False)
        assert "Redis does not answer" in stack.owner.get("/server/").text
    assert (team.failures, len(stack.endpoint.requests)) == ({}, 2 * RUN_CASES)

    stack.start_redis()
    wait_for(lambda: [one["cmd"] for one in redis.client_list()].count("brpop") == 2, "both workers")
    assert call(f"{stack.url}/readyz")[1]["status"] == "ok"
    start_run_on_its_page(stack, "woken")
    wait_for(lambda: "cmdstat_lpush" in redis.info("commandstats"), "the web app's message")
    wait_for(lambda: not redis.llen("jurat:celery"), "a worker to take it")
    wait_for_each_case_once(stack, "woken")


def test_postgres_crashes_during_voting_and_a_run_and_no_call_is_paid_twice(stack, held):
    with experts(stack, "postgres-votes").voting() as team:
        start_run_on_its_page(stack, "crashed")
        held.wait()

        # No checkpoint and no goodbye: it recovers from its journal, as after a power cut.
        stack.kill(stack.postgres, signal.SIGQUIT)
        held.release.set()
        wait_for(lambda: team.failures.total() >= 3, "the experts to notice")
        assert [call(f"{stack.url}/{route}")[0] for route in ("healthz", "readyz")] == [503, 503]
        stack.start_postgres()

        team.wait_for_more()
        wait_for_each_case_once(stack, "crashed")
    assert len(stack.endpoint.requests) == RUN_CASES
    assert [one.process.poll() for one in (stack.web, *stack.workers)] == [None] * 3
    assert "OperationalError" in stack.web.output
