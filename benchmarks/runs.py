"""How close `jurat judge run` comes to what its endpoint allows.

    .venv/bin/python -m benchmarks.runs [--cases 6400] [--provider anthropic]

The endpoint is the tests' fake, on loopback, and takes one second a call. With TEST_DATABASE_URL the run is
on PostgreSQL. Exits with 1 below the target.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.support.fake_llm import FakeLLM, Request, Response, verdict, with_usage
from tests.support.install import POSTGRES_URL, Install

CONCURRENCY = 64
CALL_SECONDS = 1
TARGET = 0.9
RUBRIC = "criteria: {correct: {question: Is the answer correct, labels: [pass, fail]}}"
JUDGE = "{name: judge, connection: fake, model: fake-model, parameters: {max_tokens: 300}}"


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cases", type=int, default=100 * CONCURRENCY)
    parser.add_argument("--provider", choices=["openai", "anthropic"], default="openai")
    options = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as folder,
        Install(Path(folder)) as install,
        FakeLLM(keep_alive=True) as server,
    ):
        server.respond = respond
        prepare(install, server, options.provider, options.cases)
        load, began = os.getloadavg()[0], time.monotonic()
        ended = judge_all(install, options.cases, CONCURRENCY)

    possible = CONCURRENCY / CALL_SECONDS
    print(f"{options.provider} on {'PostgreSQL' if POSTGRES_URL else 'SQLite'}, {os.cpu_count()} cores")
    print(f"Load before: {load:.1f}. {len(server.requests):,} requests for {options.cases:,} cases.")
    spans = {"The whole command": ended - began, "From its first call": ended - server.requests[0].at}
    for name, seconds in spans.items():
        rate = options.cases / seconds
        print(f"{name}: {seconds:.1f} s, {rate:.1f} calls a second, {rate / possible:.1%} of {possible:.0f}")
    return int(options.cases / (ended - began) < TARGET * possible)


def judge_all(install: Install, cases: int, concurrency: int, *, is_release: bool = False) -> float:
    """The time at which the command ended. The release judges every case unasked."""
    options = [] if is_release else ["--all"]
    command = install.start("judge", "run", "bench", "judge", *options, "--concurrency", concurrency)
    status, ended = command.process.wait(), time.monotonic()
    if status or f"judge@1: {cases:,}." not in command.output or "unscored" in command.output:
        sys.exit(f"The run did not judge every case:\n{command.output}")
    return ended


def respond(request: Request) -> Response:
    time.sleep(CALL_SECONDS)
    reply: Response = with_usage(verdict(correct="pass"), 700, 40)
    return reply


def prepare(install: Install, server: FakeLLM, provider: str, cases: int) -> None:
    rows = (
        {"input": f"Question {number}?", "context": "Some background. " * 100, "answer": "An answer. " * 40}
        for number in range(cases)
    )
    install.run("project", "create", "bench", "--rubric", install.write("rubric.yaml", RUBRIC))
    install.run("import", "cases", "bench", install.write("cases.jsonl", "\n".join(map(json.dumps, rows))))
    install.run("connection", "add", "fake", "--provider", provider, "--base-url", server.url)
    install.run("judge", "add", "bench", install.write("judge.yaml", JUDGE))


if __name__ == "__main__":
    sys.exit(main())
