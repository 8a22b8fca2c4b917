"""An evaluation in words, so that every format says the same."""

from datetime import datetime

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from common.language.formats import moment, numeral, respelled
from common.language.punctuation import captioned, comma
from common.text import listed
from judging.wording import check_name
from labeling.display.names import answer_name, question_name
from releases.models import Action
from releases.report.schema import (
    Act,
    Audit,
    Decision,
    Deduction,
    EvaluationReport,
    Gate,
    MeanScore,
    OtherAudit,
    Stage,
)
from reports.render.wording import basis_of, outcome_name, percent, provisional_in_words, value_of
from stats.budgets import Outcome
from stats.regression import Difference
from stats.scales import Estimate


def points(share: float) -> str:
    return _("%(points)s points") % {"points": numeral(share * 100, "+z.1f")}


def share_interval(found: Estimate) -> str:
    if found.low is None or found.high is None:
        return _("no cases")
    if found.low == found.high:
        return _("every case was audited")
    return _("%(low)s to %(high)s") % {"low": percent(found.low), "high": percent(found.high)}


def difference_basis(found: Difference) -> str:
    return _("%(low)s to %(high)s") % {
        "low": numeral(found.low * 100, "+z.1f"),
        "high": numeral(found.high * 100, "+z.1f"),
    }


def banner(report: EvaluationReport) -> str:
    """Empty for a judge that can be relied on."""
    if not report.judge.calibrated:
        text = _("Uncalibrated: nothing shows that this judge agrees with people.")
        explore = _("You can explore with it, but it never gives a pass.")
        return f"{text} {explore}" if report.triage else text
    if report.judge.stale:
        return " ".join(
            [
                _(
                    "Stale: this judge's exam no longer holds. "
                    "You can explore with it, but it never gives a pass."
                ),
                *report.judge.stale,
            ]
        )
    return provisional_in_words(report.judge.provisional) if report.judge.provisional else ""


def verdict(report: EvaluationReport) -> str:
    """What the gates come to."""
    if report.cancelled:
        return _("This evaluation was cancelled.")
    unmet = (gate for gate in report.gates if gate.outcome == report.outcome and not gate.excused)
    named = {"gates": listed(map(_name_in_list, unmet))}
    if report.outcome == Outcome.FAIL:
        return _("Gates that fail: %(gates)s.") % named
    if report.outcome == Outcome.NOT_ENOUGH_EVIDENCE:
        text = _("Gates still waiting: %(gates)s.") if report.triage else _("Not enough evidence: %(gates)s.")
        return text % named
    return (
        _("Passes, with a warning.")
        if any(gate.excused for gate in report.gates)
        else _("Every gate passes.")
    )


def origin(report: EvaluationReport) -> str:
    """Every headline ends with it."""
    return _("Jurat did not obtain these verdicts.") if report.judge.is_imported else ""


def headline(report: EvaluationReport) -> str:
    if not report.pass_rate.n:
        return _("The judge scored none of these answers.")
    if report.is_pairwise and (found := report.difference):
        counts = {"wins": found.gains, "ties": found.ties, "losses": found.losses, "count": found.n}
        text = ngettext(
            "The candidate wins %(wins)s, ties %(ties)s and loses %(losses)s of %(count)s pair.",
            "The candidate wins %(wins)s, ties %(ties)s and loses %(losses)s of %(count)s pairs.",
            found.n,
        )
        return text % {name: numeral(count) for name, count in counts.items()}
    return _("The judge passes %(rate)s of these answers.") % {"rate": value_of(report.pass_rate)}


