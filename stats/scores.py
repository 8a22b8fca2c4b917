"""A judge that gives a score, and accepts from `score >= threshold`."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from stats.budgets import Outcome, check_budget
from stats.influence import bounded_interval, fewest_independent, grouped_variance, weight_below
from stats.rates import Floats, numbered, rate_of_cases
from stats.undefined import Undefined

# The score, whether people accept the answer, and its group.
Scored = tuple[float, bool, Hashable]

# Costs that differ by less than this share differ only by rounding.
SAME_COST = 1e-12


@dataclass(frozen=True)
class Auc:
    value: float | None
    low: float | None
    high: float | None
    reason: Undefined | None = None


@dataclass(frozen=True)
class Point:
    """The two error rates at a threshold."""

    threshold: float
    false_accept: float
    false_reject: float


@dataclass(frozen=True)
class Costs:
    """What each error costs, and the share of bad answers among those that the judge will meet."""

    false_accept: float
    false_reject: float
    bad_share: float

    def of(self, point: Point) -> float:
        """The expected cost per answer."""
        return (
            self.bad_share * point.false_accept * self.false_accept
            + (1 - self.bad_share) * point.false_reject * self.false_reject
        )


def auc(cases: Sequence[Scored]) -> Auc:
    """The chance that a good answer outscores a bad one, with DeLong's variance summed within groups."""
    scores, good = _columns(cases)
    if good.all() or not good.any():
        return Auc(None, None, None, Undefined.ONE_CLASS if cases else Undefined.NO_CASES)

    goods, bads = int(good.sum()), int((~good).sum())
    bad_below = weight_below(scores, (~good).astype(float))
    good_above = weight_below(-scores, good.astype(float))
    value = float(bad_below[good].sum()) / (goods * bads)

    pull = np.where(good, (bad_below / bads - value) / goods, (good_above / goods - value) / bads)
    groups = numbered(group for _, _, group in cases)
    independent = min(fewest_independent(groups[good]), fewest_independent(groups[~good]))
    return Auc(value, *bounded_interval(value, grouped_variance(pull, groups), independent))


def operating_points(cases: Sequence[Scored]) -> list[Point]:
    """One for each distinct score, ascending. There are none without both good and bad answers."""
    scores, good = _columns(cases)
    if good.all() or not good.any():
        return []
    thresholds, goods, bads = np.unique(scores), np.sort(scores[good]), np.sort(scores[~good])
    false_accepts = (len(bads) - np.searchsorted(bads, thresholds)) / len(bads)
    false_rejects = np.searchsorted(goods, thresholds) / len(goods)
    return list(map(Point, thresholds.tolist(), false_accepts.tolist(), false_rejects.tolist()))


def cheapest(points: Sequence[Point], costs: Costs) -> Point | None:
    """The strictest of the cheapest points. None when it is cheaper still to reject everything."""
    reject_all = Point(threshold=inf, false_accept=0, false_reject=1)
    lowest = min(map(costs.of, [*points, reject_all]))
    tied = (point for point in points if costs.of(point) <= lowest * (1 + SAME_COST))
    return max(tied, key=lambda point: point.threshold, default=None)


def safest(cases: Sequence[Scored], budget: float) -> float | None:
    """The lowest threshold that passes the false accept budget and accepts a good answer, if any does."""
    scores, good = _columns(cases)
    if good.all() or not good.any():
        return None
    bad_scores = scores[~good]
    groups = numbered(group for _, accepted, group in cases if not accepted)

    def passes(threshold: float) -> bool:
        return check_budget(rate_of_cases(bad_scores >= threshold, groups), budget) == Outcome.PASS

    # The bound never rises with fewer errors, so every threshold above one that passes passes too.
    thresholds: list[float] = np.unique(scores[scores <= scores[good].max()]).tolist()
    first = bisect_left(thresholds, True, key=passes)
    return thresholds[first] if first < len(thresholds) else None


def _columns(cases: Sequence[Scored]) -> tuple[Floats, NDArray[np.bool_]]:
    return (
        np.array([score for score, _, _ in cases], dtype=np.float64),
        np.array([accepted for _, accepted, _ in cases], dtype=np.bool_),
    )
