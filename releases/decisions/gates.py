"""A release policy's gates. With people they go by the review and the audit; in CI, by the judge alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import floor

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import numeral
from common.text import listed
from releases.decisions.policy import Policy
from releases.evaluations.matching import unprefixed_id
from releases.report import wording
from releases.report.schema import Audit, EvaluationReport, Gate, Stage, Triage
from reports.render.wording import basis_of, limit, percent
from stats.budgets import Outcome, check_budget, worst_outcome
from stats.canaries import Health
from stats.rates import Rate
from stats.regression import Difference, cases_to_pass, check_regression

PASS, FAIL, WAITING = Outcome.PASS, Outcome.FAIL, Outcome.NOT_ENOUGH_EVIDENCE
IDS_SHOWN = 5
_BY_HEALTH = {Health.STEADY: PASS, Health.UNSURE: WAITING, Health.TRIPPED: FAIL}


def gated(report: EvaluationReport, policy: Policy) -> EvaluationReport:
    # Whoever passes --uncalibrated has chosen to go without a manifest, and every output says so.
    gates = [_manifest(report, policy)] if report.triage or report.judge.calibrated else []
    if canaries := report.judge.canaries:
        gates.append(Gate("canaries", _BY_HEALTH[canaries.outcome], canaries.sentence))
    if report.triage:
        gates += _after_review(report, report.triage, policy)
    else:
        gates += _by_the_judge(report, policy)
    for rule in (_no_regression, _flips, _rejections, _past_cases, _missing_cases, _other_audits):
        if gate := rule(report, policy):
            gates.append(gate)
    if report.cancelled:
        gates = [Gate("cancelled", FAIL, _("A cancelled evaluation cannot pass."))]
    if policy.not_enough_evidence == "warn" and not report.triage:
        gates = [replace(gate, excused=_is_excusable(gate, report, policy)) for gate in gates]
    outcome = worst_outcome(gate.outcome for gate in gates if not gate.excused)
    report = replace(report, policy=policy.model_dump(), gates=gates, outcome=outcome or WAITING)
    return replace(
        report,
        headline=f"{wording.verdict(report)} {wording.origin(report)}".strip(),
        banner=wording.banner(report),
        warnings=wording.warnings(report),
    )


def _is_excusable(gate: Gate, report: EvaluationReport, policy: Policy) -> bool:
    """Only doubt about a figure that was observed, and is within its limit. A rate past its limit fails."""
    if gate.outcome != WAITING:
        return False
    if gate.name == "pass_rate":
        return report.pass_rate.value is not None and report.pass_rate.value >= (policy.pass_rate or 0)
    if gate.name == "flips":
        return policy.flips is not None and report.flip_rate is not None and report.flip_rate.n > 0
    if gate.name == "no_regression" and policy.margin is not None:
        if report.difference:
            return report.difference.value >= -policy.margin
        # No baseline could do better than this.
        return report.pass_rate.count == report.total
    return False


def _manifest(report: EvaluationReport, policy: Policy) -> Gate:
    judge = report.judge
    if not judge.calibrated:
        return Gate(
            "manifest", FAIL, _("%(judge)s was not frozen, so it can only explore.") % {"judge": judge.name}
        )
    if judge.stale:
        return Gate(
            "manifest",
            FAIL,
            " ".join([_("The manifest of %(judge)s is stale.") % {"judge": judge.name}, *judge.stale]),
        )
    if judge.provisional and policy.provisional == "refuse":
        return Gate(
            "manifest",
            FAIL,
            _("%(judge)s is frozen as provisional, which the policy refuses.") % {"judge": judge.name},
        )
    return Gate(
        "manifest",
        PASS,
        _("%(judge)s is frozen as %(hash)s.") % {"judge": judge.name, "hash": judge.fingerprint[:12]},
    )


def _after_review(report: EvaluationReport, triage: Triage, policy: Policy) -> Iterator[Gate]:
    failed = report.stages[Stage.CHECK] - triage.waived
    text = ngettext("%(count)s answer fails a check.", "%(count)s answers fail a check.", failed) % {
        "count": numeral(failed)
    }
    waived = (
        [_("Waived by an owner: %(count)s.") % {"count": numeral(triage.waived)}] if triage.waived else []
    )
    yield Gate(
        "checks",
        FAIL if failed else PASS,
        " ".join([text if failed else _("No answer fails a check."), *waived]),
    )

    yield _confirmed_critical_fails(report, triage, policy.critical_fails)

    if total := triage.done + triage.waiting:
        text = ngettext(
            "%(done)s of %(count)s case is reviewed.", "%(done)s of %(count)s cases are reviewed.", total
        )
        finding = text % {"done": numeral(triage.done), "count": numeral(total)}
    else:
        finding = _("No case needs a review.")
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
            yield _with_flags(_at_most("escape_rate", audit.escape_rate, policy.escape_rate), audit)
        else:
            yield Gate("escape_rate", WAITING, lack)
    if policy.pass_rate is not None:
        found = audit and audit.true_pass_rate
        if audit and found and found.value is not None and found.low is not None:
            outcome = _outcome(fails=found.value < policy.pass_rate, is_proved=found.low >= policy.pass_rate)
            gate = _at_least(outcome, found.value, wording.share_interval(found), policy.pass_rate)
            yield _with_flags(gate, audit)
        else:
            yield Gate("pass_rate", WAITING, lack)


def _with_flags(gate: Gate, audit: Audit) -> Gate:
    return replace(gate, finding=f"{gate.finding} {wording.found_otherwise(audit)}".strip())


def _confirmed_critical_fails(report: EvaluationReport, triage: Triage, allowed: int) -> Gate:
    """Also those that the judge missed and the audit's experts found."""
    audit = report.audit
    found = audit.critical_fails if audit else []
    facts = {"confirmed": numeral(triage.confirmed), "overturned": numeral(triage.overturned)}
    sentences = [_("Confirmed: %(confirmed)s; overturned: %(overturned)s.") % facts]
    if found:
        sentences.append(
            _("The audit found %(count)s more: %(ids)s.")
            % {"count": numeral(len(found)), "ids": _some(found)}
        )
    if before := report.elsewhere.critical if report.elsewhere else 0:
        sentences.append(
            _("Found in other evaluations of the same answers: %(count)s more.") % {"count": numeral(before)}
        )
    sentences.append(_("The policy allows %(allowed)d.") % {"allowed": allowed})
    known, unlabelled = triage.confirmed + len(found) + before, 0
    if audit and audit.unchecked:
        unlabelled = audit.unchecked
        sentences.append(wording.audit_progress(audit))
    outcome = _outcome(fails=known > allowed, is_proved=known + triage.waiting + unlabelled <= allowed)
    return Gate("critical_fails", outcome, " ".join(sentences))