def lead(report: EvaluationReport) -> str:
    sentences = []
    critical = report.stages[Stage.CHECK] + report.stages[Stage.CRITICAL]
    if report.difference and not report.is_pairwise:
        facts = {"value": points(report.difference.value), "baseline": report.baseline}
        if report.has_own_baseline:
            sentences.append(
                _("That is %(value)s against the baseline, on the cases that both have.") % facts
            )
        else:
            sentences.append(
                _("That is %(value)s against %(baseline)s, on the cases that both have.") % facts
            )
    if critical:
        text = ngettext(
            "%(count)s answer fails a check or a critical criterion.",
            "%(count)s answers fail a check or a critical criterion.",
            critical,
        )
        sentences.append(text % {"count": numeral(critical)})
    if deferred := report.stages.get(Stage.DEFERRED):
        text = ngettext(
            "It leaves %(count)s answer to people.", "It leaves %(count)s answers to people.", deferred
        )
        sentences.append(text % {"count": numeral(deferred)})
    if report.audit and (found := report.audit.true_pass_rate) and found.value is not None:
        if report.is_pairwise:
            text = _("By the audit, the true win rate is %(value)s (%(interval)s).")
        else:
            text = _("By the audit, the true pass rate is %(value)s (%(interval)s).")
        sentences.append(text % {"value": percent(found.value), "interval": share_interval(found)})
    return " ".join(sentences)


def rate_name(report: EvaluationReport) -> str:
    return _("Win rate") if report.is_pairwise else _("Pass rate")


def gate_name(gate: Gate) -> str:
    """What it looks at, and never what it wants: a name must read as well after "Gates that fail"."""
    return {
        "manifest": _("Calibration of the judge"),
        "canaries": _("Canaries"),
        "checks": _("Checks"),
        "critical_fails": _("Confirmed critical fails"),
        "new_critical_fails": _("New critical fails"),
        "review": _("Review"),
        "unscored": _("Unscored cases"),
        "deferred": _("Deferred cases"),
        "escape_rate": _("Escape rate"),
        "pass_rate": _("Pass rate"),
        "no_regression": _("Comparison with the baseline"),
        "flips": _("Flips"),
        "rejections": _("Rejected answers"),
        "past_cases": _("Regression set"),
        "missing_cases": _("Missing cases"),
        "other_audits": _("Other audits of these answers"),
        "cancelled": _("Cancellation"),
    }[gate.name]


def _name_in_list(gate: Gate) -> str:
    return {
        "manifest": pgettext("in a list of gates", "calibration of the judge"),
        "canaries": pgettext("in a list of gates", "canaries"),
        "checks": pgettext("in a list of gates", "checks"),
        "critical_fails": pgettext("in a list of gates", "confirmed critical fails"),
        "new_critical_fails": pgettext("in a list of gates", "new critical fails"),
        "review": pgettext("in a list of gates", "review"),
        "unscored": pgettext("in a list of gates", "unscored cases"),
        "deferred": pgettext("in a list of gates", "deferred cases"),
        "escape_rate": pgettext("in a list of gates", "escape rate"),
        "pass_rate": pgettext("in a list of gates", "pass rate"),
        "no_regression": pgettext("in a list of gates", "comparison with the baseline"),
        "flips": pgettext("in a list of gates", "flips"),
        "rejections": pgettext("in a list of gates", "rejected answers"),
        "past_cases": pgettext("in a list of gates", "regression set"),
        "missing_cases": pgettext("in a list of gates", "missing cases"),
        "other_audits": pgettext("in a list of gates", "other audits of these answers"),
        "cancelled": pgettext("in a list of gates", "cancellation"),
    }[gate.name]


def gate_status(gate: Gate, report: EvaluationReport) -> str:
    if gate.outcome != Outcome.NOT_ENOUGH_EVIDENCE:
        return outcome_name(gate.outcome)
    if gate.excused:
        return _("Warning")
    return pgettext("a gate that waits for people", "Waiting") if report.triage else _("Not enough evidence")


def stage_name(stage: Stage, is_pairwise: bool = False) -> str:
    return {
        Stage.CHECK: _("Fails a check"),
        Stage.UNSCORED: _("Unscored"),
        Stage.DEFERRED: pgettext("one case", "Deferred"),
        Stage.CRITICAL: _("Critical fail"),
        Stage.REJECTED: _("Not preferred") if is_pairwise else pgettext("one case", "Rejected"),
        Stage.ACCEPTED: pgettext("one answer of a pair", "Wins")
        if is_pairwise
        else pgettext("one case", "Accepted"),
    }[stage]


def stage_heading(stage: Stage, is_pairwise: bool = False) -> str:
    """Over all the cases at that stage, where `stage_name` is for one."""
    headings = {Stage.DEFERRED: _("Deferred")}
    if not is_pairwise:
        headings |= {Stage.REJECTED: _("Rejected"), Stage.ACCEPTED: _("Accepted")}
    return headings.get(stage) or stage_name(stage, is_pairwise)


