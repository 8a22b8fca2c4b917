"""The real `jurat judge run`, with its embedded worker."""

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

from tests.judging.driving import JUDGE, asked, number_of
from tests.support.fake_llm import completion, error, verdict
from tests.support.install import PATIENCE_SECONDS, wait_for
from tests.support.needs import ROOT

KEY = "sk-test-0123456789abcdef"
PASS = verdict(correct="pass")
RUN = ("judge", "run", "support", "judge", "--concurrency", 3)
CASES = list(range(1, 11))

# One process in place of five commands.
SET_UP = """
import sys
from jurat.boot import boot
boot()
from judging.connections import save_connection
from tests.support.build import add_labels, make_judge, make_project
project = make_project(cases=10)
add_labels(project, [{"case": f"c{number}", "correct": "fail"} for number in range(1, 11)])
save_connection(name="local", provider="openai", base_url=sys.argv[1], key_env="JUDGE_KEY")
make_judge(project, sys.argv[2])
"""


@pytest.fixture
def ready(install, fake_llm):
    install.env["JUDGE_KEY"] = KEY
    subprocess.run([sys.executable, "-c", SET_UP, fake_llm.url, JUDGE], env=install.env, cwd=ROOT, check=True)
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


@pytest.mark.parametrize(
    ("sent", "status", "state"),
    [(signal.SIGKILL, -9, "running"), (signal.SIGINT, 130, "stopped"), (signal.SIGTERM, 130, "stopped")],
    ids=["killed", "ctrl-c", "terminated"],
)
def test_an_interrupted_run_resumes_to_one_verdict_for_each_case(ready, fake_llm, sent, status, state):
    released = threading.Event()

    def respond(request):
        if number_of(request) > 4:
            released.wait(PATIENCE_SECONDS)
        return PASS

    fake_llm.respond = respond
    # A shell makes its background jobs ignore SIGINT, and the command would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    running = ready.start(*RUN)
    signal.signal(signal.SIGINT, inherited)
    wait_for(lambda: len(fake_llm.requests) == 7, "three calls under way")

    running.process.send_signal(sent)

    assert running.process.wait(PATIENCE_SECONDS) == status
    assert (sql(ready, "SELECT state FROM judging_run"), verdicts_per_case(ready)) == ([(state,)], [1] * 4)
    released.set()
    # As if the dead worker's leases had run out.
    sql(ready, "UPDATE judging_call SET due_at = '2000-01-01 00:00:00' WHERE state = 'claimed'")
    ready.run(*RUN)
    assert verdicts_per_case(ready) == [1] * 10
    assert sorted(asked(fake_llm)) == sorted([*CASES, 5, 6, 7])
