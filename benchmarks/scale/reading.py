"""The pages that read a whole project or evaluation."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.meter import Usage, metered
from benchmarks.scale import scenes
from benchmarks.scale.actions import CASES, sheet_scene
from benchmarks.scale.bench import Bench, Pair, load, restart
from benchmarks.site import API, PAGES, Site

RELOADS, RELOAD_EVERY = 8, 0.25
A_RATE, A_CASE = r"\d%", r"/cases/\d+/"


def large_project(bench: Bench) -> None:
    cases = f"{bench.scaled(CASES):,} cases"
    with bench.pair(sheet_scene(bench), costs_of=cases) as pair:
        bench.page(pair, f"A report on {cases}", f"{API}/judges/judge/1/report/", "false_accept", times=10)
        _agreement(bench, pair, cases)
        searches_and_overview(bench, pair, cases, has_targets=False)


def searches_and_overview(bench: Bench, pair: Pair, cases: str, *, has_targets: bool) -> None:
    # The first list of cases finds the slices, which is no part of a search.
    bench.page(pair, f"The list of {cases}", "cases/", A_CASE)
    for language, word in scenes.SEARCHED.items():
        title = f"A search for a word in {language}, {cases}"
        bench.page(pair, title, f"cases/?q={word}", A_CASE, times=30 if has_targets else None)
    for reader, whom in {"owner": "an owner", "expert0": "an expert"}.items():
        title = f"The overview of {cases}, to {whom}"
        bench.page(
            pair, title, "", r"\d,\d{3}|\d%|[Ll]abel", times=10 if has_targets else None, reader=reader
        )


def voters(bench: Bench) -> None:
    count = bench.scaled(500, least=10)
    with bench.pair(bench.scene("voters", lambda site: scenes.many_voters(site, count))) as pair:
        _agreement(bench, pair, f"{scenes.VOTERS} voters on {count:,} cases")


def versions(bench: Bench) -> None:
    count, table = bench.scaled(20_000), bench.table
    pages = {"Side by side": "reports/", "The lab": f"reports/judge/{scenes.VERSIONS}/lab/"}
    with bench.pair(bench.scene("versions", lambda site: scenes.versions(site, count))) as pair:
        for name, path in pages.items():
            with table.attempt(title := f"{name}, {scenes.VERSIONS} versions of {count:,} cases"):
                seconds, peaks, rises = [], [], []
                for site in pair:
                    restart(site)
                    load(site, "log/", "", rounds=1)
                    with metered(site.pid) as idle:
                        pass
                    with metered(site.pid) as usage:
                        seconds.append(load(site, path, A_RATE).seconds)
                    peaks.append(usage.peak_mib)
                    rises.append(usage.peak_mib - idle.peak_mib)
                table.compare(title, seconds[0], seconds[1], times=10)
                table.compare("The server's peak memory for it", peaks[0], peaks[1], "MiB", times=3)
                table.compare("Of that, above the idle server's", rises[0], rises[1], "MiB")


def evaluation(bench: Bench) -> None:
    count, table = bench.scaled(20_000), bench.table
    answers = f"{count:,} answers"
    with bench.pair(bench.scene("evaluation", lambda site: scenes.evaluation(site, count))) as pair:
        with table.attempt(title := f"An evaluation's first view after the upgrade, once, {answers}"):
            table.compare(title, None, load(pair.new, "releases/1/", A_RATE, rounds=1).seconds)
        bench.page(pair, f"An evaluation's page, {answers}", "releases/1/", A_RATE, times=20)
        bench.page(pair, f"Its cases, {answers}", "releases/1/cases/", r"case/\?", times=20)
        bench.page(pair, f"Its decision, {answers}", "releases/1/decision/", 'name="seen"', times=20)
        with table.attempt(title := f"Polling its state, {answers}"):
            old = load(pair.old, f"{API}/evaluations/1/", '"judged"')
            new = load(pair.new, f"{API}/evaluations/1/state/", '"judged"')
            table.compare(title, old.seconds, new.seconds)
            table.compare("The size of that reply", old.kilobytes, new.kilobytes, "kB", under=1)
        with table.attempt(title := f"Eight reloads of its page, {answers}"):
            before, after = map(_reload, pair)
            table.compare(title, before.seconds, after.seconds)
            table.compare("The server's peak memory for them", before.peak_mib, after.peak_mib, "MiB")


def _reload(site: Site) -> Usage:
    """Until all are answered. One that a later one has superseded may be told to ask again."""
    with site.browser("owner") as client, ThreadPoolExecutor(RELOADS) as pool, metered(site.pid) as usage:
        asked = []
        for number in range(RELOADS):
            time.sleep(RELOAD_EVERY if number else 0)
            asked.append(pool.submit(client.get, f"{PAGES}/releases/1/"))
        statuses = [one.result().status_code for one in asked]
    if statuses[-1] != 200 or set(statuses) - {200, 429}:
        raise RuntimeError(f"The reloads got {statuses}.")
    return usage


def _agreement(bench: Bench, pair: Pair, shape: str) -> None:
    with bench.table.attempt(title := f"Agreement, {shape}"):
        old, new = (load(site, "agreement/", A_RATE) for site in pair)
        bench.table.compare(title, old.seconds, new.seconds, times=10)
        bench.table.compare("The size of that page", old.kilobytes, new.kilobytes, "kB")
