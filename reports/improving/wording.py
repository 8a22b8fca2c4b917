"""An improvement in words, so that the page and the command say the same."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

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
    return _("It has spent %s.") % money(improvement.spent) if improvement.spent else ""


def headline(improvement: Improvement, outcome: Outcome | None) -> str:
    if outcome is None:
        return (
            _("The search ended early.") if improvement.trouble else _("The search found no better prompt.")
        )
    counts = {"fixed": len(outcome.gain.fixed), "broke": len(outcome.gain.broke), "cases": outcome.cases}
    if outcome.gain.is_shown:
        return (
            _("The new prompt is better: it fixes %(fixed)d and breaks %(broke)d of %(cases)d cases.")
            % counts
        )
    return (
        _("The new prompt is not clearly better: it fixes %(fixed)d and breaks %(broke)d of %(cases)d cases.")
        % counts
    )


def notes(improvement: Improvement, outcome: Outcome | None) -> list[str]:
    said = [improvement.trouble, spending(improvement)]
    if outcome:
        text = _(
            "These are dev cases that the search never saw. "
            "A gain counts only if luck would seldom give one as large (here %s)."
        )
        said.insert(0, text % chance(outcome.gain.p_value))
        if outcome.gain.lets_more_through:
            said.append(
                _("It lets more bad answers through, and is over that budget, so it cannot count as better.")
            )
        if failed := outcome.gain.failed_calls:
            text = ngettext(
                "%d case is left out, as a call failed.", "%d cases are left out, as calls failed.", failed
            )
            said.append(text % failed)
        if outcome.used_before:
            text = ngettext(
                "%d earlier search was checked on these cases too, which makes a lucky result likelier.",
                "%d earlier searches were checked on these cases too, which makes a lucky result likelier.",
                outcome.used_before,
            )
            said.append(text % outcome.used_before)
    return list(filter(None, said))


def improvement_text(improvement: Improvement, outcome: Outcome | None) -> str:
    parts = [headline(improvement, outcome), *bullets(notes(improvement, outcome))]
    if not (outcome and improvement.candidate):
        return as_text(parts)
    gain = outcome.gain
    rates = [
        ["", _("Before"), _("After")],
        [_("False accepts"), *map(figure, gain.false_accepts)],
        [_("False rejects"), *map(figure, gain.false_rejects)],
    ]
    moved = [
        [name, listed(case.id for case in cases)]
        for name, cases in ((_("Fixed"), gain.fixed), (_("Broke"), gain.broke))
    ]
    diff = diff_lines(improvement.version.source, improvement.candidate.source)
    lines = [f"{mark} {printable(line)}\n" for mark, line in diff if mark in ("+", "-")]
    return as_text([*parts, *section(_("Rates"), rates), *section(_("Cases"), moved)]) + "\n" + "".join(lines)
