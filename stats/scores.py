"""A judge that gives a score, and accepts from `score >= threshold`."""

from bisect import bisect_left
from dataclasses import dataclass
from math import inf
from typing import NamedTuple, overload

import numpy as np

from stats.budgets import Outcome, check_budget
from stats.influence import bounded_interval, fewest_independent, grouped_variance, weight_below
from stats.patterns import Counts, Flags
from stats.rates import Floats, numbered, rate_of_cases
from stats.undefined import Undefined

# Costs that differ by less than this share differ only by rounding.
SAME_COST = 1e-12


class Scored(NamedTuple):
    """Each answer's score, whether people accept it, and the number of its group."""

    scores: Floats
    good: Flags
    groups: Counts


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


class Curve(NamedTuple):
    """Many points."""

    threshold: Floats
    false_accept: Floats
    false_reject: Floats

    def among(self, chosen: Flags | slice) -> "Curve":
        return Curve._make(column[chosen] for column in self)

    def points(self) -> list[Point]:
        return list(map(Point, *(column.tolist() for column in self)))


@dataclass(frozen=True)
class Costs:
    """What each error costs, and the share of bad answers among those that the judge will meet."""

    false_accept: float
    false_reject: float
    bad_share: float

    @overload
    def of(self, point: Point) -> float: ...
    @overload
    def of(self, point: Curve) -> Floats: ...
    def of(self, point: Point | Curve) -> float | Floats:
        """The expected cost per answer."""
        return (
            self.bad_share * point.false_accept * self.false_accept
            + (1 - self.bad_share) * point.false_reject * self.false_reject
        )


def auc(cases: Scored) -> Auc:
    """The chance that a good answer outscores a bad one, with DeLong's variance summed within groups."""
    scores, good = cases.scores, cases.good
    if good.all() or not good.any():
        return Auc(None, None, None, Undefined.ONE_CLASS if len(scores) else Undefined.NO_CASES)

    goods, bads = int(good.sum()), int((~good).sum())
    bad_below = weight_below(scores, (~good).astype(float))
    good_above = weight_below(-scores, good.astype(float))
    value = float(bad_below[good].sum()) / (goods * bads)

    pull = np.where(good, (bad_below / bads - value) / goods, (good_above / goods - value) / bads)
    groups = numbered(cases.groups)
    independent = min(fewest_independent(groups[good]), fewest_independent(groups[~good]))
    return Auc(value, *bounded_interval(value, grouped_variance(pull, groups), independent))


def operating_points(cases: Scored) -> Curve:
    """One for each distinct score, ascending. There are none without both good and bad answers."""
    scores, good = cases.scores, cases.good
    if good.all() or not good.any():
        return Curve(np.empty(0), np.empty(0), np.empty(0))
    thresholds, goods, bads = np.unique(scores), np.sort(scores[good]), np.sort(scores[~good])
    false_accepts = (len(bads) - np.searchsorted(bads, thresholds)) / len(bads)
    false_rejects = np.searchsorted(goods, thresholds) / len(goods)
    return Curve(thresholds, false_accepts, false_rejects)


def cheapest(curve: Curve, costs: Costs) -> Point | None:
    """The strictest of the cheapest points. None when it is cheaper still to reject everything."""
    reject_all = Point(threshold=inf, false_accept=0, false_reject=1)
    each = costs.of(curve)
    tied = curve.among(each <= each.min(initial=costs.of(reject_all)) * (1 + SAME_COST)).points()
    return max(tied, key=lambda point: point.threshold, default=None)


def safest(cases: Scored, budget: float) -> float | None:
    """The lowest threshold that passes the false accept budget and accepts a good answer, if any does."""
    scores, good = cases.scores, cases.good
    if good.all() or not good.any():
        return None
    bad_scores = scores[~good]
    groups = numbered(cases.groups[~good])

    def passes(threshold: float) -> bool:
        return check_budget(rate_of_cases(bad_scores >= threshold, groups), budget) == Outcome.PASS

    # The bound never rises with fewer errors, so every threshold above one that passes passes too.
    thresholds: list[float] = np.unique(scores[scores <= scores[good].max()]).tolist()
    first = bisect_left(thresholds, True, key=passes)
    return thresholds[first] if first < len(thresholds) else None
