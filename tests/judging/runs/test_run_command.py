"""The real `jurat judge run` and `jurat serve`, with their embedded workers."""

import json
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import psycopg
import pytest
from django.urls import reverse

from tests.judging.driving import JUDGE, asked, number_of
from tests.jurat.visitor import NEW_PASSWORD, Visitor, link_path
from tests.support.fake_llm import FakeLLM, completion, error, verdict, with_usage
from tests.support.install import PATIENCE_SECONDS, Install, wait_for
from tests.support.needs import ROOT

KEY = "sk-test-0123456789abcdef"
PASS = verdict(correct="pass")
RUN = ("judge", "run", "support", "judge", "--all", "--concurrency", 3)
OTHER = "name: other\nconnection: local\nmodel: other-model\n"
VERDICTS = "SELECT id, case_id FROM judging_verdict ORDER BY id"
CASES = list(range(1, 11))

# One process in place of five commands.
SET_UP = """
import sys
from jurat.server.boot import boot
boot()
from judging.connections import save_connection
from tests.support.build import add_labels, make_judge, make_project
project = make_project(cases=10)
add_labels(project, [{"case": f"c{number}", "correct": "fail"} for number in range(1, 11)])
save_connection(name="local", provider="openai", key_env="JUDGE_KEY", base_url=sys.argv[1])
for text in sys.argv[2:]:
    make_judge(project, text)
"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("prepared")) as install, FakeLLM() as server:
        command = [sys.executable, "-c", SET_UP, server.url, JUDGE, OTHER]
        subprocess.run(command, env=install.env, cwd=ROOT, check=True)
        yield install


@pytest.fixture
def ready(prepared, install, fake_llm):
    install.env["JUDGE_KEY"] = KEY
    install.copy_from(prepared)
    sql(install, f"UPDATE judging_connection SET base_url = '{fake_llm.url}'")
    return install


def sql(install, statement):
    if url := install.env.get("DATABASE_URL"):
        database = psycopg.connect(url, autocommit=True)
    else:
        database = sqlite3.connect(next(install.home.glob("*.sqlite3")), isolation_level=None, timeout=60)
    with closing(database):
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else None


def verdicts_per_case(install):
    return [count for (count,) in sql(install, "SELECT count(*) FROM judging_verdict GROUP BY case_id")]


def test_concurrency_is_reached_and_never_exceeded(ready, fake_llm):
    three_at_once, under_way, widths = threading.Barrier(3), set(), []

    def respond(request):
        under_way.add(number := number_of(request))
        widths.append(len(under_way))
        if number > 1:
            three_at_once.wait(PATIENCE_SECONDS / 4)
            time.sleep(0.2)
        under_way.remove(number)
        return completion("{", finish_reason="length") if number == 10 else PASS

    fake_llm.respond = respond
    ready.write("openai.py", "raise SystemExit('a script of the user')")
    ready.command = [sys.executable, "-P", "-m", "jurat"]

    done = ready.run(*RUN)

    assert (max(widths), sorted(asked(fake_llm))) == (3, CASES)
    assert done.stdout == "Cases judged by judge@1: 10.\n"
    assert "The reply was cut off: 1 unscored.\nRaise max_tokens" in done.stderr
    report = json.loads(ready.run("report", "support", "judge", "--format", "json").stdout)
    assert (report["confusion"]["fp"], report["unscored_causes"]) == (9, {"truncated": 1})


def test_a_wrong_key_costs_one_call_and_a_rate_limit_is_waited_out(ready, fake_llm):
    fake_llm.respond = lambda request: error(401, f"Incorrect key {KEY}")
    refused = ready.run(*RUN, status=2)
    assert refused.stderr.endswith("The run stopped after 0 of 10 verdicts. HTTP 401: Incorrect key [key]\n")
    assert asked(fake_llm) == [1]

    arrivals = []

    def respond(request):
        arrivals.append(time.time())
        return error(429, "Slow down", retry_after=2) if len(arrivals) == 1 else PASS

    fake_llm.respond = respond
    ready.run(*RUN)

    assert arrivals[1] - arrivals[0] >= 2
    assert (len(arrivals), verdicts_per_case(ready)) == (11, [1] * 10)
    assert not any(KEY.encode() in path.read_bytes() for path in ready.home.rglob("*") if path.is_file())


@pytest.fixture
def released(fake_llm):
    """Until it is set, the endpoint answers four cases and keeps the others waiting."""
    event = threading.Event()
    fake_llm.respond = lambda request: (number_of(request) <= 4 or event.wait(PATIENCE_SECONDS)) and PASS
    yield event
    event.set()


def wait_for_three_under_way(fake_llm):
    wait_for(lambda: len(fake_llm.requests) == 7, "three calls under way")


def end_leases(install):
    """In place of waiting for them to run out."""
    sql(install, "UPDATE judging_call SET due_at = '2000-01-01 00:00:00' WHERE state = 'claimed'")


def state(install):
    return sql(install, "SELECT state FROM judging_run ORDER BY id")[-1][0]


@pytest.mark.parametrize(
    ("signals", "status", "left"),
    [([signal.SIGKILL], -9, "running"), ([signal.SIGTERM, signal.SIGINT], 130, "stopped")],
    ids=["killed", "given up"],
)
def test_a_run_whose_calls_are_lost_resumes_to_one_verdict_for_each_case(
    ready, fake_llm, released, signals, status, left
):
    running = ready.start(*RUN)
    wait_for_three_under_way(fake_llm)
    stored = sql(ready, VERDICTS)

    running.process.send_signal(signals[0])
    for sent in signals[1:]:
        wait_for(lambda: "Waiting for the calls under way: 3." in running.output, "the stop")
        running.process.send_signal(sent)

    assert running.process.wait(PATIENCE_SECONDS) == status
    assert (state(ready), len(stored)) == (left, 4)
    released.set()
    end_leases(ready)
    ready.run(*RUN)
    assert (sql(ready, VERDICTS)[:4], verdicts_per_case(ready)) == (stored, [1] * 10)
    assert sorted(asked(fake_llm)) == sorted([*CASES, 5, 6, 7])


@pytest.mark.parametrize("by_command", [False, True], ids=["ctrl-c", "judge stop"])
def test_a_stop_keeps_the_replies_under_way(ready, fake_llm, released, by_command):
    running = ready.start(*RUN)
    wait_for_three_under_way(fake_llm)

    if by_command:
        ready.run("judge", "stop", "support", "judge")
    else:
        running.signal_all(signal.SIGINT)
    wait_for(lambda: "Waiting for the calls under way: 3." in running.output, "the stop")
    released.set()

    assert running.process.wait(PATIENCE_SECONDS) == (2 if by_command else 130)
    assert (state(ready), verdicts_per_case(ready), len(fake_llm.requests)) == ("stopped", [1] * 7, 7)
    assert ("stopped after 7 of 10" if by_command else "Run the same command") in running.output


def test_a_killed_server_finishes_its_run_when_it_starts_again(ready, fake_llm, released):
    added = ready.run("user", "add", "owner", "--project", "support", "--role", "owner")
    server = ready.serve()
    owner = Visitor(server)
    owner.submit(link_path(added.stdout, "password"), **NEW_PASSWORD)
    judge = reverse("judging:version", args=["support", "judge", 1])
    page = owner.submit(judge, action=f"{judge}run/", concurrency=3, all="on")
    wait_for_three_under_way(fake_llm)
    stored = sql(ready, VERDICTS)

    server.signal_all(signal.SIGKILL)

    assert (server.process.wait(PATIENCE_SECONDS), state(ready), len(stored)) == (-9, "running", 4)
    released.set()
    end_leases(ready)
    owner.url = ready.serve().url
    wait_for(lambda: state(ready) == "finished", "the run to finish")
    assert (sql(ready, VERDICTS)[:4], verdicts_per_case(ready)) == (stored, [1] * 10)
    assert sorted(asked(fake_llm)) == sorted([*CASES, 5, 6, 7])
    assert "10 of 10" in owner.get(page.path).text


def test_a_server_that_is_stopped_keeps_the_replies_under_way(ready, fake_llm, released):
    added = ready.run("user", "add", "owner", "--project", "support", "--role", "owner")
    server = ready.serve()
    owner = Visitor(server)
    owner.submit(link_path(added.stdout, "password"), **NEW_PASSWORD)
    judge = reverse("judging:version", args=["support", "judge", 1])
    owner.submit(judge, action=f"{judge}run/", concurrency=3, all="on")
    wait_for_three_under_way(fake_llm)

    server.signal_all(signal.SIGINT)

    wait_for(lambda: "Waiting for the calls under way: 3." in server.output, "the server to wait")
    released.set()
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert (verdicts_per_case(ready), len(fake_llm.requests)) == ([1] * 7, 7)


def test_two_commands_share_their_connections_limits(ready, fake_llm):
    ready.run("connection", "limit", "local", "--concurrency", 2)
    under_way, widths, models = set(), [], set()

    def respond(request):
        under_way.add(id(request))
        widths.append(len(under_way))
        models.add(request.body["model"])
        wait_for(lambda: len(models) == 2, "both commands")
        time.sleep(0.1)
        under_way.remove(id(request))
        return PASS

    fake_llm.respond = respond
    commands = [
        ready.start("judge", "run", "support", name, "--all", "--concurrency", 8)
        for name in ("judge", "other")
    ]

    assert [command.process.wait(PATIENCE_SECONDS) for command in commands] == [0, 0]
    assert (max(widths), len(widths), verdicts_per_case(ready)) == (2, 20, [2] * 10)


def test_a_connection_whose_key_is_not_set_says_so(ready, fake_llm):
    options = ("--provider", "openai", "--base-url", fake_llm.url, "--key-env", "NO_SUCH_KEY")

    assert ready.run("connection", "add", "new", *options).stderr.startswith("NO_SUCH_KEY is not set here.")


def test_a_price_gives_an_estimate_and_a_cap(ready, fake_llm):
    fake_llm.respond = lambda request: with_usage(PASS, 200, 1000)
    listed = ready.run("connection", "price", "local", "some-model", "--input", 0, "--output", 1000).stdout

    estimate = ready.run(*RUN, "--estimate").stdout
    assert (estimate.endswith("800 out. That costs about 0.80.\n"), fake_llm.requests) == (True, [])
    capped = ready.run(*RUN, "--max-cost", 6.5, status=2).stderr

    assert "3.00 spent of 6.50\nThe run stopped after 3 of 10 verdicts. The next call could pass" in capped
    assert "key in JUDGE_KEY, 64 at a time\n  some-model: 0 in and 1000 out" in listed
