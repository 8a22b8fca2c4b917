"""For a judge that gives a score: how well it ranks answers, and where its threshold should stand."""

from dataclasses import replace
from typing import Any

import numpy as np

from judging.judges.definition import JudgeDefinition
from reports.calibration.case_table import CaseTable
from reports.calibration.schema import Score
from stats import scores
from stats.scores import Costs

MAX_POINTS = 200


def score_report(
    cases: CaseTable, definition: JudgeDefinition, costs: Costs | None, *, tuning: bool
) -> Score | None:
    """Only where `tuning` is allowed does it hold anything from which a threshold could be chosen."""
    # The statistics take a higher score for a better one.
    sign = -1 if definition.lower_is_better else 1
    is_barred = cases.shapes.where(lambda shape: shape.result.is_barred)
    ranked, barred = np.flatnonzero(~is_barred & ~np.isnan(cases.scores)), np.flatnonzero(is_barred)
    if not len(ranked):
        return None
    # A case that a check rejects stays rejected at every threshold, which a score below all others says.
    own, counted = sign * cases.scores[ranked], np.concatenate([ranked, barred])
    floor = own.min()
    every = np.concatenate([own, np.full(len(barred), floor - abs(floor) - 1)])
    scored = scores.Scored(every, cases.outcomes.good[counted], cases.groups[counted])
    area = scores.auc(scored)
    report = Score(
        area.value,
        area.low,
        area.high,
        area.reason,
        len(counted),
        definition.threshold,
        lower_is_better=sign < 0,
    )
    if not tuning:
        return report
    points = scores.operating_points(scored)
    points = points.among(points.threshold >= floor)
    budget = definition.budgets.false_accept
    safe = scores.safest(scored, budget) if budget else None
    current = None if definition.threshold is None else sign * definition.threshold

    def as_given(point: scores.Point) -> scores.Point:
        return replace(point, threshold=sign * point.threshold)

    marked = {
        "current": _at(points, current),
        "safest": _at(points, safe),
        "cheapest": scores.cheapest(points, costs) if costs else None,
    }
    given: dict[str, Any] = {name: as_given(point) for name, point in marked.items() if point}
    step = len(points.threshold) // MAX_POINTS + 1
    curve = points.among(slice(None, -1, step)).points() + points.among(slice(-1, None)).points()
    return replace(report, curve=list(map(as_given, curve)), costs=costs, **given)


def _at(points: scores.Curve, threshold: float | None) -> scores.Point | None:
    """The first that is no lower."""
    if threshold is None:
        return None
    return next(iter(points.among(points.threshold >= threshold).among(slice(1)).points()), None)