def _by_the_judge(report: EvaluationReport, policy: Policy) -> Iterator[Gate]:
    new = report.new_critical
    old = sum(case.candidate.is_critical and not case.is_new_critical for case in report.cases)
    sentences = [_("No answer newly fails a check or a critical criterion.")]
    if new:
        text = ngettext(
            "%(count)s answer newly fails a check or a critical criterion.",
            "%(count)s answers newly fail a check or a critical criterion.",
            new,
        )
        sentences = [
            text % {"count": numeral(new)},
            _("The policy allows %(allowed)d.") % {"allowed": policy.critical_fails},
        ]
    if old:
        sentences.append(_("Failing as in the baseline: %(count)s.") % {"count": numeral(old)})
    yield Gate("new_critical_fails", FAIL if new > policy.critical_fails else PASS, " ".join(sentences))

    unscored = report.stages[Stage.UNSCORED]
    is_over = unscored / report.total > policy.unscored or unscored == report.total or bool(report.trouble)
    text = ngettext(
        "%(unscored)s of %(count)s case is unscored. The policy allows %(limit)s.",
        "%(unscored)s of %(count)s cases are unscored. The policy allows %(limit)s.",
        report.total,
    )
    total = numeral(report.total)
    finding = text % {"unscored": numeral(unscored), "count": total, "limit": limit(policy.unscored)}
    yield Gate("unscored", WAITING if is_over else PASS, f"{finding} {report.trouble}".strip())

    if deferred := report.stages[Stage.DEFERRED]:
        is_over = deferred / report.total > policy.deferred or deferred + unscored == report.total
        text = ngettext(
            "%(deferred)s of %(count)s case waits for a person. The policy allows %(limit)s.",
            "%(deferred)s of %(count)s cases wait for a person. The policy allows %(limit)s.",
            report.total,
        )
        finding = text % {"deferred": numeral(deferred), "count": total, "limit": limit(policy.deferred)}
        yield Gate("deferred", WAITING if is_over else PASS, finding)

    if policy.pass_rate is not None:
        rate, outcome = report.pass_rate, WAITING
        if rate.value is not None and rate.lower_bound is not None:
            # People may yet accept the deferred ones.
            at_best = (rate.count + deferred) / rate.n
            outcome = _outcome(
                fails=at_best < policy.pass_rate, is_proved=rate.lower_bound >= policy.pass_rate
            )
        yield _at_least(outcome, rate.value, basis_of(rate), policy.pass_rate)


