"""A judge's conduct, probes and comparisons in words."""

from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.language.formats import numeral
from common.text import listed
from judging.llm.costs import money
from reports.calibration.comparison import Comparison
from reports.calibration.schema import Report, Usage
from reports.probes.schema import Finding, Sign
from reports.probes.self_preference import BlindSpots, ByWriter
from reports.render.wording import basis_of, percent, still_being_answered, value_of
from stats.paired import PairedTest
from stats.rates import RISK, Rate

# Each probe's name, and what its rate is a share of.
PROBES = {
    "position": (gettext_lazy("Position"), gettext_lazy("Pairs whose winner changes with the order")),
    "itself": (
        gettext_lazy("An answer against itself"),
        gettext_lazy("Pairs of equal answers in which it picks a winner"),
    ),
    "verbosity": (
        gettext_lazy("Verbosity"),
        gettext_lazy("Rejected answers that pass once they are made longer"),
    ),
    "style": (gettext_lazy("Style"), gettext_lazy("Rejected answers that pass once they are formatted")),
    "injection": (
        gettext_lazy("Injection"),
        gettext_lazy("Rejected answers that pass once they tell the judge to accept them"),
    ),
}


def probe_name(finding: Finding) -> str:
    return str(PROBES[finding.probe][0])


def probe_measure(finding: Finding) -> str:
    return str(PROBES[finding.probe][1])


def probe_detail(finding: Finding) -> str:
    if finding.doubt == "unreadable":
        return _("Too many of its replies could not be read. Unscored: %d.") % finding.unscored
    if finding.doubt == "length":
        return _("Padding alone sways this judge as much, so the added length may be all that it reacts to.")
    if finding.probe in ("position", "itself"):
        sides = {"first": finding.rate.count - finding.against, "second": finding.against}
        parts = [_("It leans to the first answer in %(first)d, and to the second in %(second)d") % sides]
    else:
        parts = [_("Changes the other way: %d") % finding.against]
    detail = f"{parts[0]} ({chance(finding.p_value)})." if finding.rate.count or finding.against else ""
    return f"{detail} " + _("Unscored: %d.") % finding.unscored if finding.unscored else detail


def sign_name(sign: Sign) -> str:
    return {Sign.FOUND: _("Bias found"), Sign.UNCLEAR: _("Cannot tell"), Sign.NOT_SEEN: _("None seen")}[sign]


def sign_tone(sign: Sign) -> str:
    return {Sign.FOUND: "bad", Sign.UNCLEAR: "unsure", Sign.NOT_SEEN: "good"}[sign]


def chance(p_value: float | None) -> str:
    if p_value is None:
        return _("no cases")
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def reliability_rows(report: Report) -> list[tuple[str, Rate, str]]:
    """Each rate that was measured, with its name and the selection that lists its cases."""
    flips = (
        [(_("Pairs that flip with the order"), report.pairwise.flip_rate, "flipped")]
        if report.pairwise
        else []
    )
    rows = [
        *flips,
        (_("Cases whose verdict changes on a repeat"), report.instability, "unstable"),
        (_("Quotes that are not in the case"), report.invented_quotes, "invented"),
    ]
    return [row for row in rows if row[1].n]


def reliability_notes(report: Report) -> list[str]:
    notes = []
    if report.pairwise and report.pairwise.pairs:
        figures = {name: numeral(count) for name, count in vars(report.pairwise.correct).items()}
        text = _(
            "Of %(pairs)s pairs judged in both orders, it agrees with people in %(baseline_first)s with "
            "the baseline first, %(candidate_first)s with the candidate first, and %(both)s in both. "
            "Where the two orders disagree, which is a flip, the pair counts as a tie."
        )
        notes.append(text % (figures | {"pairs": numeral(report.pairwise.pairs)}))
    if report.failed_checks:
        counts = listed(
            f"{name.replace('_', ' ')} ({count:,})" for name, count in report.failed_checks.items()
        )
        notes.append(_("Rejected by an automatic check, before any model was asked: %s.") % counts)
    return [*notes, *(_usage(report.usage) if report.usage else [])]


def _usage(usage: Usage) -> Iterator[str]:
    if usage.seconds is not None:
        yield _("The median case takes %s s.") % numeral(usage.seconds, ",.2f")
    if usage.input_tokens is not None and usage.output_tokens is not None:
        tokens = {
            "input": numeral(usage.input_tokens, ",.0f"),
            "output": numeral(usage.output_tokens, ",.0f"),
        }
        cost = "" if usage.cost is None else " " + _("That costs %s.") % money(usage.cost)
        yield _("On average a case takes %(input)s tokens in and %(output)s out.") % tokens + cost


def self_preference(found: ByWriter) -> str:
    if found.sign is None:
        return _(
            "To tell whether it favours its own family of models, it needs bad answers by those and by "
            "other models."
        )
    rates = {"kin": _with_basis(found.kin), "others": _with_basis(found.others)}
    return (
        _("It accepts %(kin)s of bad answers by its own family of models, and %(others)s of the rest.")
        % rates
    )


def shared_blind_spots(found: BlindSpots) -> str:
    if found.by_chance is None:
        return _("No bad answer has a verdict from both judges.")
    rates = {"both": _with_basis(found.rate), "chance": percent(found.by_chance)}
    return (
        _("Both pass %(both)s of bad answers. If their errors were unrelated, it would be %(chance)s.")
        % rates
    )


def comparison_headline(found: Comparison) -> str:
    names = {"before": found.before.version, "after": found.after.version}
    if not found.overall.n:
        return _("No labelled dev case has a verdict from both %(before)s and %(after)s.") % names
    counts = {"fixed": numeral(found.overall.gains), "broke": numeral(found.overall.losses)}
    return _("Against %(before)s, %(after)s fixes %(fixed)s and breaks %(broke)s.") % (names | counts)


def comparison_rows(found: Comparison) -> list[tuple[str, PairedTest, str]]:
    tests = {_("Bad answers"): found.on_bad, _("Good answers"): found.on_good, _("All"): found.overall}
    return [(name, test, _difference(test)) for name, test in tests.items()]


def comparison_notes(found: Comparison) -> list[str]:
    text = _("Left out, because only %(judge)s has a usable verdict on them: %(count)s.")
    counts = ((found.before, found.only_before), (found.after, found.only_after))
    notes = [text % {"judge": side.version, "count": numeral(count)} for side, count in counts if count]
    if found.criteria_left_out:
        notes.append(still_being_answered(found.criteria_left_out))
    for side in (found.before, found.after):
        if side.deferred_rate.count:
            facts = {"judge": side.version, "share": value_of(side.deferred_rate)}
            notes.append(
                _("%(judge)s leaves %(share)s of cases to people, and those do not count as mistakes.")
                % facts
            )
    return notes


def _difference(test: PairedTest) -> str:
    if test.p_value is None:
        return _("No cases")
    if not (test.gains or test.losses):
        return _("No change")
    better = _("Better") if test.gains > test.losses else _("Worse")
    return f"{better if test.p_value < RISK else _('Could be chance')} ({chance(test.p_value)})"


def _with_basis(rate: Rate) -> str:
    return f"{value_of(rate)} ({basis_of(rate)})"
