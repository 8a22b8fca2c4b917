"""Whether an import's memory grows with its rows: `python -m benchmarks.import_memory`. It exits 1 if so."""

import argparse
import sys

from benchmarks.meter import conditions, header, row
from benchmarks.site import new_site

GROWTH = 5
TARGET = 1.1


def peak_mib(size: int, suffix: str) -> float:
    with new_site() as site:
        site.start()
        site.invite(0)
        return site.upload(size, suffix).peak_mib


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000, help="in the larger file")
    large = parser.parse_args().cases

    print(conditions())
    header("File", f"{large // GROWTH:,} cases", f"{large:,} cases", "Growth")
    growths = []
    for name, suffix in {"CSV": "csv", "JSON Lines": "jsonl"}.items():
        few, many = peak_mib(large // GROWTH, suffix), peak_mib(large, suffix)
        growths.append(many / few)
        row(name, f"{few:.0f} MiB", f"{many:.0f} MiB", f"{many / few:.2f}")
    return int(max(growths) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
