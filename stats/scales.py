"""How a judge's levels on an ordered scale compare with the labels'."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from stats.influence import bounded_interval, fewest_independent, grouped_variance, weight_below
from stats.rates import Z_95, Counts, Floats, numbered
from stats.undefined import Undefined

# The label's level, the judge's level, and the case's group. An array has these as its columns.
Graded = tuple[float, float, Hashable]


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None
    high: float | None
    reason: Undefined | None = None


def mean_difference(cases: Sequence[Graded] | Counts) -> Estimate:
    """Judge minus label, in levels, with a 95% interval."""
    if not len(cases):
        return Estimate(None, None, None, Undefined.NO_CASES)
    labels, judged, groups = _columns(cases)
    differences = judged - labels
    value = float(differences.mean())
    variance = grouped_variance((differences - value) / len(cases), groups)

    # A sample may have missed the groups that go wrong, so allow for one that is off by the whole scale.
    span = max(1.0, float(np.ptp([labels, judged])))
    margin = Z_95 * sqrt(variance + (span / fewest_independent(groups)) ** 2)
    return Estimate(value, max(-span, value - margin), min(span, value + margin))


def rank_correlation(cases: Sequence[Graded] | Counts) -> Estimate:
    """Spearman's, with tied levels sharing their mean rank, and a 95% interval."""
    if not len(cases):
        return Estimate(None, None, None, Undefined.NO_CASES)
    labels, judged, groups = _columns(cases)
    if np.ptp(labels) == 0 or np.ptp(judged) == 0:
        return Estimate(None, None, None, Undefined.ONE_CLASS)

    covariance, covariance_pull = _rank_covariance(labels, judged)
    first, first_pull = _rank_covariance(labels, labels)
    second, second_pull = _rank_covariance(judged, judged)
    scale = sqrt(first * second)
    value = max(-1.0, min(1.0, covariance / scale))
    pull = covariance_pull / scale - value / 2 * (first_pull / first + second_pull / second)

    # A group sent from one end of the scale to the other moves this about twice as far as it would a rate.
    independent = fewest_independent(groups) / 2
    low, high = bounded_interval((value + 1) / 2, grouped_variance(pull / 2, groups), independent)
    return Estimate(value, 2 * low - 1, 2 * high - 1)


def _rank_covariance(first: Floats, second: Floats) -> tuple[float, Floats]:
    """With each case's pull on it: through its own ranks, and through raising those of the cases above."""
    n = len(first)
    first_ranks, second_ranks = (weight_below(levels, np.ones(n)) / n - 0.5 for levels in (first, second))
    own = first_ranks * second_ranks
    pull = own + (weight_below(-first, second_ranks) + weight_below(-second, first_ranks)) / n
    return float(own.mean()), (pull - pull.mean()) / n


def _columns(cases: Sequence[Graded] | Counts) -> tuple[Floats, Floats, Counts]:
    if isinstance(cases, np.ndarray):
        return cases[:, 0].astype(np.float64), cases[:, 1].astype(np.float64), numbered(cases[:, 2])
    labels, judged = [case[0] for case in cases], [case[1] for case in cases]
    return (
        np.array(labels, dtype=np.float64),
        np.array(judged, dtype=np.float64),
        numbered(case[2] for case in cases),
    )
