"""How often the intervals hold the truth. `python -m tests.stats.simulation` prints the docs' tables."""

from dataclasses import dataclass
from itertools import product
from statistics import NormalDist

import numpy as np

from stats.agreement import cohen_kappa
from stats.budgets import Outcome, check_budget
from stats.rates import rate_of_groups
from stats.scales import mean_difference, rank_correlation
from stats.scores import Scored, auc

ERROR_RATES = (0.05, 0.15, 0.3)
GOOD_SHARES = (0.5, 0.85)

# The level that a judge gives when it errs, by the label's level.
SLIPS = {"lenient": (1, 2, 3, 3), "reversed": (3, 2, 1, 0)}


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

    def draws(self, random):
        """From 0 to 1, and the same throughout some groups, as when a question makes every answer bad."""
        shared, draws = random.random((2, self.cases // self.group_size))
        return np.where((shared < self.sharing)[self.groups], draws[self.groups], random.random(self.cases))


SAMPLES = [
    *(Sample(cases) for cases in (20, 50, 100, 300)),
    *(Sample(cases, 10, sharing) for cases in (100, 300, 1000) for sharing in (1, 0.5)),
]


# Each group's size, in turn.
SHAPES = {
    "Single cases": [1],
    "Of 2": [2],
    "Of 10": [10],
    "Of 30": [30],
    "Of 100": [100],
    "Of 1 to 10": range(1, 11),
    "Of 1 to 30": range(1, 31),
    "Of 1, and every tenth of 20": [1] * 9 + [20],
}


def rates_of(trials, sizes):
    """Many trials differ only in the order of like groups, and those are worked out once."""
    keys = [np.sort(hits * (sizes.max() + 1) + sizes).tobytes() for hits in trials]
    distinct = dict(zip(keys, trials, strict=True))
    rates = {key: rate_of_groups(hits=hits, sizes=sizes) for key, hits in distinct.items()}
    return [rates[key] for key in keys]


def wrong_passes(shape, groups, sharing, budget, trials):
    """The share of exams passed by a judge whose true rate is just over the budget."""
    random, sizes, truth = np.random.default_rng(1), np.resize(SHAPES[shape], groups), budget * 1.001
    shared, wrong = random.random((2, trials, groups)) < [[[sharing]], [[truth]]]
    hits = np.where(shared, wrong * sizes, random.binomial(sizes, truth, (trials, groups)))
    return np.mean([check_budget(rate, budget) == Outcome.PASS for rate in rates_of(hits, sizes)])


def rate_coverage(sample, truth, trials):
    """Of the interval, and of the upper bound."""
    random, sizes = np.random.default_rng(1), np.bincount(sample.groups)
    hits = [sample.errors(random, truth).reshape(len(sizes), -1).sum(axis=1) for _ in range(trials)]
    rates = rates_of(hits, sizes)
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


def auc_coverage(sample, error_rate, good_share, trials):
    """Scores are normal, and three deviations higher where the judge takes the answer for good."""
    apart = NormalDist().cdf(3 / 2**0.5)
    truth = (1 - error_rate) ** 2 * apart + error_rate**2 * (1 - apart) + error_rate * (1 - error_rate)
    random, estimates = np.random.default_rng(1), []
    for _ in range(trials):
        good = sample.draws(random) < good_share
        scores = random.normal(3 * (good ^ sample.errors(random, error_rate)))
        estimates.append(auc(Scored(scores, good, sample.groups)))
    return covered(estimates, truth)


def scale_coverage(sample, error_rate, slip, trials):
    """Of the mean difference and the rank correlation, on four equally likely levels."""
    from scipy.stats import spearmanr

    slips, every_label = np.array(SLIPS[slip]), np.repeat(range(4), 100)
    every_verdict = np.where(np.arange(400) % 100 < round(error_rate * 100), slips[every_label], every_label)
    random, groups, samples = np.random.default_rng(1), sample.groups.tolist(), []
    for _ in range(trials):
        labels = (sample.draws(random) * 4).astype(int)
        judged = np.where(sample.errors(random, error_rate), slips[labels], labels)
        samples.append(list(zip(labels.tolist(), judged.tolist(), groups, strict=True)))
    return (
        covered(map(mean_difference, samples), np.mean(every_verdict - every_label)),
        covered(map(rank_correlation, samples), spearmanr(every_label, every_verdict).statistic),
    )


def covered(estimates, truth):
    return np.mean([each.low <= truth <= each.high for each in estimates if each.value is not None])


def print_coverage(trials=4000):
    for sample in SAMPLES:
        rates = [rate_coverage(sample, rate, trials) for rate in ERROR_RATES]
        kappas = [kappa_coverage(sample, *setting, trials) for setting in product(ERROR_RATES, GOOD_SHARES)]
        aucs = [auc_coverage(sample, *setting, trials) for setting in product(ERROR_RATES, GOOD_SHARES)]
        scales = [scale_coverage(sample, *setting, trials) for setting in product(ERROR_RATES, SLIPS)]
        groups = f"Of {sample.group_size}; {sample.sharing:.0%} share errors" if sample.sharing else "None"
        lowest = [*np.min(rates, axis=0), min(kappas), min(aucs), *np.min(scales, axis=0)]
        print(f"| {sample.cases:,} | {groups} |", *(f"{figure:.1%} |" for figure in lowest), flush=True)


def print_wrong_passes(trials=4000):
    settings = list(product((30, 60, 100, 200, 400), (0, 0.15, 0.3, 0.5, 1), (0.05, 0.1)))
    for shape in SHAPES:
        highest = max(wrong_passes(shape, *setting, trials) for setting in settings)
        print(f"| {shape} | {highest:.1%} |", flush=True)


if __name__ == "__main__":
    print_coverage()
    print_wrong_passes()
