"""The report as plain text."""

import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from django.utils.translation import gettext as _
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table

from labeling.case_text import last_text
from labeling.words import listed
from reports import wording
from reports.data import Report
from stats.agreement import Coefficient, Kappa
from stats.rates import Rate

WIDTH = 110
MAX_FALSE_ACCEPTS = 20
MAX_PAIRS = 10


def report_text(report: Report) -> str:
    output = io.StringIO()
    console = Console(file=output, width=WIDTH, color_system=None, markup=False, emoji=False, highlight=False)
    for part in _parts(report):
        console.print(_plain(part) if isinstance(part, str) else part)
    return "".join(line.rstrip() + "\n" for line in output.getvalue().splitlines())


def _parts(report: Report) -> Iterator[RenderableType]:
    yield f"{report.judge.name}@{report.judge.version}, {wording.scope_of(report)}"
    yield ""
    yield wording.headline(report)
    yield from filter(None, [wording.lead(report)])
    yield from _bullets(wording.left_out(report))

    if report.outcome:
        rows = [
            [
                wording.budget_name(check),
                wording.limit(check.limit),
                wording.outcome_name(check.outcome),
                wording.budget_finding(check),
            ]
            for check in report.budgets
        ]
        yield from _section(_("Budgets: %s") % wording.outcome_name(report.outcome), rows)

    cells = report.confusion
    matrix = [
        ["", _("Judge accepts"), _("Judge rejects")],
        [_("People accept"), f"{cells.tp:,}", f"{cells.fn:,}"],
        [_("People reject"), f"{cells.fp:,}", f"{cells.tn:,}"],
    ]
    yield from _section(_("Confusion matrix"), matrix)
    yield from _section(_("Judge against label, with 95% intervals"), _judge_rows(report))
    if report.humans.pairs:
        yield from _section(_("Between people, before any ruling"), _people_rows(report))
    if len(report.criteria) > 1:
        rows = [
            [name, _figure(part.kappa), _figure(part.humans.alpha)] for name, part in report.criteria.items()
        ]
        yield from _section(_("Criteria"), [["", _("Judge's kappa"), _("People's alpha")], *rows])
    if report.slices:
        rows = [
            [
                f"{part.field} = {part.value}",
                _figure(part.false_accept_rate),
                _figure(part.false_reject_rate),
                str(part.unscored),
            ]
            for part in report.slices
        ]
        yield from _section(_("Slices"), [["", _("False accepts"), _("False rejects"), _("Unscored")], *rows])
    if report.false_accepts:
        yield from _false_accepts(report)
    yield from _bullets(wording.caveats(report))


def _judge_rows(report: Report) -> Iterator[list[str]]:
    yield [_("False accept rate"), _figure(report.false_accept_rate)]
    yield [_("False reject rate"), _figure(report.false_reject_rate)]
    yield [_("Raw agreement"), _figure(report.raw_agreement)]
    yield [_("Cohen's kappa"), _figure(report.kappa)]
    if report.shows_ac1:
        yield [_("Gwet's AC1"), _figure(report.ac1)]
    yield [_("Unscored"), _figure(report.unscored_rate)]
    for cause, count in report.unscored_causes.items():
        yield ["", f"{wording.cause_name(cause)}: {count:,}"]


def _people_rows(report: Report) -> Iterator[list[str]]:
    yield [_("Raw agreement"), _figure(report.humans.raw_agreement)]
    yield [_("Krippendorff's alpha"), _figure(report.humans.alpha)]
    for pair in report.humans.pairs[:MAX_PAIRS]:
        names = {"a": pair.a, "b": pair.b, "n": f"{pair.n:,}"}
        ac1 = f", AC1 {_figure(pair.ac1)}" if report.shows_ac1 else ""
        yield [_("Kappa, %(a)s and %(b)s (n = %(n)s)") % names, _figure(pair.kappa) + ac1]
    if len(report.humans.pairs) > MAX_PAIRS:
        yield [_("The JSON and HTML formats list every pair."), ""]


def _false_accepts(report: Report) -> Iterator[RenderableType]:
    shown = report.false_accepts[:MAX_FALSE_ACCEPTS]
    rows = [
        [case.case, listed(case.failed), _excerpt(last_text(case.input)), _excerpt(last_text(case.answer))]
        for case in shown
    ]
    yield from _section(_("False accepts"), [[_("Case"), _("Fails"), _("Input"), _("Answer")], *rows])
    if more := len(report.false_accepts) - len(shown):
        yield "  " + _("And %s more. The JSON and HTML formats list them all.") % f"{more:,}"


def _figure(figure: Rate | Kappa | Coefficient) -> str:
    basis = wording.basis_of(figure)
    return wording.value_of(figure) + (f" ({basis})" if basis else "")


def _section(title: str, rows: Iterable[Sequence[str]]) -> Iterator[RenderableType]:
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*map(_plain, row))
    yield from ("", title, Padding.indent(table, 2))


def _bullets(notes: Sequence[str]) -> Iterator[RenderableType]:
    if notes:
        table = Table.grid(padding=(0, 1))
        for note in notes:
            table.add_row("-", _plain(note))
        yield from ("", table)


def _excerpt(text: str, length: int = 36) -> str:
    text = " ".join(text[: length * 4].split())
    return text if len(text) <= length else text[: length - 3] + "..."


def _plain(text: str) -> str:
    """A control character in users' text could move the cursor, or rewrite what is on the screen."""
    return "".join(" " if unicodedata.category(character) == "Cc" else character for character in text)
