"""Jurat beside Label Studio, both on SQLite with 1.5 KB cases and two votes each. It exits 1 on a miss.

    python -m benchmarks.side_by_side [--peer EXECUTABLE]

Without --peer only Jurat is measured, and is set against the figures recorded for Label Studio.
"""

import argparse
import statistics
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.experts import WAYS, Rush, medians, rush
from benchmarks.meter import Usage, conditions, header, metered, row
from benchmarks.pages import labeling_page_bytes
from benchmarks.peer import EXPERTS, PAGE_BYTES, RECORDED, Peer, measure_peer
from benchmarks.site import API, Site, new_site, require_database

SMALL, EXPORTED, LARGE = 1_000, 10_000, 100_000
SHAPES = {
    "fresh": "",
    "done": ", 90% done",
    "ahead": ", 90% done, and this expert has voted on 90% of the rest",
}


@dataclass(frozen=True)
class Figures:
    cycles: dict[tuple[str, str], float]
    rushes: dict[str, Rush]
    in_two_processes: Rush
    imported: Usage
    export_seconds: float
    start_seconds: float
    page_bytes: int


def measure(large: int, exported: int, seconds: float) -> Figures:
    with ExitStack() as stack:
        sites = {name: stack.enter_context(new_site()) for name in ("small", "exported", *SHAPES)}
        starts, imports = [], {}
        for name, size in {"small": SMALL, "exported": exported, "fresh": large}.items():
            starts.append(sites[name].start())
            sites[name].invite(EXPERTS)
            imports[name] = sites[name].upload(size)
            sites[name].server.stop()
            # Otherwise each copy's worker would fill it while the others are measured.
            sites[name].arrange("index")
        export_seconds = _export(sites.pop("exported"), exported)

        sites["done"].copy_from(sites["fresh"])
        sites["done"].arrange("finish", 90, 1)
        sites["ahead"].copy_from(sites["done"])
        sites["ahead"].arrange("run_ahead")
        for site in sites.values():
            site.start()
        # In the last shape a hundredth of the cases are left for the expert, to share between two ways.
        cycles = medians(sites, cycles=min(100, large // 400))
        page_bytes = labeling_page_bytes(sites["small"])
        for name in ("small", "done", "ahead"):
            sites[name].server.stop()
        rushes = {way: rush(sites["fresh"], WAYS[way], experts=EXPERTS, seconds=seconds) for way in WAYS}
        sites["fresh"].server.stop()
        sites["fresh"].start("--processes", 2)
        in_two = rush(sites["fresh"], WAYS["API"], experts=EXPERTS, seconds=seconds)
    return Figures(
        cycles, rushes, in_two, imports["fresh"], export_seconds, statistics.median(starts), page_bytes
    )


def _export(site: Site, size: int) -> float:
    # With no disputes, whose votes an export would withhold.
    site.arrange("finish", 100, 1, 0)
    site.start()
    with site.script("owner") as client, metered(site.pid) as usage:
        files = [
            client.get(f"{API}/exports/{table}.jsonl").raise_for_status() for table in ("cases", "votes")
        ]
    site.server.stop()
    if (lines := [file.content.count(b"\n") for file in files]) != [size, 2 * size]:
        sys.exit(f"The export has {lines[0]:,} cases and {lines[1]:,} votes.")
    return usage.seconds


def print_table(ours: Figures, peer: Peer, large: int, exported: int) -> bool:
    """Whether every target holds."""
    held = []

    def line(title: str, theirs: str, our: str, ratio: str, target: str, holds: bool) -> None:
        held.append(holds)
        row(title, theirs, our, ratio, target, "yes" if holds else "**no**")

    def less(title: str, theirs: float, our: float, unit: str, target: float) -> None:
        ratio = theirs / our
        line(
            title,
            f"{theirs:,.1f} {unit}",
            f"{our:,.1f} {unit}",
            f"{ratio:.1f}",
            f"{target:g}",
            ratio >= target,
        )

    header("", peer.source, "Jurat", "Times better", "Target", "Holds")
    for way in WAYS:
        title, theirs, small = f"Vote and next, {way}", peer.small_milliseconds, ours.cycles["small", way]
        row(f"{title}, {SMALL:,} cases", f"{theirs:g} ms", f"{small:.1f} ms", f"{theirs / small:.1f}", "", "")
        for shape, words in SHAPES.items():
            theirs, our = peer.large_milliseconds, ours.cycles[shape, way]
            line(
                f"{title}, {large:,} cases{words}",
                f"{theirs:g} ms" + (", with none done" if words else ""),
                f"{our:.1f} ms, {our / small:.2f} of its time at {SMALL:,}",
                f"{theirs / our:.1f}",
                "25, and within 1.3",
                theirs / our >= 25 and our / small <= 1.3,
            )
    for way, one in ours.rushes.items():
        ratio = one.votes_per_second / peer.votes_per_second
        line(
            f"Eight experts at once, {way}, {large:,} cases",
            f"{peer.votes_per_second:g} votes/s",
            f"{one.votes_per_second:.1f} votes/s, {one.errors} errors, {one.extra} extra votes",
            f"{ratio:.1f}",
            "40, with none of either",
            ratio >= 40 and not one.errors and not one.extra,
        )
    # The target is for the server as it comes, so this one is only shown.
    two = ours.in_two_processes
    row(
        "The same by API, with `--processes 2`",
        f"{peer.votes_per_second:g} votes/s",
        f"{two.votes_per_second:.1f} votes/s, {two.errors} errors, {two.extra} extra votes",
        f"{two.votes_per_second / peer.votes_per_second:.1f}",
        "",
        "",
    )
    less(f"Import {large:,} cases", peer.import_seconds, ours.imported.seconds, "s", 3)
    less("Peak memory in that import", peer.import_mib, ours.imported.peak_mib, "MiB", 3)
    less(f"Export {exported:,} cases with their votes", peer.export_seconds, ours.export_seconds, "s", 10)
    less("First start to first page", peer.start_seconds, ours.start_seconds, "s", 5)
    less("Labeling page (the peer's as recorded)", PAGE_BYTES / 1000, ours.page_bytes / 1000, "kB", 50)

    spent = ", ".join(f"{one.cpu_milliseconds:.1f} ms by {way}" for way, one in ours.rushes.items())
    print(f"\nJurat's CPU time for a vote among eight experts: {spent}.")
    print(f"Its CPU time for the import: {ours.imported.cpu_seconds:.1f} s.")
    return all(held)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, metavar="EXECUTABLE", help="the `label-studio` command")
    parser.add_argument("--cases", type=int, default=LARGE, help="fewer, from 1,000, only to try it out")
    parser.add_argument("--seconds", type=float, default=30, help="for the eight experts")
    options = parser.parse_args()
    if options.cases < SMALL:
        parser.error(f"--cases starts at {SMALL}")
    require_database(postgres=False)

    print(conditions(), flush=True)
    large, exported, peer = options.cases, min(options.cases, EXPORTED), RECORDED
    if options.peer:
        peer = measure_peer(
            options.peer, small=SMALL, exported=exported, large=large, seconds=options.seconds
        )
    ours = measure(large, exported, options.seconds)
    return int(not print_table(ours, peer, large, exported))


if __name__ == "__main__":
    sys.exit(main())