def _no_regression(report: EvaluationReport, policy: Policy) -> Gate | None:
    difference, test = report.difference, report.loss_test
    if policy.margin is None:
        if not (difference and test and test.could_show_loss):
            return None
        if test.shows_loss:
            text = _(
                "%(losses)s worse and %(gains)s better than the baseline: a loss that is more than chance."
            )
        else:
            text = _(
                "%(losses)s worse and %(gains)s better than the baseline, which shows no loss beyond chance."
            )
        counts = {"losses": numeral(difference.losses), "gains": numeral(difference.gains)}
        return Gate("no_regression", FAIL if test.shows_loss else PASS, text % counts)

    outcome = check_regression(difference, policy.margin)
    if difference is None:
        text = _(
            "The policy has a margin, and no case can be compared with a baseline. "
            "Evaluate these answers with a baseline, or take the margin out of the policy."
        )
        return Gate("no_regression", outcome, text)
    text = _(
        "%(value)s against the baseline; with 95%% confidence, at least %(bound)s. "
        "The policy allows %(margin)s."
    )
    shares = {"value": difference.value, "bound": difference.lower_bound, "margin": -policy.margin}
    sentences = [text % {name: wording.points(share) for name, share in shares.items()}]
    if outcome == WAITING:
        sentences += _what_would_settle(difference, policy.margin)
    return Gate("no_regression", outcome, " ".join(sentences))


def _what_would_settle(difference: Difference, margin: float) -> Iterator[str]:
    if needed := cases_to_pass(difference, margin):
        text = ngettext(
            "Waiting will not settle this. At these rates it would pass with about %(count)s unrelated "
            "case that both releases answer, and there are %(now)s cases.",
            "Waiting will not settle this. At these rates it would pass with about %(count)s unrelated "
            "cases that both releases answer, and there are %(now)s cases.",
            needed,
        )
        yield text % {"count": numeral(needed), "now": numeral(difference.n)}
    else:
        yield _("At these rates more cases would not make it pass: it takes better answers.")
    if (enough := (floor(-difference.lower_bound * 1000) + 1) / 10) <= 100:
        yield _("These cases would pass a margin of %(points)s points.") % {"points": numeral(enough, "g")}


def _flips(report: EvaluationReport, policy: Policy) -> Gate | None:
    if (flips := report.flip_rate) is None:
        return None
    if policy.flips is not None:
        return _at_most("flips", flips, policy.flips)
    if report.flip_budget is None:
        # A flip is a tie, so a judge that always flips would never show a loss.
        text = _("Pairs that flip: %(count)s. Nothing limits them: set flips in the policy.")
        return Gate("flips", WAITING, text % {"count": numeral(flips.count)}) if flips.count else None
    if flips.value is not None:
        # The exam has shown this budget to hold, so a small batch need not show it again.
        outcome = FAIL if flips.value > report.flip_budget else PASS
        return Gate("flips", outcome, _measured(flips, report.flip_budget))
    if report.judge.is_imported:
        return Gate("flips", WAITING, _("No pair has a verdict in both orders, so flips cannot be counted."))
    return None


def _rejections(report: EvaluationReport, policy: Policy) -> Gate | None:
    """Each must come under a rule that could fail. A pass rate is one for them all."""
    if policy.pass_rate is not None:
        return None
    found, test, audit, causes = report.rejections, report.loss_test, report.audit, []
    if found.uncompared:
        text = ngettext(
            "%(count)s answer is rejected, with no baseline's verdict to compare it with.",
            "%(count)s answers are rejected, with no baseline's verdict to compare them with.",
            found.uncompared,
        )
        causes.append(text % {"count": numeral(found.uncompared)})
    if found.lost and policy.margin is None and not (test and test.could_show_loss):
        text = ngettext(
            "%(count)s answer is worse than in the baseline, which is too small to tell a loss from chance.",
            "%(count)s answers are worse than in the baseline, "
            "which is too small to tell a loss from chance.",
            found.lost,
        )
        causes.append(text % {"count": numeral(found.lost)})
    if found.level and test and not test.groups:
        text = ngettext(
            "%(count)s answer is rejected, and the baseline accepted none, so no loss could show.",
            "%(count)s answers are rejected, and the baseline accepted none, so no loss could show.",
            found.level,
        )
        causes.append(text % {"count": numeral(found.level)})
    if found.escaped and policy.escape_rate is None:
        text = ngettext(
            "People reject %(count)s answer that the judge accepted.",
            "People reject %(count)s answers that the judge accepted.",
            found.escaped,
        )
        causes.append(text % {"count": numeral(found.escaped)})
    if audit and audit.left_out and policy.escape_rate is None:
        causes.append(wording.audit_progress(audit))
    if causes:
        if report.triage:
            advice = _("To decide this, set a true pass rate (pass_rate) in the policy. It takes an audit.")
        else:
            advice = _("To decide this, set pass_rate in the policy.")
        return Gate("rejections", WAITING, " ".join([*causes, advice]))
    if audit and audit.waiting and policy.escape_rate is None:
        return Gate("rejections", WAITING, wording.audit_progress(audit))
    return None


