"""An improvement in words, so that the page and the command say the same."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import numeral
from common.language.retelling import retold
from common.text import listed
from judging.llm.costs import money
from labeling.rubrics.versions import diff_lines
from reports.improving.lifecycle import Outcome
from reports.improving.search import ROUNDS
from reports.models import Improvement
from reports.render.probe_wording import chance
from reports.render.text_layout import as_text, bullets, figure, printable, section


def progress(improvement: Improvement) -> str:
    if improvement.is_checking:
        said = _("Checking the best prompt on cases that the search never saw.")
    else:
        said = _("Rewrites so far: %(done)d of up to %(most)d.") % {
            "done": improvement.rewrites,
            "most": ROUNDS,
        }
    return f"{said} {spending(improvement)}".strip()


def spending(improvement: Improvement) -> str:
    return _("It has spent %(amount)s.") % {"amount": money(improvement.spent)} if improvement.spent else ""


def headline(improvement: Improvement, outcome: Outcome | None) -> str:
    if outcome is None:
        return (
            _("The search ended early.") if improvement.trouble else _("The search found no better prompt.")
        )
    gain = outcome.gain
    if gain.is_shown:
        text = ngettext(
            "The new prompt is better: it fixes %(fixed)d and breaks %(broke)d of %(count)d case.",
            "The new prompt is better: it fixes %(fixed)d and breaks %(broke)d of %(count)d cases.",
            outcome.cases,
        )
    else:
        text = ngettext(
            "The new prompt is not clearly better: it fixes %(fixed)d and breaks %(broke)d of %(count)d "
            "case.",
            "The new prompt is not clearly better: it fixes %(fixed)d and breaks %(broke)d of %(count)d "
            "cases.",
            outcome.cases,
        )
    return text % {"fixed": len(gain.fixed), "broke": len(gain.broke), "count": outcome.cases}


def notes(improvement: Improvement, outcome: Outcome | None) -> list[str]:
    said = [retold(improvement.trouble), spending(improvement)]
    if outcome:
        text = _(
            "These are dev cases that the search never saw. A gain counts only if luck would seldom give "
            "one as large (here %(p_value)s)."
        )
        said.insert(0, text % {"p_value": chance(outcome.gain.p_value)})
        if outcome.gain.lets_more_through:
            said.append(
                _("It lets more bad answers through, and is over that budget, so it cannot count as better.")
            )
        if failed := outcome.gain.failed_calls:
            text = ngettext(
                "%(count)s case is left out, as a call failed.",
                "%(count)s cases are left out, as calls failed.",
                failed,
            )
            said.append(text % {"count": numeral(failed)})
        if outcome.used_before:
            text = ngettext(
                "%(count)s earlier search was checked on these cases too, which makes a lucky result "
                "likelier.",
                "%(count)s earlier searches were checked on these cases too, which makes a lucky result "
                "likelier.",
                outcome.used_before,
            )
            said.append(text % {"count": numeral(outcome.used_before)})
    return list(filter(None, said))


def improvement_text(improvement: Improvement, outcome: Outcome | None) -> str:
    parts = [headline(improvement, outcome), *bullets(notes(improvement, outcome))]
    if not (outcome and improvement.candidate):
        return as_text(parts)
    gain = outcome.gain
    rates = [
        ["", "Before", "After"],
        ["False accepts", *map(figure, gain.false_accepts)],
        ["False rejects", *map(figure, gain.false_rejects)],
    ]
    moved = [
        [name, listed(case.id for case in cases)]
        for name, cases in (("Fixed", gain.fixed), ("Broke", gain.broke))
    ]
    diff = diff_lines(improvement.version.source, improvement.candidate.source)
    lines = [f"{mark} {printable(line)}\n" for mark, line in diff if mark in ("+", "-")]
    return as_text([*parts, *section("Rates", rates), *section("Cases", moved)]) + "\n" + "".join(lines)
