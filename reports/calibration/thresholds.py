"""For a judge that gives a score: how well it ranks answers, and where its threshold should stand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from judging.judges.definition import JudgeDefinition
from reports.calibration.schema import Score
from reports.calibration.scored_cases import ScoredCase
from stats import scores
from stats.scores import Costs

MAX_POINTS = 200


def score_report(
    cases: Sequence[ScoredCase], definition: JudgeDefinition, costs: Costs | None, *, tuning: bool
) -> Score | None:
    """Only where `tuning` is allowed does it hold anything from which a threshold could be chosen."""
    # The statistics take a higher score for a better one.
    sign = -1 if definition.lower_is_better else 1
    scored = [
        (sign * score, bool(case.good), case.group)
        for case in cases
        if (score := _worst_score(case, sign)) is not None and not case.result.is_barred
    ]
    if not scored:
        return None
    # A case that a check rejects stays rejected at every threshold, which a score below all others says.
    floor = min(score for score, _good, _group in scored)
    scored += [
        (floor - abs(floor) - 1, bool(case.good), case.group) for case in cases if case.result.is_barred
    ]
    area = scores.auc(scored)
    report = Score(
        area.value,
        area.low,
        area.high,
        area.reason,
        len(scored),
        definition.threshold,
        lower_is_better=sign < 0,
    )
    if not tuning:
        return report
    points = [point for point in scores.operating_points(scored) if point.threshold >= floor]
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
    curve = [*points[: -1 : len(points) // MAX_POINTS + 1], *points[-1:]]
    return replace(report, curve=list(map(as_given, curve)), costs=costs, **given)


def _worst_score(case: ScoredCase, sign: int) -> float | None:
    """Of a pair, both orders must reach the threshold."""
    if len(verdicts := case.result.verdicts) == 1:
        return verdicts[0].score
    if case.result.score is None:
        return None
    return sign * min(sign * (verdict.score or 0) for verdict in verdicts)


def _at(points: Sequence[scores.Point], threshold: float | None) -> scores.Point | None:
    return next((point for point in points if threshold is not None and point.threshold >= threshold), None)
