"""How much a judge narrows the interval of a pass rate, for the same number of people's labels.

    .venv/bin/python -m benchmarks.audit FOLDER [--verdicts verdicts-gpt-4.csv]

The folder holds NQ301 in Jurat's formats. Every case has a label, so the true pass rate is known, and a draw
of the labels stands in for an audit. With no judge, they are a plain random sample under the same interval.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from stats.audits import Stratum, allocate, true_pass_rate

SIZES = (50, 100, 200, 400)
TRIALS = 4_000
SEED = 1


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verdicts", default="verdicts-gpt-4.csv")
    options = parser.parse_args()

    labels = _answers(options.folder / "votes.csv") | _answers(options.folder / "labels.csv")
    verdicts = _answers(options.folder / options.verdicts)
    scored = [case for case in labels if verdicts.get(case) in ({"pass"}, {"fail"})]
    assert all(len(labels[case]) == 1 for case in scored), "a dispute has no ruling"
    good, accepted = (np.array([one[case] == {"pass"} for case in scored]) for one in (labels, verdicts))

    print(
        f"{len(scored):,} scored cases. People pass {good.mean():.1%}, and the judge {accepted.mean():.1%}."
    )
    print("| Labels | Width with the judge | Width without | Narrower by | Coverage with the judge |")
    for size in SIZES:
        width, coverage = _audits([good[accepted], good[~accepted]], size)
        plain, _coverage = _audits([good], size)
        print(
            f"| {size} | {width * 100:.1f} | {plain * 100:.1f} | {1 - width / plain:.0%} | {coverage:.1%} |"
        )


def _answers(path: Path) -> dict[str, set[str]]:
    answers = defaultdict(set)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            answers[row["case"]].add(row["correct"])
    return answers


def _audits(classes: list[np.ndarray], size: int) -> tuple[float, float]:
    """The mean width of the interval, and how often it held the true rate."""
    draw, truth = np.random.default_rng(SEED), np.concatenate(classes).mean()
    drawn = list(zip(classes, allocate([len(one) for one in classes], size), strict=True))
    found = [
        true_pass_rate([Stratum(len(one), n, draw.choice(one, n, replace=False).sum()) for one, n in drawn])
        for _trial in range(TRIALS)
    ]
    low, high = np.array([(one.low, one.high) for one in found]).T
    return (high - low).mean(), ((low <= truth) & (truth <= high)).mean()


if __name__ == "__main__":
    main()
