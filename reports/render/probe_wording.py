"""A judge's conduct, probes and comparisons in words."""

from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from common.language.formats import numeral, respelled
from common.language.punctuation import in_brackets
from common.text import listed
from judging.llm.costs import money
from judging.wording import check_name
from reports.calibration.comparison import Comparison
from reports.calibration.schema import Report, Usage
from reports.probes.schema import Finding, Sign
from reports.probes.self_preference import BlindSpots, ByWriter
from reports.render.wording import percent, still_being_answered, value_of, with_basis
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


def probes_listed(findings: Iterable[Finding]) -> str:
    return listed(map(probe_name, findings))


def probe_measure(finding: Finding) -> str:
    return str(PROBES[finding.probe][1])


def probe_detail(finding: Finding) -> str:
    if finding.doubt == "unreadable":
        return _("Too many of its replies could not be read. Unscored: %(count)s.") % {
            "count": numeral(finding.unscored)
        }
    if finding.doubt == "length":
        return _("Padding alone sways this judge as much, so the added length may be all that it reacts to.")
    sentences = [_changes(finding)] if finding.rate.count or finding.against else []
    if finding.unscored:
        sentences.append(_("Unscored: %(count)s.") % {"count": numeral(finding.unscored)})
    return " ".join(sentences)


def _changes(finding: Finding) -> str:
    against, p_value = numeral(finding.against), chance(finding.p_value)
    if finding.probe not in ("position", "itself"):
        return _("Changes the other way: %(count)s (%(p_value)s).") % {"count": against, "p_value": p_value}
    text = _("It leans to the first answer in %(first)s, and to the second in %(second)s (%(p_value)s).")
    return text % {
        "first": numeral(finding.rate.count - finding.against),
        "second": against,
        "p_value": p_value,
    }


def sign_name(sign: Sign) -> str:
    return {Sign.FOUND: _("Bias found"), Sign.UNCLEAR: _("Cannot tell"), Sign.NOT_SEEN: _("None seen")}[sign]


def sign_tone(sign: Sign) -> str:
    return {Sign.FOUND: "bad", Sign.UNCLEAR: "unsure", Sign.NOT_SEEN: "good"}[sign]


def chance(p_value: float | None) -> str:
    if p_value is None:
        return _("no cases")
    return respelled("p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}")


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
        text = ngettext(
            "Of %(count)s pair judged in both orders, it agrees with people in %(baseline_first)s with "
            "the baseline first, %(candidate_first)s with the candidate first, and %(both)s in both.",
            "Of %(count)s pairs judged in both orders, it agrees with people in %(baseline_first)s with "
            "the baseline first, %(candidate_first)s with the candidate first, and %(both)s in both.",
            report.pairwise.pairs,
        )
        on_flips = _("Where the two orders disagree, which is a flip, the pair counts as a tie.")
        notes.append(" ".join([text % (figures | {"count": numeral(report.pairwise.pairs)}), on_flips]))
    if report.failed_checks:
        counts = listed(
            check_name(name) + in_brackets(numeral(count)) for name, count in report.failed_checks.items()
        )
        notes.append(
            _("Rejected by an automatic check, before any model was asked: %(checks)s.") % {"checks": counts}
        )
    return [*notes, *(_usage(report.usage) if report.usage else [])]


def _usage(usage: Usage) -> Iterator[str]:
    if usage.seconds is not None:
        yield _("The median case takes %(seconds)s s.") % {"seconds": numeral(usage.seconds, ",.2f")}
    if usage.input_tokens is not None and usage.output_tokens is not None:
        read, written = round(usage.input_tokens), round(usage.output_tokens)
        text = ngettext(
            "On average a case takes %(count)s token in and %(output)s out.",
            "On average a case takes %(count)s tokens in and %(output)s out.",
            read,
        )
        sentences = [text % {"count": numeral(read), "output": numeral(written)}]
        if usage.cost is not None:
            sentences.append(_("That costs %(amount)s.") % {"amount": money(usage.cost)})
        yield " ".join(sentences)


def self_preference(found: ByWriter) -> str:
    if found.sign is None:
        return _(
            "To tell whether it favours its own family of models, it needs bad answers by those and by "
            "other models."
        )
    rates = {"own_rate": with_basis(found.kin), "other_rate": with_basis(found.others)}
    text = _(
        "It accepts %(own_rate)s of bad answers by its own family of models, and %(other_rate)s of the rest."
    )
    return text % rates


def shared_blind_spots(found: BlindSpots) -> str:
    if found.by_chance is None:
        return _("No bad answer has a verdict from both judges.")
    rates = {"both": with_basis(found.rate), "chance": percent(found.by_chance)}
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
    if test.p_value >= RISK:
        words = _("Could be chance")
    else:
        words = _("Better") if test.gains > test.losses else _("Worse")
    return words + in_brackets(chance(test.p_value))
