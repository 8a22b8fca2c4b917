"""Agreement beyond chance. Answers are class numbers from 0, in the order of the scale."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Literal

import krippendorff
import numpy as np
from numpy.typing import NDArray

from stats.influence import grouped_variance
from stats.rates import Z_95, Counts, effective_cases, numbered, wilson_interval
from stats.undefined import Undefined

Weights = Literal["linear", "quadratic"]
Pair = tuple[int, int]

# The usual count below which a normal approximation is not trusted.
FEW_CASES = 5


@dataclass(frozen=True)
class Kappa:
    value: float | None
    low: float | None
    high: float | None
    n: int
    reason: Undefined | None = None


@dataclass(frozen=True)
class Coefficient:
    value: float | None
    n: int
    reason: Undefined | None = None


def cohen_kappa(
    pairs: Sequence[Pair] | Counts,
    *,
    classes: int,
    groups: Sequence[Hashable] | Counts | None = None,
    weights: Weights | None = None,
) -> Kappa:
    """Cohen (1960, 1968), with the 95% interval of Fleiss, Cohen and Everitt (1969), widened for groups."""
    n = len(pairs)
    if n == 0:
        return Kappa(None, None, None, n, Undefined.NO_CASES)
    first, second = np.asarray(pairs).T
    if np.ptp(pairs) == 0:
        return Kappa(None, None, None, n, Undefined.ONE_CLASS)

    credit = _credit_for_agreement(classes, weights)
    first_shares = np.bincount(first, minlength=classes) / n
    second_shares = np.bincount(second, minlength=classes) / n
    chance = float(first_shares @ credit @ second_shares)
    earned = credit[first, second]
    kappa = (float(earned.mean()) - chance) / (1 - chance)

    # Each case's pull on kappa.
    pull = earned - (1 - kappa) * ((credit @ second_shares)[first] + (first_shares @ credit)[second])
    pull = (pull - pull.mean()) / (n * (1 - chance))
    group_numbers = numbered(range(n) if groups is None else groups)
    margin = Z_95 * sqrt(grouped_variance(pull, group_numbers))
    below = above = margin

    # The formula is too narrow when few cases disagree (or agree), and has no width at all for a rater
    # who always says the same. The interval of raw agreement then says how little is known.
    sizes = np.bincount(group_numbers)
    hits = np.bincount(group_numbers[first == second], minlength=len(sizes))
    same = int(hits.sum())
    share, effective_n = same / n, effective_cases(hits=hits, sizes=sizes)
    if margin < 1e-9 or min(same, n - same) * effective_n < FEW_CASES * n:
        low, high = wilson_interval(share, effective_n)
        below, above = max(margin, (share - low) / (1 - chance)), max(margin, (high - share) / (1 - chance))
    return Kappa(kappa, max(-1.0, kappa - below), min(1.0, kappa + above), n)


def kappa_of_table(table: Counts, weights: Weights | None = None) -> float | None:
    """The same kappa with no interval, from how often each pair of classes was given."""
    n = int(table.sum())
    if table.diagonal().max() == n:
        return None
    credit = _credit_for_agreement(len(table), weights)
    chance = float((table.sum(axis=1) / n) @ credit @ (table.sum(axis=0) / n))
    return (float((credit * table).sum()) / n - chance) / (1 - chance)


def ac1_of_counts(counts: Counts) -> Coefficient:
    """Gwet (2008), from each case's count of answers in each class. One answer counts only towards chance.

    Unlike kappa, it stays high when raters agree and one class dominates.
    """
    votes, classes = counts.sum(axis=1), counts.shape[1]
    compared = votes > 1
    if not compared.any():
        return Coefficient(None, 0, Undefined.NO_CASES)
    shares = (counts / votes[:, None]).mean(axis=0)
    chance = float(shares @ (1 - shares)) / (classes - 1)
    observed = float(((counts * (counts - 1)).sum(axis=1)[compared] / (votes * (votes - 1))[compared]).mean())
    return Coefficient((observed - chance) / (1 - chance), int(compared.sum()))


def alpha_of_counts(
    counts: Counts, *, ordered: bool = False, metric: Literal["interval", "ratio"] | None = None
) -> Coefficient:
    """Krippendorff's, from each case's count of answers in each class. A `metric` takes levels as 1, 2, …"""
    counts, classes = counts[counts.sum(axis=1) > 1], counts.shape[1]
    if len(counts) == 0:
        return Coefficient(None, 0, Undefined.NO_CASES)
    if np.count_nonzero(counts.sum(axis=0)) == 1:
        return Coefficient(None, len(counts), Undefined.ONE_CLASS)
    alpha = krippendorff.alpha(
        value_counts=counts,
        value_domain=np.arange(1, classes + 1),
        level_of_measurement=metric or ("ordinal" if ordered else "nominal"),
    )
    return Coefficient(float(alpha), len(counts))


def _credit_for_agreement(classes: int, weights: Weights | None) -> NDArray[np.float64]:
    if weights is None:
        return np.eye(classes)
    steps = np.arange(classes, dtype=np.float64)
    distance = np.abs(steps[:, None] - steps) / (classes - 1)
    return 1 - (distance if weights == "linear" else distance * distance)
