"""What Jurat's own work costs for each case that a trivial function judges.

    .venv/bin/python -m benchmarks.function [--cases 10000]

It counts the processor time of the whole command, with its start and the function's processes. Exits with 1
above the target.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.runs import RUBRIC, judge_all
from tests.support.install import Install

TARGET_MS = 5
CONCURRENCY = 4


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cases", type=int, default=10_000)
    cases = parser.parse_args().cases

    with tempfile.TemporaryDirectory() as folder, Install(Path(folder)) as install:
        prepare(install, cases)
        used, began = processor_seconds(), time.monotonic()
        seconds = judge_all(install, cases, CONCURRENCY) - began
        each = 1000 * (processor_seconds() - used) / cases

    print(f"{cases:,} cases in {seconds:.1f} s, and {each:.2f} ms of processor time for each.")
    return int(each >= TARGET_MS)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def prepare(install: Install, cases: int) -> None:
    rows = ({"input": f"Question {number}?", "answer": "An answer. " * 40} for number in range(cases))
    function = install.write("trivial.py", "def check(case): return True")
    install.run("project", "create", "bench", "--rubric", install.write("rubric.yaml", RUBRIC))
    install.run("import", "cases", "bench", install.write("cases.jsonl", "\n".join(map(json.dumps, rows))))
    install.run("connection", "add", "trivial", "--provider", "python", "--function", f"{function}:check")
    install.run("judge", "add", "bench", install.write("judge.yaml", "{name: judge, connection: trivial}"))


if __name__ == "__main__":
    sys.exit(main())
