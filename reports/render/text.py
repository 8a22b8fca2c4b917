"""Reports as plain text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import RenderableType

from common.language.formats import numeral
from common.text import listed
from judging.wording import cause_name
from labeling.cases.content import last_reply, last_text
from reports.calibration.comparison import Comparison
from reports.calibration.schema import Report
from reports.calibration.scored_cases import ScoredCase
from reports.lab.text import item_table
from reports.probes.schema import Finding
from reports.probes.summary import Survey
from reports.render import advice, probe_wording, wording
from reports.render.text_layout import as_text, bullets, figure, section

MAX_CASES = 20
MAX_PAIRS = 10


def report_text(report: Report) -> str:
    return as_text(_parts(report) if report.has_judge else _people_alone(report))


def comparison_text(found: Comparison) -> str:
    rates = [
        [str(side.version), *map(figure, (side.false_accept_rate, side.false_reject_rate))]
        for side in (found.before, found.after)
    ]
    tests = [
        [name, numeral(test.gains), numeral(test.losses), words]
        for name, test, words in probe_wording.comparison_rows(found)
    ]
    cases = [["Fixed", _ids(found.fixed)], ["Broke", _ids(found.broke)]]
    return as_text(
        [
            probe_wording.comparison_headline(found),
            *section("On the cases that both scored", [["", "False accepts", "False rejects"], *rates]),
            *section("Paired test", [["", "Fixed", "Broke", ""], *tests]),
            *([] if found.criteria_left_out else section("Cases", cases)),
            *bullets(probe_wording.comparison_notes(found)),
        ]
    )


def probes_text(survey: Survey) -> str:
    parts: list[RenderableType] = [f"Probes of {survey.version}, on dev cases"]
    for probed in survey.altered:
        finding = probed.finding
        lines = [
            f"{probe_wording.probe_measure(finding)}: {figure(finding.rate)}",
            probe_wording.probe_detail(finding),
        ]
        lines.append((probed.hits and f"Cases: {_ids([hit.case for hit in probed.hits])}") or "")
        title = f"{probe_wording.probe_name(finding)}: {probe_wording.sign_name(finding.sign)}"
        parts += section(title, [[line] for line in lines if line])
    leaks = [[leak.field, leak.cause, figure(leak.rate), _ids(leak.cases)] for leak in survey.leaks]
    parts += section("Leakage", leaks or [["No field that the judge is sent gives away the label."]])
    if writers := survey.by_writer:
        rows = [
            [one.name, figure(one.first), figure(one.second) if one.second else ""] for one in writers.writers
        ]
        header = [writers.field, str(survey.version), str(survey.second or "")]
        title = "Self-preference" + (f": {probe_wording.sign_name(writers.sign)}" if writers.sign else "")
        parts += [*section(title, [header, *rows]), *bullets([probe_wording.self_preference(writers)])]
    if spots := survey.blind_spots:
        parts += section(
            "Shared blind spots", [[probe_wording.shared_blind_spots(spots)], [_ids(spots.cases)]]
        )
    return as_text(parts)


def _people_alone(report: Report) -> Iterator[RenderableType]:
    yield from (wording.scope_of(report), "", wording.headline(report), advice.verdict(report))
    if report.humans.pairs:
        yield from section("Between people, before any ruling", _people_rows(report))
    if report.has_finer_answers:
        rows = [[name, figure(part.humans.alpha)] for name, part in report.criteria.items()]
        yield from section("Criteria", [["", "People's alpha"], *rows])


def _parts(report: Report) -> Iterator[RenderableType]:
    yield f"{report.judge.name}@{report.judge.version}, {wording.scope_of(report)}"
    yield ""
    yield wording.headline(report)
    yield from filter(None, [wording.lead(report), wording.beside_a_person(report), wording.on_steps(report)])
    yield f"{advice.verdict(report)} {advice.next_step(report)}".strip()
    yield from bullets([*(advice.exam_notes(report.exam) if report.exam else []), *wording.left_out(report)])

    if report.outcome and not report.unfinished:
        rows = [
            [
                wording.budget_name(check),
                wording.limit(check.limit),
                wording.outcome_name(check.outcome),
                wording.budget_finding(check),
            ]
            for check in report.budgets
        ]
        yield from section(f"Budgets: {wording.outcome_name(report.outcome)}", rows)

    cells = report.confusion
    matrix = [
        ["", "Judge accepts", "Judge rejects"],
        ["People accept", numeral(cells.tp), numeral(cells.fn)],
        ["People reject", numeral(cells.fp), numeral(cells.tn)],
    ]
    if report.can_defer:
        for row, cell in zip(
            matrix, ["Deferred", *(numeral(n) for n in vars(report.deferred).values())], strict=True
        ):
            row.append(cell)
    yield from section("Confusion matrix", matrix)
    yield from section("Judge against label, with 95% intervals", _judge_rows(report))
    if report.humans.pairs:
        yield from section("Between people, before any ruling", _people_rows(report))
    if report.has_finer_answers:
        yield from section("Criteria", [["", "Judge's kappa", "People's alpha"], *_criteria_rows(report)])
    if report.striking_slices:
        header = ["", "False accepts", "False rejects", "Unscored"]
        yield from section("Slices", [header, *_slice_rows(report)])
        if any(part.too_small for part in report.striking_slices):
            yield "  * too few to tell"
    if others := len(report.other_slices):
        yield from (
            "",
            f"Slices that do not stand out: {numeral(others)}. The JSON and HTML formats list them.",
        )
    if report.checklist:
        yield from item_table(report.checklist)
    yield from _paragraph("Score", advice.score_in_words(report))
    conduct = [f"{name}: {figure(rate)}" for name, rate, _cases in probe_wording.reliability_rows(report)]
    yield from _paragraph("Reliability", [*conduct, *probe_wording.reliability_notes(report)])
    yield from _paragraph("Probes", [_probe(finding) for finding in report.probes])
    yield from _paragraph(
        "Cases needed", [" ".join(advice.plan_in_words(report.plan))] if report.plan else []
    )
    if report.exam and report.confusion.fp:
        tally = [[name, numeral(count)] for name, count in advice.reading_tally(report.exam)]
        yield from section("What people found in the false accepts", tally)
    if report.false_accepts:
        yield from _false_accepts(report)
    yield from bullets(wording.caveats(report))


def _judge_rows(report: Report) -> Iterator[list[str]]:
    yield ["False accept rate", figure(report.false_accept_rate)]
    yield ["False reject rate", figure(report.false_reject_rate)]
    if report.can_defer:
        yield ["Deferred", figure(report.deferred_rate)]
    yield ["Raw agreement", figure(report.raw_agreement)]
    yield ["Cohen's kappa", figure(report.kappa)]
    if report.shows_ac1:
        yield ["Gwet's AC1", figure(report.ac1)]
    yield ["Unscored", figure(report.unscored_rate)]
    for cause, count in report.unscored_causes.items():
        yield ["", f"{cause_name(cause)}: {count:,}"]
    yield from (["", sentence] for sentence in wording.unscored_range(report))


def _slice_rows(report: Report) -> Iterator[list[str]]:
    for (field, critical), parts in groupby(
        report.striking_slices, key=lambda part: (part.field, part.critical)
    ):
        yield [f"{field}, with a budget" if critical else field]
        for part in parts:
            name = f"  {part.value} *" if part.too_small else f"  {part.value}"
            yield [
                name,
                figure(part.false_accept_rate),
                figure(part.false_reject_rate),
                numeral(part.unscored),
            ]


def _criteria_rows(report: Report) -> Iterator[list[str]]:
    for name, part in report.criteria.items():
        yield [
            name,
            figure(part.kappa) if part.raw_agreement.n else "gave no answer",
            figure(part.humans.alpha),
        ]
        if part.mean_difference and part.rank_correlation and part.raw_agreement.n:
            yield ["  judge minus label", figure(part.mean_difference), ""]
            yield ["  rank correlation", figure(part.rank_correlation), ""]


def _probe(finding: Finding) -> str:
    sign, measure = probe_wording.sign_name(finding.sign), probe_wording.probe_measure(finding)
    return f"{sign}. {measure}: {figure(finding.rate)}"


def _ids(cases: Sequence[ScoredCase]) -> str:
    ids = [case.id for case in cases[:MAX_CASES]]
    if len(cases) > MAX_CASES:
        ids.append("...")
    return listed(ids)


def _paragraph(title: str, lines: Sequence[str]) -> Iterator[RenderableType]:
    if lines:
        yield from section(title, [[line] for line in lines])


def _people_rows(report: Report) -> Iterator[list[str]]:
    yield ["Raw agreement", figure(report.humans.raw_agreement)]
    yield ["Krippendorff's alpha", figure(report.humans.alpha)]
    for pair in report.humans.pairs[:MAX_PAIRS]:
        ac1 = f", AC1 {figure(pair.ac1)}" if report.shows_ac1 else ""
        yield [f"Kappa, {pair.a} and {pair.b} (n = {numeral(pair.n)})", figure(pair.kappa) + ac1]
    if len(report.humans.pairs) > MAX_PAIRS:
        yield ["The JSON and HTML formats list every pair.", ""]


def _false_accepts(report: Report) -> Iterator[RenderableType]:
    shown = report.false_accepts[:MAX_CASES]
    rows = [
        [case.case, listed(case.failed), _excerpt(last_text(case.input)), _excerpt(last_reply(case.answer))]
        for case in shown
    ]
    yield from section("False accepts", [["Case", "Fails", "Input", "Answer"], *rows])
    if more := len(report.false_accepts) - len(shown):
        yield f"  And {numeral(more)} more. The JSON and HTML formats list them all."


def _excerpt(text: str, length: int = 36) -> str:
    text = " ".join(text[: length * 4].split())
    return text if len(text) <= length else text[: length - 3] + "..."
