"""A million cases and fifty experts, on the PostgreSQL that TEST_DATABASE_URL names.

    python -m benchmarks.million

It needs 6 GB of disk and 60 connections. It exits 1 on an error or an extra vote.
"""

import argparse
import sys

from benchmarks.experts import WAYS, medians, rush
from benchmarks.meter import conditions, header, row
from benchmarks.pages import print_page_times
from benchmarks.site import new_site, require_database

IMPORTED = 1_000
EXPERTS = 50


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000, help="in whole thousands")
    parser.add_argument("--done", type=int, default=10, help="the percentage that has its votes already")
    parser.add_argument("--processes", type=int, default=2, help="web processes")
    parser.add_argument("--seconds", type=float, default=30, help="for the fifty experts")
    options = parser.parse_args()
    require_database(postgres=True)

    print(f"{options.cases:,} cases, {options.done}% done, {options.processes} web processes. {conditions()}")
    with new_site() as site:
        site.start("--processes", options.processes)
        site.invite(EXPERTS)
        site.upload(IMPORTED)
        site.arrange("multiply", options.cases // IMPORTED)
        site.arrange("finish", options.done, EXPERTS // 2)
        site.arrange("index")
        site.arrange("analyse")

        alone, faults = medians({"site": site}, cycles=100), 0
        header(
            "Vote and next",
            "One expert, median",
            "Fifty experts",
            "Median",
            "95th percentile",
            "Errors",
            "Extra votes",
        )
        for way in WAYS:
            one = rush(site, WAYS[way], experts=EXPERTS, seconds=options.seconds)
            waits = (f"{one.percentile(percent):,.0f} ms" for percent in (50, 95))
            row(
                way,
                f"{alone['site', way]:.1f} ms",
                f"{one.votes_per_second:.1f} votes/s",
                *waits,
                one.errors,
                one.extra,
            )
            faults += one.errors + one.extra
        print_page_times(site, rounds=3)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
