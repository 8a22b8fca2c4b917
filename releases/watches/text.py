"""A watch's report for the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from common.language.formats import numeral
from judging.llm.costs import money
from releases.report.wording import share_interval
from releases.watches.report import WatchReport
from releases.watches.wording import headline, lead
from reports.render.text_layout import as_text, bullets, figure, section
from reports.render.wording import limit, percent


def watch_text(report: WatchReport) -> str:
    return as_text(_parts(report))


def _parts(report: WatchReport) -> Iterator[RenderableType]:
    figures, true_rate = report.figures, report.figures.true_pass_rate
    yield from (f"{headline(report)}.", lead(report))
    counts = {
        "Received": report.received,
        "Judged": report.judged,
        "Audited": report.audited,
        "Audits that wait": report.audits_waiting,
    }
    yield from section(
        f"{report.name}, {report.judge}", [(name, numeral(count)) for name, count in counts.items()]
    )
    if figures.days:
        known = "" if true_rate.value is None else f"{percent(true_rate.value)} ({share_interval(true_rate)})"
        rows = [
            ("Pass rate, by the judge", figure(figures.pass_rate)),
            ("True pass rate", known or "undefined"),
            ("Escape rate", figure(figures.escape_rate)),
            ("Its limit", limit(report.escape_limit)),
            ("Unscored", numeral(figures.unscored)),
            ("Cost", money(figures.cost)),
        ]
        yield from section(f"Since {figures.since}", rows)
    if figures.moved:
        moved = [
            (f"{one.field}: {one.value}", figure(one.before), "→", figure(one.now)) for one in figures.moved
        ]
        yield from section("Slices that moved", moved)
    notes = [report.canaries.sentence] if report.canaries else []
    if report.daily_cap is None and report.sample:
        notes.append("Jurat cannot see what this judge spends, so no spending cap holds it back.")
    yield from bullets(notes)
