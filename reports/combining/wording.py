"""A combination in words and as a chart, so that the page and the command say the same."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from common.language.formats import numeral
from common.text import listed
from judging.llm.costs import money
from reports.combining.finding import Combined
from reports.render.charts import Axis, Chart, round_up
from reports.render.text_layout import as_text, bullets, figure, section
from reports.render.wording import limit, value_of
from stats.rates import Rate


def headline(found: Combined) -> str:
    if not found.meets:
        return _("No combination of these judges meets the budgets.")
    if not found.holds_up:
        return _(
            "A combination meets the budgets on the cases that were used to choose it, but not on others."
        )
    rates = {
        "bad": value_of(found.held_out.false_accept_rate),
        "share": value_of(found.held_out.deferred_rate),
    }
    if not found.on_dev.deferred_rate.count:
        return _("A combination meets the budgets: it lets through %(bad)s of bad answers.") % rates
    return (
        _(
            "A combination meets the budgets: it lets through %(bad)s of bad answers, and asks a person "
            "about %(share)s of cases."
        )
        % rates
    )


def rule_in_words(found: Combined) -> str:
    keys, panel = found.keys, found.keys["panel"]
    facts = panel | {"judges": listed(panel["members"])}
    facts |= {
        key: numeral(keys[key], "g") for key in ("threshold", "reject_below", "reject_above") if key in keys
    }
    if "reject_below" in keys:
        text = _("%(judges)s accepts from %(threshold)s, and rejects below %(reject_below)s.")
    elif "reject_above" in keys:
        text = _("%(judges)s accepts up to %(threshold)s, and rejects above %(reject_above)s.")
    elif "threshold" in keys:
        text = _("%(judges)s, with a threshold of %(threshold)s.")
    elif len(panel["members"]) == 1:
        text = _("%(judges)s alone.")
    else:
        text = _(
            "A panel of %(judges)s. It takes %(accept)d to accept an answer, and %(reject)d to reject it."
        )
    return text % facts if found.meets else _("The nearest: %(rule)s") % {"rule": text % facts}


def advice(found: Combined) -> str:
    if not found.meets:
        return _(
            "Judges that share their errors cannot make up for each other. "
            "Add one of another kind, improve one, or widen a budget."
        )
    if not found.holds_up:
        return _("It may have come first by luck, and could fail the exam. More dev labels would tell.")
    return _("Save it as a judge, and take the exam, which is the only guarantee.")


def rows(found: Combined) -> list[tuple[str, float, Rate, Rate]]:
    """Each rate's name, its budget, and its figures on other cases and on those that chose it."""
    names = [_("False accepts"), _("False rejects"), _("Unscored"), _("Deferred")]
    columns = (vars(one).values() for one in (found.limits, found.held_out, found.on_dev))
    return list(zip(names, *columns, strict=True))


def notes(found: Combined) -> list[str]:
    facts = {
        "count": numeral(found.combinations),
        "judges": listed(found.judges),
        "cases": numeral(found.cases),
    }
    said = [
        ngettext(
            "It tried %(count)s combination of %(judges)s, on %(cases)s dev cases.",
            "It tried %(count)s combinations of %(judges)s, on %(cases)s dev cases.",
            found.combinations,
        )
        % facts,
        _(
            "For the figures on unseen cases, the search was repeated five times. "
            "Each time it was scored on a fifth of the cases, which it had not seen."
        ),
    ]
    if found.on_dev.deferred_rate.count:
        said.append(_("Deferred cases are left to people. These figures assume that people get those right."))
    if found.cost:
        said.append(_("A case costs at most about %(amount)s.") % {"amount": money(found.cost)})
    return said


def frontier_chart(found: Combined) -> Chart | None:
    if not (points := found.frontier):
        return None
    limits, chosen = found.limits, found.held_out
    across = min(round_up(max(points[-1][0], 1.2 * limits.deferred, chosen.deferred_rate.high or 0)), 1)
    up = min(round_up(max(points[0][1], 1.2 * limits.false_accept, chosen.false_accept_rate.high or 0)), 1)
    chart = Chart(
        _("The fewest false accepts on dev, for each share of cases that is left to people"),
        Axis(_("Deferred"), 0, across, is_share=True),
        Axis(_("False accepts"), 0, up, is_share=True),
    )
    steps = [
        (x, y)
        for (start, y), (end, _y) in zip(points, [*points[1:], (across, 0)], strict=True)
        for x in (start, end)
    ]
    chart.draw(steps)
    chart.mark(pgettext("point on a chart", "budgets"), limits.deferred, limits.false_accept)
    chart.mark_rates(
        pgettext("point on a chart", "chosen") if found.meets else pgettext("point on a chart", "nearest"),
        chosen.deferred_rate,
        chosen.false_accept_rate,
    )
    return chart


def combination_text(found: Combined) -> str:
    header = ["", "Budget", "On unseen cases", "On dev"]
    table = [[name, limit(most), figure(held), value_of(own)] for name, most, held, own in rows(found)]
    curve = [
        [numeral(deferred, ".1%"), numeral(false_accept, ".1%")] for deferred, false_accept in found.frontier
    ]
    parts = [headline(found), rule_in_words(found), advice(found), *section("Figures", [header, *table])]
    if curve:
        shown = [*curve[: -1 : len(curve) // 10 + 1], curve[-1]]
        parts += section("The best on dev", [["Deferred", "False accepts"], *shown])
    return as_text([*parts, *bullets(notes(found))])