def stage_rows(report: EvaluationReport) -> list[tuple[Stage, str, int]]:
    stages = [stage for stage in Stage if stage != Stage.DEFERRED or report.stages.get(stage)]
    return [(stage, stage_heading(stage, report.is_pairwise), report.stages[stage]) for stage in stages]


def deduction_title(deduction: Deduction) -> str:
    if deduction.is_check:
        return _("fails the check “%(check)s”") % {"check": check_name(deduction.name)}
    return captioned(question_name(deduction.name), answer_name(deduction.answer))


def deduction_reason(deduction: Deduction) -> str:
    letter = (
        deduction.explanation
        and deduction.shown_as
        and _("(The candidate was answer %(letter)s.)") % {"letter": deduction.shown_as}
    )
    return f"{deduction.explanation} {letter}".strip()


def score_change(score: MeanScore) -> str:
    if (found := score.difference) is None or found.value is None:
        return ""
    return _("%(value)s (%(low)s to %(high)s)") % {
        name: numeral(getattr(found, name), "+z.2f") for name in ("value", "low", "high")
    }


def length_note(report: EvaluationReport) -> str:
    if (lengths := report.lengths) is None:
        return ""
    means = {"count": numeral(lengths.mean, ",.0f"), "baseline": numeral(lengths.baseline_mean, ",.0f")}
    note = ngettext(
        "The candidate's answers average %(count)s character, and the baseline's %(baseline)s.",
        "The candidate's answers average %(count)s characters, and the baseline's %(baseline)s.",
        round(lengths.mean),
    )
    note %= means
    if rate := lengths.longer_wins if lengths.longer_wins.n else None:
        facts = {"value": value_of(rate), "basis": basis_of(rate)}
        text = _(
            "Where neither fails critically and one wins, the winner is the longer in %(value)s (%(basis)s)."
        )
        note += " " + text % facts
    return note


def audit_progress(audit: Audit) -> str:
    if audit.left_out:
        text = ngettext(
            "%(count)s case was left out of the audit. "
            "A gate passes only if it would still pass with that answer counted as bad.",
            "%(count)s cases were left out of the audit. "
            "A gate passes only if it would still pass with those answers counted as bad.",
            audit.left_out,
        )
        return text % {"count": numeral(audit.left_out)}
    counts = {"done": numeral(audit.drawn - audit.waiting - audit.called_off), "count": numeral(audit.drawn)}
    text = ngettext(
        "%(done)s of the audit's %(count)s case is labelled.",
        "%(done)s of the audit's %(count)s cases are labelled.",
        audit.drawn,
    )
    sentences = [text % counts]
    if audit.called_off:
        text = ngettext("%(count)s was called off.", "%(count)s were called off.", audit.called_off)
        sentences.append(text % {"count": numeral(audit.called_off)})
    return " ".join(sentences)


def found_otherwise(audit: Audit) -> str:
    if not audit.found_otherwise:
        return ""
    text = ngettext(
        "The interval also allows for %(count)s accepted answer that people found bad outside this audit.",
        "The interval also allows for %(count)s accepted answers that people found bad outside this audit.",
        audit.found_otherwise,
    )
    return text % {"count": numeral(audit.found_otherwise)}


def hidden_by(other: OtherAudit) -> str:
    if other.evaluation is None:
        text = ngettext(
            "%(count)s case is hidden until the watch %(name)s has had the same answer audited.",
            "%(count)s cases are hidden until the watch %(name)s has had the same answers audited.",
            other.hidden,
        )
        return text % {"count": numeral(other.hidden), "name": other.name}
    text = ngettext(
        "%(count)s case is hidden until the audit of evaluation %(number)d (%(name)s) is finished or ended: "
        "it would show experts a verdict on an answer that they are still to label.",
        "%(count)s cases are hidden until the audit of evaluation %(number)d (%(name)s) is finished or "
        "ended: they would show experts the verdicts on answers that they are still to label.",
        other.hidden,
    )
    return text % {"count": numeral(other.hidden), "number": other.evaluation, "name": other.name}


