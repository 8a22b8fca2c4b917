"""The kinds of case and judge that the release lacks. A tenth of the full size is their usual one."""

import json
import random
import resource
import time
from collections.abc import Iterable
from itertools import islice
from typing import Any

from benchmarks.conversations import long_run, screenshot
from benchmarks.runs import judge_all
from benchmarks.scale import scenes
from benchmarks.scale.bench import Bench, load
from benchmarks.scale.reading import A_RATE
from benchmarks.site import PATIENCE_SECONDS, SEED, Site, json_lines, new_site

CASES = 10_000
FUNCTION_MS = 5


def kinds(bench: Bench) -> None:
    with new_site() as empty:
        empty.invite(1)
        for kind in (_conversations, _images, _traces, _function, _panel, _watch):
            with bench.table.attempt(kind.__name__.strip("_").capitalize()), new_site() as site:
                site.copy_from(empty)
                site.start()
                kind(bench, site)


def _conversations(bench: Bench, site: Site) -> None:
    steps, count, draw = bench.scaled(200, least=5), bench.scaled(CASES // 2), random.Random(SEED)
    site.send_table("cases/", [{"conversation": list(islice(long_run(draw, images=False), steps))}])
    _labeling_page(bench, site, f"a conversation of {steps} steps")
    rows = ({"conversation": list(islice(long_run(draw, images=False), 20))} for _case in range(count))
    _import(bench, site, f"{count:,} conversations of 20 steps", rows)


def _images(bench: Bench, site: Site) -> None:
    images, count, draw = bench.scaled(20), bench.scaled(200), random.Random(SEED)

    def case(images: int) -> dict[str, Any]:
        parts = [{"type": "image_url", "image_url": {"url": screenshot(draw)}} for _image in range(images)]
        return {
            "conversation": [{"role": "user", "content": parts}, {"role": "assistant", "content": "A chart."}]
        }

    site.send_table("cases/", [case(images)])
    _labeling_page(bench, site, f"a case with {images} images")
    _import(bench, site, f"{count:,} cases with an image each", (case(1) for _case in range(count)))


def _traces(bench: Bench, site: Site) -> None:
    count = bench.scaled(CASES)

    def trace(number: int, case: dict[str, str]) -> dict[str, Any]:
        attributes = []
        for side, role, text in (("input", "user", case["input"]), ("output", "assistant", case["answer"])):
            messages = json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])
            attributes.append({"key": f"gen_ai.{side}.messages", "value": {"stringValue": messages}})
        root = {"traceId": f"{number:032x}", "spanId": f"{2 * number:016x}", "name": "request"}
        call = root | {
            "spanId": f"{2 * number + 1:016x}",
            "parentSpanId": root["spanId"],
            "attributes": attributes,
        }
        return {"resourceSpans": [{"scopeSpans": [{"spans": [root, call]}]}]}

    rows = (trace(number, case) for number, case in enumerate(scenes.cases(count, size=1500), 1))
    _import(bench, site, f"{count:,} OpenTelemetry traces of two spans", rows)


def _function(bench: Bench, site: Site) -> None:
    count = bench.scaled(CASES)
    site.send_table("cases/", scenes.cases(count))
    _add_function_judge(site)
    # Its worker would take a share of the calls.
    site.server.stop()
    used, began = _processor_seconds(), time.monotonic()
    seconds = judge_all(site.install, count, concurrency=4) - began
    each = 1000 * (_processor_seconds() - used) / count
    bench.table.compare(f"A trivial function judges {count:,} cases", None, seconds)
    bench.table.compare("Its processor time for each", None, each, "ms", under=FUNCTION_MS)


def _panel(bench: Bench, site: Site) -> None:
    count, members = bench.scaled(CASES), ["first", "second", "third"]
    scenes.labelled(site, count, "dev")
    for seed, member in enumerate(members):
        site.send_table(f"verdicts/?judge={member}", scenes.verdicts(count, seed=seed))
    scenes.add_judge(site, panel={"members": members, "accept": 2, "reject": 2})
    site.arrange("index")
    seconds = load(site, "reports/judge/1/", A_RATE).seconds
    bench.table.compare(f"The report of a panel of three, {count:,} cases", None, seconds)


def _watch(bench: Bench, site: Site) -> None:
    count = bench.scaled(CASES // 2)
    scenes.labelled(site, 4, "test")
    _add_function_judge(site)
    scenes.pass_exam(site)
    site.post("manifests/", {"judge": "judge"})
    site.post("watches/", {"name": "live", "judge": "judge", "escape_rate": 0.05, "sample": 1})
    began = time.perf_counter()
    site.send_table("watches/live/cases/", scenes.cases(count, prefix="w"))
    while scenes.read(site, "watches/live/")["judged"] < count:
        if time.perf_counter() - began > PATIENCE_SECONDS:
            raise RuntimeError("The watch did not judge every case.")
        time.sleep(1)
    bench.table.compare(f"A watch takes in and judges {count:,} cases", None, time.perf_counter() - began)
    seconds = load(site, "releases/watches/live/", A_RATE).seconds
    bench.table.compare(f"A watch's page, {count:,} cases", None, seconds)


def _add_function_judge(site: Site) -> None:
    """It rejects the fourth test case, and so passes its exam."""
    bad = list(scenes.cases(4))[-1]["answer"]
    file = site.install.write("trivial.py", f"def check(case): return case['answer'] != {bad!r}")
    site.install.run("connection", "add", "trivial", "--provider", "python", "--function", f"{file}:check")
    scenes.add_judge(site, connection="trivial")


def _labeling_page(bench: Bench, site: Site, what: str) -> None:
    seconds = load(site, "label/", "Label this case", reader="expert0").seconds
    bench.table.compare(f"The labeling page of {what}", None, seconds)


def _import(bench: Bench, site: Site, what: str, rows: Iterable[object]) -> None:
    content = json_lines(rows)
    began = time.perf_counter()
    added = site.post("cases/", content=content, headers={"Content-Type": "application/jsonl"})["added"]
    if added != content.count(b"\n"):
        raise RuntimeError(f"Of {what}, {added} were added.")
    bench.table.compare(f"Importing {what}", None, time.perf_counter() - began)


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
