"""An evaluation's report as text, JSON, HTML, Markdown for a pull request, and JUnit XML.

Only the HTML is translated. The others are for commands and scripts.
"""

import re
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

from rich.console import RenderableType

from judging.wording import cause_sentence
from releases.report import wording
from releases.report.schema import EvaluationReport, Judged, Stage
from reports.render.formats import standalone_page
from reports.render.text_layout import as_text, bullets, figure, printable, section
from reports.render.wording import percent
from stats.budgets import Outcome, worst_outcome

MAX_CASES = 20
MAX_HTML_CASES = 500
# A comment on GitHub takes 65,536 characters.
MAX_REASON_CHARACTERS = 300
MAX_REASONS = 5
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_terminal_text(report: EvaluationReport) -> str:
    gates = [
        [wording.gate_name(gate), wording.gate_status(gate, report), gate.finding] for gate in report.gates
    ]
    parts: list[RenderableType] = [
        *filter(None, [f"{report.name}, {report.judge.name}", report.banner]),
        "",
        *filter(None, [report.headline, f"{wording.headline(report)} {wording.lead(report)}"]),
        *bullets(_record(report)),
        *section("Gates", gates),
        *section("Figures", [list(row) for row in _figures(report)]),
    ]
    if report.slices:
        rows = [[f"{one.field} = {one.value}", figure(one.pass_rate)] for one in report.slices]
        parts += section("Slices", rows)
    for title, cases in _listed(report):
        rows = [
            ["" if place else case.id, reason]
            for case in cases[:MAX_CASES]
            for place, reason in enumerate(_reasons(case) or [""])
        ]
        parts += section(title, [*rows, *([["", _more(cases)]] if len(cases) > MAX_CASES else [])])
    return as_text([*parts, *bullets(_notes(report))])


def as_markdown(report: EvaluationReport) -> str:
    """It holds no answer's text, only the judge's quotes."""
    marks = {Outcome.PASS: "✅", Outcome.FAIL: "❌", Outcome.NOT_ENOUGH_EVIDENCE: "⚠️"}
    lines = [f"## {marks[report.outcome]} {report.headline}", ""]
    if report.banner:
        lines += [f"> **{_escaped(report.banner)}**", ""]
    lines += [_escaped(f"{wording.headline(report)} {wording.lead(report)}"), ""]
    lines += [line for said in _record(report) for line in (_escaped(said), "")]
    lines += ["| Gate | Result | |", "|---|---|---|"]
    for gate in report.gates:
        status = f"{marks[gate.outcome]} {wording.gate_status(gate, report)}"
        lines.append(f"| {wording.gate_name(gate)} | {status} | {_escaped(gate.finding)} |")
    lines += ["", *(f"- {_escaped(name)}: {_escaped(value)}" for name, value in _figures(report))]
    lines += [f"- ⚠️ {_escaped(note)}" for note in _notes(report)]
    for title, cases in _listed(report):
        lines += ["", f"### {title}", ""]
        for case in cases[:MAX_CASES]:
            lines += [
                f"- {_code(case.id)}",
                *(f"  - {_code(reason)}" for reason in _reasons(case)[:MAX_REASONS]),
            ]
        if len(cases) > MAX_CASES:
            lines.append(f"- {_more(cases)}")
    judge = f"Judged by {_code(report.judge.name)}, {_code(report.judge.fingerprint[:12])}."
    return "\n".join([*lines, "", judge, ""])


def as_junit(report: EvaluationReport) -> str:
    """A case fails only where it is what blocks, so that the file agrees with the exit status."""
    prefix = "jurat" if report.judge.calibrated else "jurat.uncalibrated"
    gates = [
        (
            wording.gate_name(gate),
            "skipped"
            if gate.excused
            else {Outcome.PASS: "", Outcome.FAIL: "failure"}.get(gate.outcome, "error"),
            gate.finding,
        )
        for gate in report.gates
    ]
    cases = [(case.id, kind, "\n".join(_reasons(case))) for case, kind in _junit_kinds(report)]
    root = ElementTree.Element("testsuites", name=prefix)
    for name, tests in ((f"{prefix}.gates", gates), (f"{prefix}.cases", cases)):
        kinds = [kind for _name, kind, _text in tests]
        counts = {"failures": "failure", "errors": "error", "skipped": "skipped"}
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            {key: str(kinds.count(kind)) for key, kind in counts.items()},
            name=name,
            tests=str(len(tests)),
        )
        for test, kind, text in tests:
            element = ElementTree.SubElement(suite, "testcase", classname=name, name=test)
            if kind:
                ElementTree.SubElement(element, kind, message=text.partition("\n")[0]).text = text
            elif text:
                ElementTree.SubElement(element, "system-out").text = text
    ElementTree.SubElement(root[0], "system-out").text = "\n".join(
        filter(None, [report.headline, report.banner, *report.warnings])
    )
    ElementTree.indent(root)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        + _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
        + "\n"
    )


def as_html(report: EvaluationReport) -> str:
    return standalone_page("releases/standalone.html", {"report": report, "first_few": f":{MAX_HTML_CASES}"})


RENDERERS: dict[str, Callable[[EvaluationReport], str]] = {
    "text": as_terminal_text,
    "json": EvaluationReport.to_json,
    "html": as_html,
    "markdown": as_markdown,
    "junit": as_junit,
}


