"""Pages and actions at scale: the last release beside today's code, on the same data.

    python -m benchmarks.scale [PART ...] [--size 1]

With TEST_DATABASE_URL it runs the parts that are for PostgreSQL, and without it the others. It exits 1 if a
row fails, or if a target is missed at the full size.
"""

import argparse
import sys
import time
from contextlib import ExitStack

from benchmarks.meter import conditions, header
from benchmarks.scale import actions, kinds, limits, postgres, reading
from benchmarks.scale.bench import RELEASE, Bench, released_code
from benchmarks.scale.table import Table
from tests.support.install import POSTGRES_URL

ON_SQLITE = {
    "sheet": actions.sheet,
    "report": reading.large_project,
    "waits": actions.waits,
    "evaluation": reading.evaluation,
    "versions": reading.versions,
    "voters": reading.voters,
    "limits": limits.limits,
    "kinds": kinds.kinds,
}
ON_POSTGRES = {"million": postgres.million, "run": postgres.judge_run}


def main() -> int:
    parts = ON_POSTGRES if POSTGRES_URL else ON_SQLITE
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument(
        "--size",
        type=float,
        action="append",
        help="a share of the full size, for which the targets are set (0.1 and 1)",
    )
    options = parser.parse_args()
    if set(options.parts) - set(parts):
        parser.error(f"On SQLite: {', '.join(ON_SQLITE)}. With TEST_DATABASE_URL: {', '.join(ON_POSTGRES)}.")

    release, is_sound = released_code(), True
    for size in options.size or [0.1, 1]:
        print(f"\n{'PostgreSQL' if POSTGRES_URL else 'SQLite'}, at {size:g} of the full size. {conditions()}")
        header("", f"Release ({RELEASE})", "Today", "Times better", "Target", "Holds")
        table = Table()
        with ExitStack() as scenes:
            bench = Bench(release, size, table, scenes)
            for name in options.parts or parts:
                began = time.perf_counter()
                with table.attempt(f"The rest of `{name}`"):
                    parts[name](bench)
                print(f"`{name}` took {time.perf_counter() - began:.0f} s.", file=sys.stderr)
        is_sound &= not table.failures and not (size >= 1 and table.misses)
    return int(not is_sound)


if __name__ == "__main__":
    sys.exit(main())
