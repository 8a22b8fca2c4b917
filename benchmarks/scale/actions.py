"""An owner's large actions, and how long they keep an expert of another project waiting."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.experts import ApiExpert
from benchmarks.scale import scenes
from benchmarks.scale.bench import Bench, Pair
from benchmarks.scene import RUBRIC, SLUG
from benchmarks.site import Site, json_lines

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
        _newer_actions(bench, pair.new)


def _newer_actions(bench: Bench, site: Site) -> None:
    """Today's alone: the release lacks the first two, and the third would double the time."""
    count = bench.scaled(CASES)
    reworded = [case | {"answer": f"{case['answer']} Reworded."} for case in scenes.cases(count // 10)]
    withdrawal = {"ids": [f"c{number}" for number in range(count // 5)], "reason": "Old."}
    # All answers but one have no verdict, and so go to the reviewers.
    tables = {
        "cases": json_lines({"id": f"e{number}", "answer": f"Answer {number}."} for number in range(count)),
        "verdicts": json_lines([{"case": "e0", "verdict": "pass", "score": 1}]),
    }
    files = {name: (f"{name}.jsonl", content) for name, content in tables.items()}
    actions: dict[str, Callable[[Site], object]] = {
        "correcting a tenth of the texts": lambda site: site.send_table("cases/?correct=true", reworded),
        "withdrawing a fifth": lambda site: site.post("cases/withdraw/", withdrawal),
        # Decoding its 30 MB reply would hold up the expert, who is a thread of this same process.
        "an evaluation with all for review": lambda site: site.send(
            "evaluations/", data={"judge": "judge"}, files=files
        ),
    }
    for name, action in actions.items():
        with bench.table.attempt((title := f"{name}, {count:,} cases").capitalize()):
            took = _while_voting(site, action)
            bench.table.compare(
                f"The worst wait of a vote during {title}", None, took.worst_wait, under=LONGEST_WAIT
            )
            bench.table.compare(title.capitalize(), None, took.seconds)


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


def _while_voting(site: Site, action: Callable[[Site], object]) -> Timed:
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


def _seconds(site: Site, action: Callable[[Site], object]) -> float:
    began = time.perf_counter()
    action(site)
    return time.perf_counter() - began
