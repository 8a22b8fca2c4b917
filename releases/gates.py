"""A release policy's gates. With people they go by the review and the audit; in CI, by the judge alone."""

from collections.abc import Iterator
from dataclasses import replace

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from releases import wording
from releases.data import EvaluationReport, Gate, Stage, Triage
from releases.policy import Policy
from reports.wording import basis_of, interval_of, limit, percent, value_of
from stats.budgets import Outcome, check_budget, worst_outcome
from stats.rates import Rate
from stats.regression import check_regression

PASS, FAIL, WAITING = Outcome.PASS, Outcome.FAIL, Outcome.NOT_ENOUGH_EVIDENCE
# More cases could settle these. A dead endpoint is not among them.
EXCUSABLE = ("pass_rate", "no_regression", "flips")
IDS_SHOWN = 5


def gated(report: EvaluationReport, policy: Policy) -> EvaluationReport:
    if report.triage:
        gates = [
            _manifest(report),
            *_after_review(report, report.triage, policy),
            *_comparison(report, policy),
        ]
    else:
        # Whoever passes --uncalibrated has chosen to go without a manifest, and every output says so.
        gates = [_manifest(report)] if report.judge.calibrated else []
        gates += [*_by_the_judge(report, policy), *_comparison(report, policy)]
        if policy.not_enough_evidence == "warn":
            gates = [
                replace(gate, excused=gate.outcome == WAITING and gate.name in EXCUSABLE) for gate in gates
            ]
    outcome = worst_outcome(gate.outcome for gate in gates if not gate.excused)
    report = replace(report, policy=policy.model_dump(), gates=gates, outcome=outcome or WAITING)
    return replace(report, banner=wording.banner(report), warnings=wording.warnings(report))


def _manifest(report: EvaluationReport) -> Gate:
    judge = report.judge
    if not judge.calibrated:
        return Gate("manifest", FAIL, _("%s was not frozen, so it can only explore.") % judge.name)
    if judge.stale:
        return Gate(
            "manifest", FAIL, " ".join([_("The manifest of %s is stale.") % judge.name, *judge.stale])
        )
    return Gate(
        "manifest",
        PASS,
        _("%(judge)s is frozen as %(hash)s.") % {"judge": judge.name, "hash": judge.fingerprint[:12]},
    )


def _after_review(report: EvaluationReport, triage: Triage, policy: Policy) -> Iterator[Gate]:
    failed = report.stages[Stage.CHECK] - triage.waived
    text = ngettext("%s answer fails a check.", "%s answers fail a check.", failed) % f"{failed:,}"
    waived = [_("Waived by an owner: %s.") % f"{triage.waived:,}"] * bool(triage.waived)
    yield Gate(
        "checks",
        FAIL if failed else PASS,
        " ".join([text if failed else _("No answer fails a check."), *waived]),
    )

    yield _confirmed_critical_fails(report, triage, policy.critical_fails)

    facts = {"done": f"{triage.done:,}", "total": f"{triage.done + triage.waiting:,}"}
    finding = (
        _("%(done)s of %(total)s cases are reviewed.") % facts
        if triage.done + triage.waiting
        else _("No case needs a review.")
    )
    yield Gate("review", WAITING if triage.waiting else PASS, finding)

    audit = report.audit
    if audit is None:
        lack = _("This takes an audit, and the evaluation has none.")
    else:
        lack = (
            wording.audit_progress(audit)
            if audit.waiting
            else _("The audit has no label for one of the verdicts.")
        )
    if policy.escape_rate is not None:
        if audit and not report.pass_rate.count:
            yield Gate("escape_rate", PASS, _("The judge accepted nothing, so nothing escaped."))
        elif audit and audit.escape_rate and audit.escape_rate.n:
            yield _at_most("escape_rate", audit.escape_rate, policy.escape_rate)
        else:
            yield Gate("escape_rate", WAITING, lack)
    if policy.pass_rate is not None:
        found = audit and audit.true_pass_rate
        if found and found.value is not None and found.low is not None:
            outcome = (
                FAIL if found.value < policy.pass_rate else PASS if found.low >= policy.pass_rate else WAITING
            )
            yield _at_least(outcome, percent(found.value), wording.share_interval(found), policy.pass_rate)
        else:
            yield Gate("pass_rate", WAITING, lack)


