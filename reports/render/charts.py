"""Small charts, as coordinates for an inline SVG. Coordinates are text, so no locale puts a comma in them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any
from unicodedata import east_asian_width

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from common.language.formats import numeral, respelled
from common.text import listed
from judging.models import JudgeVersion
from reports.calibration.comparison import Standing
from reports.calibration.schema import Score
from stats.checklists import TwoRates
from stats.rates import Rate

LEFT, RIGHT, TOP, BOTTOM = 56, 464, 12, 252
# Of a label, in the chart's own units. The width errs on the wide side.
LETTER_WIDTH, CYRILLIC_WIDTH, IDEOGRAPH_WIDTH, LINE_HEIGHT = 7.2, 8.6, 12, 15
LONGEST_LABEL = 26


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
        return [(at(value), self._label(value)) for value in values]

    def _label(self, value: float) -> str:
        return respelled(f"{value * 100:.3g}%" if self.is_share else f"{value:.3g}")


class Chart:
    def __init__(self, summary: str, across: Axis, up: Axis) -> None:
        self.summary, self.across, self.up = summary, across, up
        self.lines: list[str] = []
        # The height of a limit, which is drawn right across.
        self.limit = ""
        self._inked: list[Box] = []
        self.marks: list[dict[str, Any]] = []
        self.x_ticks, self.y_ticks = across.ticks(self.x), up.ticks(self.y)

    def x(self, value: float) -> str:
        return self.across.place(value, LEFT, RIGHT)

    def y(self, value: float) -> str:
        return self.up.place(value, BOTTOM, TOP)

    def draw(self, points: Sequence[tuple[float, float]]) -> None:
        self.lines.append(" ".join(f"{self.x(x)},{self.y(y)}" for x, y in points))
        places = [(float(self.x(x)), float(self.y(y))) for x, y in points]
        self._inked += [
            Box(min(x, x2), min(y, y2), max(x, x2), max(y, y2)) for (x, y), (x2, y2) in pairwise(places)
        ]

    def mark(self, label: str, x: float, y: float, **ranges: str) -> None:
        place = {"x": self.x(x), "y": self.y(y)}
        same = next((mark for mark in reversed(self.marks) if mark | place == mark), None)
        if same and len(same["label"] + label) < LONGEST_LABEL:
            same["label"] = listed([same["label"], label])
        else:
            self.marks.append(place | ranges | {"label": label})

    def mark_rates(self, label: str, across: Rate, up: Rate) -> None:
        """With a cross for their intervals."""
        ranges = {
            "x_low": self.x(across.low or 0),
            "x_high": self.x(across.high or 0),
            "y_low": self.y(up.low or 0),
            "y_high": self.y(up.high or 0),
        }
        self.mark(label, across.value or 0, up.value or 0, **ranges)

    def labels(self) -> list["Label"]:
        """Each in the nearest free spot, off the line if it can be. In a full crowd, a point goes without."""
        points = [(float(mark["x"]), float(mark["y"])) for mark in self.marks]
        taken = [Box(x - 5, y - 5, x + 5, y + 5) for x, y in points]
        labels = []
        for mark, (x, y) in zip(self.marks, points, strict=True):
            spots = _spots(x, y, width=sum(map(_width_of, mark["label"])))
            nearest = list(islice((spot for spot in spots if not any(map(spot.meets, taken))), 4))
            if box := min(nearest, key=lambda spot: any(map(spot.meets, self._inked)), default=None):
                taken.append(box)
                labels.append(Label(mark["label"], x, y, box))
        return labels


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )


@dataclass(frozen=True)
class Label:
    text: str
    point_x: float
    point_y: float
    box: Box

    @property
    def anchor(self) -> str:
        """The end that is nearer to its point, as the text's true width is not known here."""
        return "start" if self.box.left > self.point_x else "end"

    @property
    def x(self) -> str:
        return f"{self.box.left if self.anchor == 'start' else self.box.right:.1f}"

    @property
    def y(self) -> str:
        return f"{self.box.bottom - 4:.1f}"

    @property
    def leader(self) -> str:
        """A path to its point, if it had to stand off."""
        middle = (self.box.top + self.box.bottom) / 2
        is_far = abs(middle - self.point_y) > LINE_HEIGHT
        return f"M{self.point_x:.1f} {self.point_y:.1f}L{self.x} {middle:.1f}" if is_far else ""


