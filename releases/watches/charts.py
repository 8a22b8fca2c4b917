"""A watch's rates over time."""

from collections.abc import Sequence
from datetime import date

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from releases.watches.report import WatchReport
from reports.render.charts import Axis, Chart, round_up
from stats.rates import Rate

# With more, the points would crowd each other, and the line alone is drawn.
MOST_MARKS = 21


def pass_chart(report: WatchReport) -> Chart | None:
    days = [(one.day, one.pass_rate) for one in report.figures.days if one.pass_rate.n]
    if len(days) < 2:
        return None
    return _over_time(days, Axis(_("Pass rate, by the judge"), 0, 1, is_share=True), _("Day"))


def escape_chart(report: WatchReport) -> Chart | None:
    weeks = [(one.end, one.escape_rate) for one in report.figures.weeks]
    if len(weeks) < 2:
        return None
    highest = min(round_up(max(2 * report.escape_limit, *(rate.high or 0 for _end, rate in weeks))), 1)
    chart = _over_time(weeks, Axis(_("Escape rate"), 0, highest, is_share=True), _("Week up to"))
    chart.limit = chart.y(report.escape_limit)
    return chart


def _over_time(points: Sequence[tuple[date, Rate]], up: Axis, across: str) -> Chart:
    first, last = points[0][0].toordinal(), points[-1][0].toordinal()
    # It leaves room for the word on the limit's line.
    margin = (last - first) / 8
    chart = Chart(up.title, Axis(across, first - margin, last + margin), up)
    step = 1 if last - first < 6 else 7 * ((last - first) // 35 + 1)
    # Translators: the letters are those of Django's `date` filter.
    day_and_month = pgettext("date format", "j M")
    chart.x_ticks = [
        (chart.x(day), date_format(date.fromordinal(day), day_and_month))
        for day in range(last, first - 1, -step)
    ]
    chart.draw([(day.toordinal(), rate.value or 0) for day, rate in points])
    for day, rate in points if len(points) <= MOST_MARKS else ():
        x = chart.x(day.toordinal())
        ends = {"y_low": chart.y(rate.low or 0), "y_high": chart.y(rate.high or 0)}
        chart.mark("", day.toordinal(), rate.value or 0, x_low=x, x_high=x, **ends)
    return chart
