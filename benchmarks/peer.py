"""Label Studio's figures, measured or as recorded."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.label_studio import Annotator, Studio, new_studio

# The labeling page is not weighed in the run.
PAGE_BYTES = 7_800_000
CYCLES, EXPERTS = 100, 8


@dataclass(frozen=True)
class Peer:
    source: str
    small_milliseconds: float
    large_milliseconds: float
    votes_per_second: float
    import_seconds: float
    import_mib: float
    export_seconds: float
    start_seconds: float


RECORDED = Peer("Label Studio 1.23.2, as recorded earlier", 56, 234, 3.54, 13.2, 1034.5, 7.2, 20.2)


def measure_peer(executable: Path, *, small: int, exported: int, large: int, seconds: float) -> Peer:
    """Each size has a new server."""
    starts, cycles = [], {}
    for size in sorted({small, exported, large}):
        with new_studio(executable) as studio:
            starts.append(studio.start_seconds)
            version, imported = studio.version(), studio.import_cases(size)
            cycles[size] = _median_cycle(studio)
            print(
                f"Label Studio, {size:,} cases: start {starts[-1]:.1f} s, import {imported.seconds:.1f} s, "
                f"vote and next {cycles[size]:.0f} ms.",
                flush=True,
            )
            if size == exported:
                export_seconds = studio.export_seconds(size)
            if size == large:
                votes_per_second = _rush(studio, seconds)
    return Peer(
        source=f"Label Studio {version}",
        small_milliseconds=round(cycles[small]),
        large_milliseconds=round(cycles[large]),
        votes_per_second=round(votes_per_second, 2),
        import_seconds=imported.seconds,
        import_mib=imported.peak_mib,
        export_seconds=export_seconds,
        start_seconds=min(starts),
    )


def _median_cycle(studio: Studio) -> float:
    annotator = Annotator(studio, "alone")
    annotator.work(seconds=300, cycles=CYCLES)
    if annotator.errors or len(annotator.milliseconds) < CYCLES:
        raise SystemExit("Label Studio's expert met an error alone, or ran out of cases or time.")
    return statistics.median(annotator.milliseconds)


def _rush(studio: Studio, seconds: float) -> float:
    """The votes a second that it acknowledges."""
    crowd = [Annotator(studio, f"expert{number}") for number in range(EXPERTS)]
    began = time.perf_counter()
    with ThreadPoolExecutor(EXPERTS) as pool:
        list(pool.map(lambda annotator: annotator.work(seconds=seconds), crowd))
    votes, elapsed = sum(len(one.milliseconds) for one in crowd), time.perf_counter() - began
    print(f"Its eight experts: {votes:,} votes and {sum(one.errors for one in crowd):,} errors.", flush=True)
    return votes / elapsed