def _width_of(letter: str) -> float:
    if letter.isascii():
        return LETTER_WIDTH
    return IDEOGRAPH_WIDTH if east_asian_width(letter) in ("W", "F") else CYRILLIC_WIDTH


def _spots(x: float, y: float, *, width: float) -> Iterator[Box]:
    for lines in range((BOTTOM - TOP) // LINE_HEIGHT):
        for top in (y - 2 - (lines + 1) * LINE_HEIGHT, y + 2 + lines * LINE_HEIGHT):
            gap = 14 if lines else 7
            for left in (x + gap, x - gap - width):
                if LEFT <= left <= RIGHT - width and TOP <= top <= BOTTOM - LINE_HEIGHT:
                    yield Box(left, top, left + width, top + LINE_HEIGHT)


def roc_chart(score: Score) -> Chart:
    chart = Chart(
        _("Good answers accepted against bad answers accepted, at each threshold"),
        Axis(_("Bad answers accepted"), 0, 1, is_share=True),
        Axis(_("Good answers accepted"), 0, 1, is_share=True),
    )
    chart.draw([*((point.false_accept, 1 - point.false_reject) for point in score.curve), (0, 0)])
    now, safe = pgettext("threshold on a chart", "now"), pgettext("threshold on a chart", "safe")
    for label, point in ((now, score.current), (safe, score.safest)):
        if point:
            chart.mark(label, point.false_accept, 1 - point.false_reject)
    return chart


def cost_chart(score: Score) -> Chart | None:
    if (costs := score.costs) is None or not score.curve:
        return None
    lowest, highest = sorted([score.curve[0].threshold, score.curve[-1].threshold])
    chart = Chart(
        _("The expected cost of an answer, at each threshold"),
        Axis(_("Threshold"), lowest, highest),
        Axis(_("Cost per answer"), 0, round_up(max(map(costs.of, score.curve)))),
    )
    chart.draw([(point.threshold, costs.of(point)) for point in score.curve])
    now, cheapest = pgettext("threshold on a chart", "now"), pgettext("threshold on a chart", "cheapest")
    for label, point in ((now, score.current), (cheapest, score.cheapest)):
        if point:
            chart.mark(label, point.threshold, costs.of(point))
    return chart


def versions_chart(standings: Sequence[Standing]) -> Chart | None:
    rows = [
        (row.version, row.false_accept_rate, row.false_reject_rate) for row in standings if not row.unfinished
    ]
    if not (rows := [row for row in rows if row[1].n and row[2].n]):
        return None
    chart = Chart(
        _("Each version's false accepts against its false rejects. Lower left is better"),
        Axis(_("False accepts"), 0, min(round_up(max(row[1].high or 0 for row in rows)), 1), is_share=True),
        Axis(_("False rejects"), 0, min(round_up(max(row[2].high or 0 for row in rows)), 1), is_share=True),
    )
    # The newest first, as those are the ones to keep their labels in a crowd.
    for version, across, up in sorted(rows, key=lambda row: -row[0].pk):
        name = Truncator(version.name).chars(LONGEST_LABEL - 4)
        chart.mark_rates(f"{name}@{version.number}", across, up)
    return chart


def history_charts(history: Sequence[tuple[JudgeVersion, TwoRates]]) -> list[Chart]:
    """One for each of the two rates, from version to version."""
    known = [(one.number, rates) for one, rates in history if rates.good_passed.n and rates.bad_caught.n]
    if len(known) < 2:
        return []
    first, last = known[0][0], known[-1][0]
    charts = []
    for title, name in ((_("Good answers passed"), "good_passed"), (_("Bad answers caught"), "bad_caught")):
        chart = Chart(title, Axis(_("Version"), first, last), Axis(title, 0, 1, is_share=True))
        chart.x_ticks = [(chart.x(one), str(one)) for one in range(first, last + 1, (last - first) // 10 + 1)]
        points = [(number, getattr(rates, name)) for number, rates in known]
        chart.draw([(number, rate.value) for number, rate in points])
        for number, rate in points:
            ends = {"x_low": chart.x(number), "y_low": chart.y(rate.low), "y_high": chart.y(rate.high)}
            label = numeral(rate.value, ".0%") if number in (first, last) else ""
            chart.mark(label, number, rate.value, x_high=chart.x(number), **ends)
        charts.append(chart)
    return charts


def round_up(value: float) -> float:
    """To a number whose quarters are round."""
    if not 1e-300 < value < 1e300:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 4, 6, 8, 10) if step * unit >= value or step == 10)