def _junit_kinds(report: EvaluationReport) -> Iterator[tuple[Judged, str]]:
    unmet = {
        gate.name: gate.outcome for gate in report.gates if gate.outcome != Outcome.PASS and not gate.excused
    }
    again = {case.id for case in report.failing_again}
    for case in report.cases:
        weighed_by = []
        if case.id in again:
            weighed_by.append("past_cases")
        if case.is_new_critical:
            weighed_by.append("new_critical_fails")
        if case.change == -1:
            weighed_by.append("no_regression")
        if case.candidate.accepted is False:
            weighed_by.append("pass_rate")
        if case.candidate.stage == Stage.REJECTED and case.change != 0:
            weighed_by.append("rejections")
        if case.candidate.accepted is None:
            weighed_by.append(case.candidate.stage)
        if worst := worst_outcome(unmet[name] for name in weighed_by if name in unmet):
            yield case, "failure" if worst == Outcome.FAIL else "error"
        else:
            yield case, "skipped" if case.candidate.accepted is None else ""


def _notes(report: EvaluationReport) -> list[str]:
    return [*report.warnings, *map(wording.hidden_by, report.other_audits)]


def _record(report: EvaluationReport) -> list[str]:
    """Its cancellation and its decisions, each with who, when and why."""
    acts = [(decision.made, wording.decision_note(decision)) for decision in report.decisions]
    if report.cancelled:
        acts.insert(0, (report.cancelled, ""))
    lines = []
    for act, note in acts:
        reason = act.reason and f"The reason: “{act.reason}”"
        lines.append(
            " ".join(filter(None, [f"{wording.action_name(act)} ({wording.signature(act)}).", reason, note]))
        )
    return lines


def _figures(report: EvaluationReport) -> Iterator[tuple[str, str]]:
    yield (
        "Cases",
        " ".join(f"{name}: {count:,}." for _stage, name, count in wording.stage_rows(report) if count),
    )
    yield wording.rate_name(report), figure(report.pass_rate)
    if report.baseline_pass_rate:
        yield "The baseline's", figure(report.baseline_pass_rate)
    if found := report.difference:
        yield "Against the baseline", f"{wording.points(found.value)} ({wording.difference_basis(found)})"
    for score in report.scores:
        change = wording.score_change(score)
        before = f"{score.baseline_mean:.2f} → " if change else ""
        yield f"Mean {score.name}", f"{before}{score.mean:.2f}" + (f"; {change}" if change else "")
    if report.flip_rate and report.flip_rate.n:
        yield "Flips", figure(report.flip_rate)
    if note := wording.length_note(report):
        yield "Length", note
    if (audit := report.audit) and audit.waiting:
        yield "Audit", wording.audit_progress(audit)
    elif audit and audit.escape_rate and audit.true_pass_rate and audit.true_pass_rate.value is not None:
        true_rate = f"{percent(audit.true_pass_rate.value)} ({wording.share_interval(audit.true_pass_rate)})"
        yield from (("True rate, by the audit", true_rate), ("Escape rate", figure(audit.escape_rate)))


def _listed(report: EvaluationReport) -> list[tuple[str, list[Judged]]]:
    title = "Cases that newly fail" if report.baseline else "Cases that fail"
    lists = [
        ("Past cases that fail again", report.failing_again),
        (title, report.newly_failing),
        ("Unscored cases", report.unscored),
        ("Cases that the judge leaves to people", report.deferred),
    ]
    return [(title, cases) for title, cases in lists if cases]


def _reasons(case: Judged) -> list[str]:
    side, reasons = case.candidate, []
    if case.repeats_past:
        reasons.append("This is the same answer that was found bad before.")
    if side.accepted:
        return reasons
    if side.stage == Stage.DEFERRED:
        reasons.append("Deferred.")
    if side.unscored_cause:
        reasons.append(cause_sentence(side.unscored_cause))
    for one in side.deductions:
        notes = []
        if one.critical:
            notes.append("critical")
        if one not in case.new:
            notes.append("as in the baseline")
        title = wording.deduction_title(one) + (f" ({', '.join(notes)})" if notes else "")
        quote = one.quote and (f"Invented quote: “{one.quote}”" if one.invented else f"“{one.quote}”")
        reasons.append(" ".join(filter(None, [f"{title}.", wording.deduction_reason(one), quote])))
    return reasons or ["The judge did not accept it, and named no criterion."]


def _more(cases: list[Judged]) -> str:
    return f"And {len(cases) - MAX_CASES:,} more, in the JSON."


def _escaped(text: str) -> str:
    """Nor does it become a link, a mention or an emoji: a word joiner parts what a host would look for."""
    plain = re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", " ".join(printable(text).split()))
    return re.sub(r"[@#]|:(?=\S)|www(?=\.)", "\\g<0>\u2060", plain)


def _code(text: str) -> str:
    """In a code span nothing is markup."""
    plain = " ".join(printable(text).split())
    plain = plain if len(plain) <= MAX_REASON_CHARACTERS else plain[: MAX_REASON_CHARACTERS - 1] + "…"
    fence = "`" * (max(map(len, re.findall("`+", plain)), default=0) + 1)
    return f"{fence} {plain} {fence}" if "`" in plain else f"`{plain}`"
