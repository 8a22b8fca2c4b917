"""A million cases, and a judge run, on the PostgreSQL that TEST_DATABASE_URL names."""

import time

from benchmarks import runs
from benchmarks.experts import WAYS, medians
from benchmarks.scale import scenes
from benchmarks.scale.bench import Bench
from benchmarks.scale.reading import searches_and_overview
from benchmarks.site import Site, new_site
from tests.support.fake_llm import FakeLLM

IMPORTED = 1_000
RUN_TARGET = 0.95


def million(bench: Bench) -> None:
    copies = bench.scaled(1_000)
    cases = f"{copies * IMPORTED:,} cases"

    def build(site: Site) -> None:
        site.send_table("cases/", scenes.cases(IMPORTED, size=1500))
        site.arrange("multiply", copies)
        site.arrange("finish", 10, 1)
        site.arrange("analyse")

    with bench.pair(bench.scene("million", build), costs_of=cases) as pair:
        searches_and_overview(bench, pair, cases, has_targets=True)
        with bench.table.attempt("Vote and next"):
            cycles = medians(pair._asdict(), cycles=100)
            for way in WAYS:
                title = f"Vote and next, {way}, {cases}"
                bench.table.compare(title, cycles["old", way], cycles["new", way], "ms", times=2)


def judge_run(bench: Bench) -> None:
    count = bench.scaled(100) * runs.CONCURRENCY
    with new_site(bench.release) as old, new_site() as new, FakeLLM(keep_alive=True) as endpoint:
        endpoint.respond = runs.respond
        runs.prepare(old.install, endpoint, "anthropic", count)
        new.copy_from(old)
        new.arrange("upgrade")
        shortest, whole, calling = count * runs.CALL_SECONDS / runs.CONCURRENCY, [], []
        for site in (old, new):
            earlier, began = len(endpoint.requests), time.monotonic()
            ended = runs.judge_all(site.install, count, runs.CONCURRENCY, is_release=site is old)
            whole.append(shortest / (ended - began))
            calling.append(shortest / (ended - endpoint.requests[earlier].at))
    title = f"A judge run of {count:,} cases, as a share of the endpoint's limit"
    bench.table.line(
        title, f"{whole[0]:.1%}", f"{whole[1]:.1%}", "", f"{RUN_TARGET:.0%}", whole[1] >= RUN_TARGET
    )
    bench.table.line(
        "The same from its first call on", f"{calling[0]:.1%}", f"{calling[1]:.1%}", "", "", None
    )