def action_name(act: Act) -> str:
    names = {"ship": _("Decided to ship"), "hold": _("Decided to hold"), "cancel": _("Cancelled")}
    return names.get(act.action) or str(Action(act.action).label)


def signature(act: Act) -> str:
    return comma().join([act.author or _("The operator"), moment(datetime.fromisoformat(act.at))])


def decision_note(decision: Decision) -> str:
    """What a reader must know before taking the gates beside it for the ones that it was made on."""
    sentences = [_("This went against the gates.")] if decision.against_gates else []
    sentences.append(_("At that time: %(verdict)s") % {"verdict": decision.headline})
    if decision.policy_changed:
        sentences.append(_("The policy has changed since, and this report applies the new one."))
    elif decision.gates_changed:
        sentences.append(_("The gates have changed since, and this report shows them as they are now."))
    return " ".join(sentences)


def audit_sizes(audit: Audit) -> str:
    sizes = (
        ngettext("%(count)s case for ±%(points)s points", "%(count)s cases for ±%(points)s points", size)
        % {"count": numeral(size), "points": respelled(key)}
        for key, size in audit.sizes.items()
    )
    # Translators: `sizes` is a list such as "50 cases for ±10 points, 200 cases for ±5 points".
    text = _("The rough size of an audit of such a batch, at these rates: %(sizes)s.")
    return text % {"sizes": comma().join(sizes)}


def warnings(report: EvaluationReport) -> list[str]:
    notes = [
        _("Let through without enough evidence: %(gate)s.") % {"gate": _name_in_list(gate)}
        for gate in report.gates
        if gate.excused
    ]
    if report.audit:
        notes += [finding for finding in report.audit.contradictions if finding not in report.judge.stale]
    if any(gate.name == "flips" and gate.outcome == Outcome.FAIL for gate in report.gates):
        notes.append(
            _(
                "The judge changes its verdict with the order of the answers more often than its budget "
                "allows, so the comparison is void."
            )
        )
    if report.lengths and report.lengths.favours_longer:
        wins = report.lengths.longer_wins
        text = ngettext(
            "The longer answer wins %(wins)s of %(count)s comparison. "
            "Read some: the judge may be rewarding length.",
            "The longer answer wins %(wins)s of %(count)s comparisons. "
            "Read some: the judge may be rewarding length.",
            wins.n,
        )
        notes.append(text % {"wins": numeral(wins.count), "count": numeral(wins.n)})
    if report.elsewhere:
        text = ngettext(
            "People found %(count)s of these very answers bad in another evaluation (%(numbers)s). "
            "It counts here too.",
            "People found %(count)s of these very answers bad in another evaluation (%(numbers)s). "
            "They count here too.",
            report.elsewhere.bad,
        )
        numbers = listed(map(str, report.elsewhere.evaluations))
        notes.append(text % {"count": numeral(report.elsewhere.bad), "numbers": numbers})
    if report.tuned:
        text = ngettext(
            "%(count)s case shares its question or text with the cases that the judge was tuned on, so the "
            "judge may look better than it is.",
            "%(count)s cases share their question or text with the cases that the judge was tuned on, so the "
            "judge may look better than it is.",
            report.tuned,
        )
        notes.append(text % {"count": numeral(report.tuned)})
    if report.not_in_baseline:
        text = _(
            "Cases that the baseline lacks, or has with another input, and that are not compared: %(count)s."
        )
        notes.append(text % {"count": numeral(report.not_in_baseline)})
    if report.unscored_in_baseline:
        text = _("Cases that are unscored in the baseline, and so are not compared: %(count)s.")
        notes.append(text % {"count": numeral(report.unscored_in_baseline)})
    if report.unexplained:
        text = _(
            "Rejections that name no criterion, so that a critical fail among them cannot block the "
            "release: %(count)s."
        )
        notes.append(text % {"count": numeral(report.unexplained)})
    if not (report.judge.has_critical or report.past):
        notes.append(
            _("This judge has no check and no critical criterion, so no single answer can block the release.")
        )
    if not report.triage and report.policy["escape_rate"] is not None:
        notes.append(
            _(
                "The policy limits the escape rate: the share of accepted answers that are bad. "
                "Measuring it takes an audit by people, so it is not checked here."
            )
        )
    return notes
