"""The lab and its reviews as plain text."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from common.language.formats import numeral
from common.text import listed
from judging.checklist import wording
from judging.checklist.edit_review import EditReview, Finding, Moved
from judging.checklist.sheets import Labelled
from judging.models import Consultation
from reports.calibration.schema import ChecklistReport
from reports.lab import wording as lab_wording
from reports.lab.figures import Lab
from reports.render.text_layout import as_text, bullets, figure, section
from stats.checklists import TwoRates

MAX_CASES = 20


def lab_text(lab: Lab) -> str:
    figures, rule = lab.figures, lab.rule
    off = [item.name for item in lab.items if not item.is_on]
    parts: list[RenderableType] = [f"{lab.version}, on labelled dev cases", ""]
    if lab.is_trying:
        critical = [item.name for item in lab.items if item.is_on and item.is_critical and not item.is_fixed]
        words = wording.rule_in_words(
            rule.max_failures, critical, is_pairwise=lab.version.questions.is_pairwise
        )
        parts.append(f"What if: {words}; off: {listed(off)}." if off else f"What if: {words}.")
    parts += [lab_wording.lab_headline(figures), lab_wording.prediction(figures)]
    if lab.is_trying:
        parts += section("Against the saved rule", [*_rates(lab.saved_rates, figures), *_moved(lab.moved)])
    else:
        parts += section("Rates", list(_rates(figures)))
    parts += item_table(figures, off=off)
    reasons = [[name, wording.advice_reason(one)] for name, one in figures.items.items()]
    notes = [*lab_wording.lab_warnings(figures), *lab_wording.borrowed_answers(lab)]
    return as_text([*parts, *(section("Advice", reasons) if figures.can_tell else []), *bullets(notes)])


def item_table(figures: ChecklistReport, off: Sequence[str] = ()) -> Iterator[RenderableType]:
    rows = [
        [
            name + (" (off)" if name in off else ""),
            lab_wording.credit(one.catch_credit),
            lab_wording.credit(one.false_fails),
            numeral(one.unique_catches),
            wording.advice_name(one.advice),
        ]
        for name, one in figures.items.items()
    ]
    return section("Items", [["", "Catch credit", "False fails", "Unique catches", ""], *rows])


def review_text(review: EditReview) -> str:
    parts: list[RenderableType] = [wording.headline(review)]
    for step in review.steps:
        change = wording.change_name(step.change.kind, step.change.item)
        title = f"{change}: {wording.finding_name(step.finding)}."
        rows = [*_rates(step.before, step.after)] if step.is_measured else []
        rows += _moved(step.moved)
        if step.finding == Finding.FAILS_GOOD:
            rows.append(["Good answers that it fails", _ids(step.fails_good)])
        if step.figures and step.finding.stops:
            advice = f"{wording.advice_name(step.figures.advice)}. {wording.advice_reason(step.figures)}"
            rows.append(["Advice", advice])
        parts += section(f"{title} {wording.reason(step)}", rows)
    return as_text(parts)


def consultation_text(consultation: Consultation) -> str:
    parts: list[RenderableType] = [
        f"{consultation.get_kind_display()}: {consultation.version}, {consultation.model}"
    ]
    for one in consultation.findings or []:
        if consultation.kind == Consultation.Kind.AUDIT:
            title = f"{one['item']}: {lab_wording.audit_finding(one['finding'])}"
            lines = [one["explanation"], one["verified"] and "Quote: {}".format(one["quote"])]
        else:
            title, lines = (
                wording.change_name(one["action"], one["item"]),
                [one["question"], one["explanation"]],
            )
        parts += section(title, [[line] for line in lines if line])
    return as_text(parts if consultation.findings else [*parts, "The model proposes no edit."])


def _rates(*moments: TwoRates | ChecklistReport) -> Iterator[list[str]]:
    yield ["Good answers passed", " -> ".join(figure(one.good_passed) for one in moments)]
    yield ["Bad answers caught", " -> ".join(figure(one.bad_caught) for one in moments)]


def _moved(moved: list[Moved]) -> list[list[str]]:
    return [
        [title, _ids([one.case for one in cases])] for title, _tone, cases in lab_wording.movements(moved)
    ]


def _ids(cases: Sequence[Labelled]) -> str:
    more = [f"and {numeral(len(cases) - MAX_CASES)} more"] if len(cases) > MAX_CASES else []
    return listed([*(case.id for case in cases[:MAX_CASES]), *more])