def _past_cases(report: EvaluationReport, _policy: Policy) -> Gate | None:
    """Whatever the baseline made of them, and whatever the policy allows."""
    if (past := report.past) is None:
        return None
    facts = {"total": numeral(past.total), "failed": numeral(len(past.failed)), "ids": _some(past.failed)}
    if past.failed:
        text = _(
            "Past cases that are rejected or repeat their bad answer: %(failed)s of %(total)s (%(ids)s)."
        )
        return Gate("past_cases", FAIL, text % facts)
    if past.undecided:
        text = _("Past cases that are undecided or being audited: %(count)s of %(total)s.")
        return Gate("past_cases", WAITING, text % (facts | {"count": numeral(past.undecided)}))
    return Gate(
        "past_cases", PASS, _("Past cases with a new answer that is accepted: all %(total)s.") % facts
    )


def _missing_cases(report: EvaluationReport, policy: Policy) -> Gate | None:
    if not report.missing:
        return None
    retired = set(policy.retired)
    owed = [case_id for case_id in report.missing if retired.isdisjoint([case_id, unprefixed_id(case_id)])]
    if not owed:
        text = _("Cases of the baseline that the policy retires: %(count)s.")
        return Gate("missing_cases", PASS, text % {"count": numeral(len(report.missing))})
    text = _(
        "Cases of the baseline that these answers lack, or have with another input: %(count)s (%(ids)s). "
        "Answer them, or list their ids as retired in the policy."
    )
    return Gate("missing_cases", WAITING, text % {"count": numeral(len(owed)), "ids": _some(owed)})


def _other_audits(report: EvaluationReport, _policy: Policy) -> Gate | None:
    """What another evaluation's finds will count here too."""
    if not (waiting := [one for one in report.other_audits if one.evaluation and one.same_answers]):
        return None
    text = _("Answers that are also in the open audit of evaluation %(number)d: %(count)s.")
    sentences = [text % {"number": one.evaluation, "count": numeral(one.same_answers)} for one in waiting]
    return Gate("other_audits", WAITING, " ".join([*sentences, _("Finish that audit, or end it early.")]))


def _outcome(*, fails: bool, is_proved: bool) -> Outcome:
    if fails:
        return FAIL
    return PASS if is_proved else WAITING


def _some(ids: Sequence[str]) -> str:
    return listed(ids[:IDS_SHOWN]) + ("…" if len(ids) > IDS_SHOWN else "")


def _at_most(name: str, rate: Rate, most: float) -> Gate:
    outcome = check_budget(rate, most)
    return Gate(name, outcome, _measured(rate, most) + _too_few(outcome))


def _measured(rate: Rate, most: float) -> str:
    if rate.value is None:
        return _("No cases. The budget is %(limit)s.") % {"limit": limit(most)}
    facts = {"value": percent(rate.value, most), "basis": basis_of(rate), "limit": limit(most)}
    return _("%(value)s (%(basis)s). The budget is %(limit)s.") % facts


def _at_least(outcome: Outcome, value: float | None, basis: str, least: float) -> Gate:
    if value is None:
        finding = _("Undefined (no cases). The policy asks for %(limit)s.") % {"limit": limit(least)}
    else:
        facts = {"value": percent(value), "basis": basis, "limit": limit(least)}
        finding = _("%(value)s (%(basis)s). The policy asks for %(limit)s.") % facts
    return Gate("pass_rate", outcome, finding + _too_few(outcome))


def _too_few(outcome: Outcome) -> str:
    return " " + _("It takes more cases to be sure.") if outcome == WAITING else ""
