"""Simulates a watch's alarm beside a test of each week's audits, at a limit of 5%.

.venv/bin/python -m benchmarks.alarm [--runs 2000]
"""

import argparse
import sys
from collections.abc import Callable
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from stats.watches import alarm_point, draw_from_groups

LIMIT, AUDITS, WEEK = 0.05, 10_000, 50
# A bad case is disputed more, and settles up to so many audits after it was drawn.
LATENESS = 200
# So many bad cases in a week have a chance of under 5% at the limit.
TOO_MANY = int(binom.isf(0.05, WEEK, LIMIT)) + 1

Audits = NDArray[np.bool_]
Rule = Callable[[Audits], int | None]


def the_alarm(is_bad: Audits) -> int | None:
    return alarm_point(is_bad.tolist(), LIMIT)


def weekly_test(is_bad: Audits) -> int | None:
    weeks = np.flatnonzero(is_bad[: len(is_bad) // WEEK * WEEK].reshape(-1, WEEK).sum(axis=1) >= TOO_MANY)
    return (int(weeks[0]) + 1) * WEEK if len(weeks) else None


def sounds_when_settled_late(rule: Rule, dice: np.random.Generator) -> bool:
    """It is looked at every tenth week. What has not been settled by then counts as good."""
    is_bad = dice.random(AUDITS) < LIMIT
    settled_at = np.arange(AUDITS) + dice.integers(0, LATENESS, AUDITS)
    looks = range(10 * WEEK, AUDITS + 1, 10 * WEEK)
    # A look can sound only if the rule does once all is settled, which saves most of them.
    return bool(rule(is_bad)) and any(rule((is_bad & (settled_at < now))[:now]) for now in looks)


def audits_of_groups(seed: int) -> Audits:
    """Each week's traffic is 100 groups of one to eight cases, which are all bad or all good."""
    dice = Random(seed)
    weeks = (
        [[dice.random() < LIMIT] * dice.randint(1, 8) for _group in range(100)]
        for _week in range(AUDITS // WEEK)
    )
    return np.array([bad for groups in weeks for bad, _chance in draw_from_groups(groups, WEEK, dice)])


def figures_for(rule: Rule, runs: int) -> tuple[list[float], float]:
    dice = np.random.default_rng(1)
    false_alarms = [
        [bool(rule(dice.random(AUDITS) < LIMIT)) for _run in range(runs)],
        [sounds_when_settled_late(rule, dice) for _run in range(runs)],
        [bool(rule(audits_of_groups(seed))) for seed in range(runs)],
    ]
    points = [rule(dice.random(2000) < np.repeat([0.02, 0.15], 1000)) or 2000 for _run in range(runs)]
    delay = np.median([point - 1000 for point in points if point > 1000])
    return [float(np.mean(one)) for one in false_alarms], float(delay)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    print("| Rule | False alarms | With bad cases settled late | In groups | Median audits to see the rise |")
    for name, rule in (("A test of each week's 50", weekly_test), ("The alarm", the_alarm)):
        shares, delay = figures_for(rule, runs)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} | {delay:.0f} |")
    sys.exit(max(shares) > 0.05 or delay > 120)


if __name__ == "__main__":
    main()
