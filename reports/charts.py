"""Small charts, as coordinates for an inline SVG. Numbers are text, so no locale puts a comma in them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from reports.comparison import Standing
from reports.data import Score

LEFT, RIGHT, TOP, BOTTOM = 56, 464, 12, 252


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    is_share: bool = False

    def place(self, value: float, start: int, end: int) -> str:
        share = (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2) if self.high > self.low else 0.5
        return f"{start + min(max(share, 0), 1) * (end - start):.1f}"

    def ticks(self, at: Callable[[float], str]) -> list[tuple[str, str]]:
        values = (self.low * (1 - step / 4) + self.high * step / 4 for step in range(5))
        return [(at(value), f"{value * 100:.3g}%" if self.is_share else f"{value:.3g}") for value in values]


class Chart:
    def __init__(self, summary: str, across: Axis, up: Axis) -> None:
        self.summary, self.across, self.up = summary, across, up
        self.line = ""
        self.marks: list[dict[str, Any]] = []
        self.x_ticks, self.y_ticks = across.ticks(self.x), up.ticks(self.y)

    def x(self, value: float) -> str:
        return self.across.place(value, LEFT, RIGHT)

    def y(self, value: float) -> str:
        return self.up.place(value, BOTTOM, TOP)

    def draw(self, points: Sequence[tuple[float, float]]) -> None:
        self.line = " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)

    def mark(self, label: str, x: float, y: float, **ranges: str) -> None:
        place = {"x": self.x(x), "y": self.y(y)}
        if same := next((mark for mark in self.marks if mark | place == mark), None):
            same["label"] += f", {label}"
        else:
            is_at_right = float(place["x"]) > (LEFT + RIGHT) * 0.6
            self.marks.append(
                place | ranges | {"label": label, "at_right": is_at_right, "at_top": float(place["y"]) < 40}
            )


def roc_chart(score: Score) -> Chart:
    chart = Chart(
        _("Good answers accepted against bad answers accepted, at each threshold"),
        Axis(_("Bad answers accepted"), 0, 1, is_share=True),
        Axis(_("Good answers accepted"), 0, 1, is_share=True),
    )
    chart.draw([*((point.false_accept, 1 - point.false_reject) for point in score.curve), (0, 0)])
    for label, point in ((_("now"), score.current), (_("safe"), score.safest)):
        if point:
            chart.mark(label, point.false_accept, 1 - point.false_reject)
    return chart


def cost_chart(score: Score) -> Chart | None:
    if (costs := score.costs) is None or not score.curve:
        return None
    chart = Chart(
        _("The expected cost of an answer, at each threshold"),
        Axis(_("Threshold"), score.curve[0].threshold, score.curve[-1].threshold),
        Axis(_("Cost per answer"), 0, _round_up(max(map(costs.of, score.curve)))),
    )
    chart.draw([(point.threshold, costs.of(point)) for point in score.curve])
    for label, point in ((_("now"), score.current), (_("cheapest"), score.cheapest)):
        if point:
            chart.mark(label, point.threshold, costs.of(point))
    return chart


def versions_chart(standings: Sequence[Standing]) -> Chart | None:
    rows = [(row.version, row.false_accept_rate, row.false_reject_rate) for row in standings]
    if not (rows := [row for row in rows if row[1].n and row[2].n]):
        return None
    chart = Chart(
        _("Each version's false accepts against its false rejects. Lower left is better"),
        Axis(_("False accepts"), 0, min(_round_up(max(row[1].high or 0 for row in rows)), 1), is_share=True),
        Axis(_("False rejects"), 0, min(_round_up(max(row[2].high or 0 for row in rows)), 1), is_share=True),
    )
    for version, across, up in rows:
        ranges = {
            "x_low": chart.x(across.low or 0),
            "x_high": chart.x(across.high or 0),
            "y_low": chart.y(up.low or 0),
            "y_high": chart.y(up.high or 0),
        }
        chart.mark(str(version), across.value or 0, up.value or 0, **ranges)
    return chart


def _round_up(value: float) -> float:
    """To a number whose quarters are round."""
    if not 1e-300 < value < 1e300:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 4, 6, 8, 10) if step * unit >= value or step == 10)