def _confirmed_critical_fails(report: EvaluationReport, triage: Triage, allowed: int) -> Gate:
    """Also those that the judge missed and the audit's experts found."""
    audit = report.audit
    found = audit.critical_fails if audit else []
    facts = {"confirmed": f"{triage.confirmed:,}", "overturned": f"{triage.overturned:,}"}
    sentences = [_("Confirmed: %(confirmed)s; overturned: %(overturned)s.") % facts]
    if found:
        ids = ", ".join(found[:IDS_SHOWN]) + "…" * (len(found) > IDS_SHOWN)
        sentences.append(
            _("The audit found %(count)s more: %(ids)s.") % {"count": f"{len(found):,}", "ids": ids}
        )
    sentences.append(_("The policy allows %d.") % allowed)
    known, unlabelled = triage.confirmed + len(found), 0
    if audit and audit.unchecked:
        unlabelled = audit.unchecked
        sentences.append(wording.audit_progress(audit))
    outcome = FAIL if known > allowed else WAITING if known + triage.waiting + unlabelled > allowed else PASS
    return Gate("critical_fails", outcome, " ".join(sentences))


def _by_the_judge(report: EvaluationReport, policy: Policy) -> Iterator[Gate]:
    new = report.new_critical
    old = sum(case.candidate.is_critical and not case.is_new_critical for case in report.cases)
    text = ngettext(
        "%(new)s answer newly fails a check or a critical criterion. The policy allows %(allowed)d.",
        "%(new)s answers newly fail a check or a critical criterion. The policy allows %(allowed)d.",
        new,
    )
    finding = text % {"new": f"{new:,}", "allowed": policy.critical_fails}
    finding += " " + _("Failing as in the baseline: %s.") % f"{old:,}" if old else ""
    yield Gate("new_critical_fails", FAIL if new > policy.critical_fails else PASS, finding)

    unscored = report.stages[Stage.UNSCORED]
    is_over = unscored / report.total > policy.unscored or unscored == report.total or bool(report.trouble)
    facts = {"count": f"{unscored:,}", "total": f"{report.total:,}", "limit": limit(policy.unscored)}
    finding = _("%(count)s of %(total)s cases are unscored. The policy allows %(limit)s.") % facts
    yield Gate("unscored", WAITING if is_over else PASS, f"{finding} {report.trouble}".strip())

    if policy.pass_rate is not None:
        rate, outcome = report.pass_rate, WAITING
        if rate.value is not None and rate.lower_bound is not None:
            outcome = (
                FAIL
                if rate.value < policy.pass_rate
                else PASS
                if rate.lower_bound >= policy.pass_rate
                else WAITING
            )
        yield _at_least(outcome, value_of(rate), basis_of(rate), policy.pass_rate)


def _comparison(report: EvaluationReport, policy: Policy) -> Iterator[Gate]:
    if policy.margin is not None:
        finding = _("No case can be compared with a baseline.")
        if difference := report.difference:
            text = _(
                "%(value)s against the baseline; with 95%% confidence, at least %(bound)s. "
                "The policy allows %(margin)s."
            )
            shares = {"value": difference.value, "bound": difference.lower_bound, "margin": -policy.margin}
            finding = text % {name: wording.points(share) for name, share in shares.items()}
        yield Gate("no_regression", check_regression(difference, policy.margin), finding)

    if (flips := report.flip_rate) is None:
        return
    if policy.flips is not None:
        yield _at_most("flips", flips, policy.flips)
    elif report.flip_budget is not None and flips.value is not None:
        # The exam has shown this budget to hold, so a small batch need not show it again.
        gate = _at_most("flips", flips, report.flip_budget)
        yield replace(
            gate, outcome=FAIL if gate.outcome == FAIL else PASS, finding=_measured(flips, report.flip_budget)
        )


def _at_most(name: str, rate: Rate, most: float) -> Gate:
    outcome = check_budget(rate, most)
    return Gate(name, outcome, _measured(rate, most) + _too_few(outcome))


def _measured(rate: Rate, most: float) -> str:
    value = interval_of(rate) if rate.value is None else f"{percent(rate.value, most)} ({basis_of(rate)})"
    return _("%(value)s. The budget is %(limit)s.") % {"value": value.capitalize(), "limit": limit(most)}


def _at_least(outcome: Outcome, value: str, basis: str, least: float) -> Gate:
    facts = {"value": value.capitalize(), "basis": basis, "limit": limit(least)}
    return Gate(
        "pass_rate",
        outcome,
        _("%(value)s (%(basis)s). The policy asks for %(limit)s.") % facts + _too_few(outcome),
    )


def _too_few(outcome: Outcome) -> str:
    return " " + _("It takes more cases to be sure.") if outcome == WAITING else ""
