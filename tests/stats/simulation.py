"""How often the intervals hold the truth. `python -m tests.stats.simulation` prints the docs' table."""

from dataclasses import dataclass

import numpy as np

from stats.agreement import cohen_kappa
from stats.rates import grouped_rate

ERROR_RATES = (0.05, 0.15, 0.3)
GOOD_SHARES = (0.5, 0.85)


@dataclass(frozen=True)
class Sample:
    """`sharing` is the share of groups whose cases are all right or all wrong together."""

    cases: int
    group_size: int = 1
    sharing: float = 0

    @property
    def groups(self):
        return np.arange(self.cases) // self.group_size

    def errors(self, random, rate):
        shared, wrong = random.random((2, self.cases // self.group_size)) < [[self.sharing], [rate]]
        return np.where(shared[self.groups], wrong[self.groups], random.random(self.cases) < rate)


SAMPLES = [
    *(Sample(cases) for cases in (20, 50, 100, 300)),
    *(Sample(cases, 10, sharing) for cases in (100, 300, 1000) for sharing in (1, 0.5)),
]


def rate_coverage(sample, truth, trials):
    """Of the interval, and of the upper bound."""
    random, groups = np.random.default_rng(1), sample.groups.tolist()
    rates = [
        grouped_rate(zip(sample.errors(random, truth).tolist(), groups, strict=True)) for _ in range(trials)
    ]
    return (
        np.mean([rate.low <= truth <= rate.high for rate in rates]),
        np.mean([truth <= rate.upper_bound for rate in rates]),
    )


def kappa_coverage(sample, error_rate, good_share, trials):
    accepted = good_share * (1 - error_rate) + (1 - good_share) * error_rate
    chance = good_share * accepted + (1 - good_share) * (1 - accepted)
    truth = (1 - error_rate - chance) / (1 - chance)
    random, groups, covered = np.random.default_rng(1), sample.groups.tolist(), []
    for _ in range(trials):
        labels = (random.random(sample.cases) < good_share).astype(int)
        pairs = np.column_stack([labels, labels ^ sample.errors(random, error_rate)])
        kappa = cohen_kappa(pairs, classes=2, groups=groups)
        if kappa.value is not None:
            covered.append(kappa.low <= truth <= kappa.high)
    return np.mean(covered)


def print_table(trials=4000):
    for sample in SAMPLES:
        intervals, bounds = zip(*(rate_coverage(sample, rate, trials) for rate in ERROR_RATES), strict=True)
        kappas = [kappa_coverage(sample, rate, good, trials) for rate in ERROR_RATES for good in GOOD_SHARES]
        groups = f"Of {sample.group_size}; {sample.sharing:.0%} share errors" if sample.sharing else "None"
        lowest = " | ".join(f"{min(figures):.1%}" for figures in (intervals, bounds, kappas))
        print(f"| {sample.cases:,} | {groups} | {lowest} |", flush=True)


if __name__ == "__main__":
    print_table()
