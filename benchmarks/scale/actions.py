"""An owner's large actions, and how long they keep an expert of another project waiting."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.experts import ApiExpert
from benchmarks.scale import scenes
from benchmarks.scale.bench import Bench, Pair
from benchmarks.scene import RUBRIC, SLUG
from benchmarks.site import Site

CASES = 100_000
LONGEST_WAIT = 0.5


class Timed(NamedTuple):
    seconds: float
    worst_wait: float


def sheet(bench: Bench) -> None:
    """What the release has imported is then the scene of the parts that need it."""
    content = scenes.sheet(count := bench.scaled(CASES))
    with bench.pair(bench.scene("two projects", scenes.other_project)) as pair:
        title = f"a sheet of {count:,} rows with votes and verdicts"
        _compare(bench, pair, title, lambda site: scenes.import_sheet(site, content), times=5)
        if scenes.read(pair.old, "split/")["unplaced"] == count:
            pair.old.server.stop()
            bench.scenes["sheet"] = bench.released_site()
            bench.scenes["sheet"].copy_from(pair.old)


def sheet_scene(bench: Bench) -> Site:
    def build(site: Site) -> None:
        scenes.other_project(site)
        scenes.import_sheet(site, scenes.sheet(bench.scaled(CASES)))

    return bench.scene("sheet", build)


def waits(bench: Bench) -> None:
    actions = {
        "a split by three fields": _split,
        "a lock": _lock,
        "adding a criterion": _add_criterion,
        "adding an expert after that": _add_expert,
    }
    with bench.pair(sheet_scene(bench)) as pair:
        for title, action in actions.items():
            _compare(bench, pair, f"{title}, {bench.scaled(CASES):,} cases", action)


def _split(site: Site) -> None:
    if not site.post("split/", {"test": 0.5, "seed": 1, "by": list(scenes.SLICES)})["test"]:
        raise RuntimeError("The split has no test cases.")


def _lock(site: Site) -> None:
    if not site.post("locks/")["cases"]:
        raise RuntimeError("The lock holds no cases.")


def _add_criterion(site: Site) -> None:
    file = RUBRIC.decode().removesuffix("}") + ", polite: {question: Is it polite, labels: [pass, fail]}}"
    site.post("rubrics/", {"file": file, "replaces": 1, "reason": "Tone matters too."})


def _add_expert(site: Site) -> None:
    site.install.run("user", "add", "newcomer", "--project", SLUG, "--role", "expert", "--token")


def _compare(
    bench: Bench, pair: Pair, title: str, action: Callable[[Site], None], times: float | None = None
) -> None:
    with bench.table.attempt(title.capitalize()):
        old, new = (_while_voting(site, action) for site in pair)
        bench.table.compare(
            f"The worst wait of a vote during {title}", old.worst_wait, new.worst_wait, under=LONGEST_WAIT
        )
        bench.table.compare(title.capitalize(), old.seconds, new.seconds, times=times)


def _while_voting(site: Site, action: Callable[[Site], None]) -> Timed:
    """A wait is that of a vote and the next case. The API and the commands end only once all is written."""
    expert, waited = ApiExpert(site, "expert0", scenes.OTHER_PROJECT), []
    expert.work(seconds=60, cycles=1)
    with ThreadPoolExecutor(1) as pool:
        acting = pool.submit(_seconds, site, action)
        while not acting.done():
            if expert.address is None:
                raise RuntimeError("The expert has run out of cases.")
            began = time.perf_counter()
            expert.vote_and_take_next(expert.address)
            waited.append(time.perf_counter() - began)
            time.sleep(0.1)
    return Timed(acting.result(), max(waited))


def _seconds(site: Site, action: Callable[[Site], None]) -> float:
    began = time.perf_counter()
    action(site)
    return time.perf_counter() - began
