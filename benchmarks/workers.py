"""Judge calls a second with one, two and four `jurat worker` processes: `python -m benchmarks.workers`.

It needs the PostgreSQL that TEST_DATABASE_URL names, and starts a `redis-server` of its own on loopback.
"""

import argparse
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.meter import conditions, header, metered, row
from benchmarks.runs import CALL_SECONDS, judge_all, prepare, respond
from benchmarks.site import new_site, require_database
from tests.support.fake_llm import FakeLLM
from tests.support.install import wait_for
from tests.support.needs import program

# The most that a run may have.
CONCURRENCY = 256


@contextmanager
def redis_url() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("Ready to accept" in line for line in server.stdout or ()):
                sys.exit("Redis did not start.")
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.terminate()


def measure(count: int, cases: int, concurrency: int) -> None:
    with redis_url() as url, FakeLLM(keep_alive=True) as endpoint, new_site() as site:
        install, endpoint.respond = site.install, respond
        prepare(install, endpoint, "openai", cases)
        install.run("connection", "limit", "fake", "--concurrency", concurrency)
        install.env["REDIS_URL"] = url
        workers = [install.start("worker") for _number in range(count)]
        wait_for(lambda: all("is ready" in worker.output for worker in workers), "the workers")
        with ExitStack() as stack:
            usages = [stack.enter_context(metered(worker.process.pid)) for worker in workers]
            ended = judge_all(install, cases, concurrency)

    rate = cases / (ended - endpoint.requests[0].at)
    cpu = [usage.cpu_seconds for usage in usages]
    row(
        count,
        f"{rate:.1f}",
        f"{rate * CALL_SECONDS / concurrency:.0%}",
        f"{sum(cpu) / cases * 1000:.1f} ms",
        f"{min(cpu) / sum(cpu):.0%}",
        len(endpoint.requests) - cases,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=5_000)
    parser.add_argument("--concurrency", type=int, default=CONCURRENCY, help="for all workers together")
    options = parser.parse_args()
    require_database(postgres=True)

    print(f"{options.cases:,} cases, {options.concurrency} calls at a time. {conditions()}")
    header(
        "Workers",
        "Calls a second",
        "Of the possible",
        "Workers' CPU time a call",
        "Least busy one's share",
        "Repeated calls",
    )
    for count in (1, 2, 4):
        measure(count, options.cases, options.concurrency)


if __name__ == "__main__":
    main()
