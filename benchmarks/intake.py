"""How fast a watch takes traffic in on SQLite, and what that does to an expert who votes meanwhile."""

import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx2
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.experts import ApiExpert
from benchmarks.meter import conditions, header, metered, row
from benchmarks.site import API, SEED, WORDS, Site, new_site, require_database

WATCH = f"{API}/watches/live/"
ROWS_IN_BATCH, TRACES_IN_BATCH = 1000, 256
PART_SECONDS, PARTS, SPAN_SECONDS = 8, 3, 8
TARGET_RATE, LONGEST_VOTE_MS, MOST_GROWTH = 1000, 500, 1.15

_draw = random.Random(SEED)
TEXTS = [" ".join(_draw.choices(WORDS.split(), k=260))[:1500] for _text in range(100)]


def tables() -> Iterator[bytes]:
    for _batch in count():
        ids = (f"{_draw.getrandbits(128):032x}" for _row in range(ROWS_IN_BATCH))
        rows = ({"id": one, "input": f"{one}?", "answer": _draw.choice(TEXTS)} for one in ids)
        yield "\n".join(map(json.dumps, rows)).encode()


def exports() -> Iterator[bytes]:
    """Each trace has a root and a model's call."""
    for _batch in count():
        request = ExportTraceServiceRequest()
        spans = request.resource_spans.add().scope_spans.add().spans
        for _trace in range(TRACES_IN_BATCH):
            trace, root = _draw.randbytes(16), _draw.randbytes(8)
            call = spans.add(trace_id=trace, span_id=_draw.randbytes(8), parent_span_id=root)
            said = {"input": ("user", f"{trace.hex()}?"), "output": ("assistant", _draw.choice(TEXTS))}
            for side, (role, text) in said.items():
                messages = [{"role": role, "parts": [{"type": "text", "content": text}]}]
                call.attributes.add(key=f"gen_ai.{side}.messages").value.string_value = json.dumps(messages)
            spans.add(trace_id=trace, span_id=root)
        yield request.SerializeToString()


def send(client: httpx2.Client, path: str, kind: str, bodies: Iterator[bytes], seconds: float) -> int:
    """One after another. Says how many were taken."""
    end, taken = time.perf_counter() + seconds, 0
    while time.perf_counter() < end:
        reply = client.post(WATCH + path, content=next(bodies), headers={"Content-Type": kind})
        if reply.status_code == 429:
            time.sleep(int(reply.headers["Retry-After"]))
        else:
            reply.raise_for_status()
            taken += 1
    return taken


def measure(site: Site, name: str, work: Callable[[], int]) -> tuple[int, float, float, float]:
    """Prints a row. Gives the cases, their rate, the peak of memory and the longest vote."""
    expert = ApiExpert(site, "expert0")
    expert.take_next()
    with metered(site.pid) as usage, ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done() and expert.address:
            began = time.perf_counter()
            expert.vote_and_take_next(expert.address)
            expert.milliseconds.append(1000 * (time.perf_counter() - began))
            time.sleep(0.1)
    cases, longest = working.result(), max(expert.milliseconds)
    rate = cases / usage.seconds
    row(name, f"{cases:,}", f"{rate:,.0f}", f"{usage.peak_mib:.0f} MiB", f"{longest:.0f} ms")
    return cases, rate, usage.peak_mib, longest


def main() -> int:
    require_database(postgres=False)
    print(conditions())
    with new_site() as site:
        site.start()
        site.invite(1)
        site.arrange("watch", 2000)
        owner = site.script("owner")

        def received() -> int:
            return int(owner.get(WATCH).raise_for_status().json()["received"])

        def send_rows() -> int:
            return ROWS_IN_BATCH * send(owner, "cases/", "application/jsonl", tables(), PART_SECONDS)

        def send_traces() -> int:
            batches = send(owner, "otlp/v1/traces", "application/x-protobuf", exports(), SPAN_SECONDS)
            return TRACES_IN_BATCH * batches

        def wait_for_cases() -> int:
            before, end = received(), time.perf_counter() + 120
            while (now := received()) < sent and time.perf_counter() < end:
                time.sleep(0.5)
            return now - before

        header("Traffic", "Cases", "A second", "Peak memory", "Longest vote")
        parts = [measure(site, f"Rows, part {number + 1}", send_rows) for number in range(PARTS)]
        stored = measure(site, "OTLP, stored", send_traces)
        sent = sum(part[0] for part in [*parts, stored])
        while received() == sent - stored[0]:
            time.sleep(0.2)
        closed = measure(site, "OTLP, made into cases", wait_for_cases)
        targets = {
            "every case arrives once": received() == sent,
            "rate": min(part[1] for part in parts) >= TARGET_RATE,
            "flat memory": parts[-1][2] <= MOST_GROWTH * parts[0][2],
            "votes": max(part[3] for part in [*parts, stored, closed]) <= LONGEST_VOTE_MS,
        }
    missed = [name for name, holds in targets.items() if not holds]
    print(f"\nMissed: {', '.join(missed)}." if missed else "\nEvery target holds.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
