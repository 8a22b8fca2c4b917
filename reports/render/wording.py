"""The report's figures and findings in words, so that every format says the same."""

from math import ceil

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.text import listed, quoted
from judging.wording import how_far
from labeling.models import Case
from reports.calibration.schema import BudgetCheck, Provisional, Report
from stats.agreement import Coefficient, Kappa
from stats.budgets import Outcome
from stats.planning import cases_needed
from stats.rates import Rate
from stats.scales import Estimate
from stats.undefined import Undefined

Figure = Rate | Kappa | Coefficient | Estimate


def percent(share: float, budget: float | None = None) -> str:
    """Never rounded to none or all when it is neither, nor down into a budget that it is over."""
    if budget is not None and share > budget:
        digits = next((digits for digits in range(1, 9) if round(share, digits + 2) > budget), 9)
        if digits > 1:
            return f"{share:.{digits}%}"
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def limit(share: float) -> str:
    return f"{share * 100:g}%"


def value_of(figure: Figure) -> str:
    if figure.value is None:
        return _("withheld") if figure.reason == Undefined.WITHHELD else _("undefined")
    return percent(figure.value) if isinstance(figure, Rate) else f"{figure.value:z.3f}"


def interval_of(figure: Figure) -> str:
    """Or, where there is no figure, the reason."""
    if figure.reason:
        reasons = {Undefined.NO_CASES: _("no cases"), Undefined.ONE_CLASS: _("every answer is the same")}
        return reasons.get(figure.reason, "")
    if isinstance(figure, Coefficient) or figure.low is None or figure.high is None:
        return ""
    low, high = (
        percent(end) if isinstance(figure, Rate) else f"{end:z.3f}" for end in (figure.low, figure.high)
    )
    return _("%(low)s to %(high)s") % {"low": low, "high": high}


def count_of(rate: Rate) -> str:
    return _("%(count)s of %(n)s") % {"count": f"{rate.count:,}", "n": f"{rate.n:,}"}


def basis_of(figure: Figure) -> str:
    """What stands beside every figure: its count and interval, or why it has none."""
    count = count_of(figure) if isinstance(figure, Rate) and figure.n else ""
    return "; ".join(filter(None, [count, interval_of(figure)]))


def headline(report: Report) -> str:
    rate, budget = report.false_accept_rate, report.budget("false_accept")
    if not report.has_judge:
        if report.humans.raw_agreement.value is None:
            return _("No case has two votes, so nothing shows how well people agree with each other.")
        return _("People agree in %s of all pairs of votes.") % percent(report.humans.raw_agreement.value)
    if report.scope == "dev" and not report.cases.total:
        return _("No case is in the dev split yet, so nothing can be said of this judge.")
    if report.unfinished and report.cases.total:
        return how_far(report.unfinished)
    if not report.cases.labelled:
        return _("No case has a label yet, so nothing can be said of this judge.")
    if not report.cases.scored:
        return _("This judge has no usable verdict on any labelled case.")
    if rate.value is None:
        return _("No bad answer has a verdict, so nothing shows whether this judge catches them.")
    if budget:
        figures = {"rate": percent(rate.value, budget.limit), "budget": limit(budget.limit)}
        return _("This judge lets through %(rate)s of bad answers; the budget is %(budget)s.") % figures
    return _("This judge lets through %s of bad answers.") % percent(rate.value)


def lead(report: Report) -> str:
    sentences = []
    if report.false_accept_rate.value is not None:
        figures = {
            "count": count_of(report.false_accept_rate),
            "interval": interval_of(report.false_accept_rate),
        }
        sentences.append(
            _("It accepted %(count)s answers that people reject (95%% interval %(interval)s).") % figures
        )
    if report.false_reject_rate.value is not None:
        rate = report.false_reject_rate
        figures = {"rate": value_of(rate), "count": count_of(rate), "interval": interval_of(rate)}
        sentences.append(_("It rejected %(rate)s of good answers (%(count)s; %(interval)s).") % figures)
    if report.can_defer and report.deferred_rate.value is not None:
        rate = report.deferred_rate
        text = _("It leaves %(rate)s of cases to people (%(basis)s), who are taken to be right on those.")
        sentences.append(text % {"rate": value_of(rate), "basis": basis_of(rate)})
    return " ".join(sentences)


def beside_a_person(report: Report) -> str:
    both = report.beside_one_person
    if both is None or both.person.false_accept_rate.value is None:
        return ""
    text = _(
        "One person lets through %(person)s of what another rejects, and this judge %(judge)s of the same. "
        "That is vote against vote, so it is no budget."
    )
    return text % {name: value_of(rates.false_accept_rate) for name, rates in vars(both).items()}


def on_steps(report: Report) -> str:
    if (steps := report.step_agreement) is None:
        return ""
    sentences = []
    if steps.same.n:
        text = _("The judge names the same first wrong step as people in %(count)s: %(rate)s (%(interval)s).")
        sentences.append(
            text
            % {
                "count": count_of(steps.same),
                "rate": value_of(steps.same),
                "interval": interval_of(steps.same),
            }
        )
    if steps.unsettled:
        sentences.append(
            _("Conversations left out because voters marked different steps: %d.") % steps.unsettled
        )
    return " ".join(sentences)


def provisional_in_words(proved: Provisional) -> str:
    texts = {
        "false_accept": _("lets through at most %s of bad answers"),
        "false_reject": _("rejects at most %s of good ones"),
        "unscored": _("leaves at most %s unscored"),
        "deferred": _("defers at most %s"),
        "flips": _("flips at most %s of pairs"),
    }
    # Rounded up, so that no more is claimed than was proved.
    bounds = {name: percent(ceil(round(bound * 1000, 6)) / 1000) for name, bound in proved.bounds.items()}
    parts = [text % bounds.pop(name) for name, text in texts.items() if name in bounds]
    parts += [
        _("has %(name)s at most %(bound)s") % {"name": name, "bound": bound} for name, bound in bounds.items()
    ]
    sentences = [_("Provisional: with 95%% confidence, this judge %s.") % listed(parts)]
    if proved.more_labels is None:
        sentences.append(_("A rate is right at its budget, so more labels are unlikely to prove it."))
    else:
        sentences.append(_("About %s more test labels should prove its budgets.") % f"{proved.more_labels:,}")
    return " ".join(sentences)


def scope_of(report: Report) -> str:
    total = report.cases.total
    if report.scope == "dev":
        text = ngettext("%s dev case", "%s dev cases", total)
    elif report.scope == "test":
        text = ngettext("%s test case", "%s test cases", total)
    else:
        text = ngettext("%s case", "%s cases", total)
    return text % f"{total:,}"


def outcome_name(outcome: Outcome) -> str:
    names = {
        Outcome.PASS: _("Pass"),
        Outcome.FAIL: _("Fail"),
        Outcome.NOT_ENOUGH_EVIDENCE: _("Not enough evidence"),
    }
    return names[outcome]


def budget_name(check: BudgetCheck) -> str:
    names = {
        "false_accept": _("False accepts"),
        "false_reject": _("False rejects"),
        "unscored": _("Unscored"),
        "deferred": _("Deferred"),
        "flips": _("Flips"),
    }
    where = listed(f"{field} = {value}" for field, value in check.where.items())
    return f"{names[check.name]} ({where})" if where else names[check.name]


def budget_finding(check: BudgetCheck) -> str:
    rate = check.rate
    if rate.reason == Undefined.WITHHELD:
        return _("Its figure would tell a few cases' verdicts, alone or beside the others.")
    if rate.upper_bound is None or rate.lower_bound is None:
        return (
            _("No rejected case with a verdict has this metadata.")
            if check.where
            else _("No case to measure it on.")
        )
    upper = percent(rate.upper_bound, check.limit)
    if check.outcome == Outcome.PASS:
        return _("At most %s, with 95%% confidence.") % upper
    if check.outcome == Outcome.NOT_ENOUGH_EVIDENCE:
        finding = _("Within budget on these cases, but it could be as high as %s.") % upper
        if rate.count:
            return finding
        independent = int(round(rate.effective_n or 0, 6))
        text = (
            _("It takes %(needed)s independent cases, and has %(n)s.")
            if independent == rate.n
            else _("It takes %(needed)s independent cases, and these %(n)s, in groups, count as %(have)s.")
        )
        counts = {"needed": cases_needed(check.limit), "n": rate.n, "have": independent}
        return f"{finding} " + text % {name: f"{count:,}" for name, count in counts.items()}
    if rate.lower_bound > check.limit:
        return _("Over budget, by more than chance.")
    return _("Over budget on these cases.")


def unscored_range(report: Report) -> list[str]:
    """What each rate would be, had the judge been right on all the unscored cases, or wrong on all."""
    ranges = {
        _("false accepts"): report.unscored_range.false_accept_rate,
        _("false rejects"): report.unscored_range.false_reject_rate,
    }
    text = _("With the unscored cases, %(name)s would be %(best)s at best and %(worst)s at worst.")
    return [
        text
        % (
            {"name": name}
            | {side: f"{value_of(rate)} ({basis_of(rate)})" for side, rate in vars(ends).items()}
        )
        for name, ends in ranges.items()
        if ends.best.count != ends.worst.count
    ]


def still_being_answered(criteria: list[str]) -> str:
    text = _(
        "These figures leave out %s, which people are still answering. "
        "Once they have finished, you can see the single cases again."
    )
    return text % listed(map(quoted, criteria))


def left_out(report: Report) -> list[str]:
    """The cases that the rates do not cover. It stands right under the headline."""
    counts, notes = report.cases, []
    if report.criteria_left_out:
        notes.append(still_being_answered(report.criteria_left_out))
    if report.judge.rubric_outdated:
        notes.append(
            _(
                "The rubric has changed its meaning since this version was made, so it cannot pass. "
                "Add the judge again, or import its verdicts again, to follow it."
            )
        )
    if counts.unplaced:
        text = ngettext(
            "%s more case has no split, and is left out until you split again.",
            "%s more cases have no split, and are left out until you split again.",
            counts.unplaced,
        )
        notes.append(text % f"{counts.unplaced:,}")
    if counts.withdrawn and report.scope == "test":
        text = ngettext(
            "%s test case was withdrawn. It still counts if it was a mistake in an earlier exam.",
            "%s test cases were withdrawn. Those that were mistakes in an earlier exam still count.",
            counts.withdrawn,
        )
        notes.append(text % f"{counts.withdrawn:,}")
    elif counts.withdrawn:
        text = ngettext(
            "%s case was withdrawn, and is left out.",
            "%s cases were withdrawn, and are left out.",
            counts.withdrawn,
        )
        notes.append(text % f"{counts.withdrawn:,}")
    if counts.examples:
        text = ngettext(
            "%s case is an example in the judge's prompt, and is left out.",
            "%s cases are examples in the judge's prompt, and are left out.",
            counts.examples,
        )
        notes.append(text % f"{counts.examples:,}")
    if counts.disputed:
        text = ngettext(
            "%s disputed case is left out until it is ruled on. "
            "Disputes are the hard cases, so the judge may look better than it is.",
            "%s disputed cases are left out until they are ruled on. "
            "Disputes are the hard cases, so the judge may look better than it is.",
            counts.disputed,
        )
        notes.append(text % f"{counts.disputed:,}")
    if counts.excluded:
        text = ngettext(
            "%s case was excluded by a ruling.", "%s cases were excluded by rulings.", counts.excluded
        )
        notes.append(text % f"{counts.excluded:,}")
    if counts.unlabelled and report.exam:
        text = ngettext(
            "%s test case had no label when the lock was taken, and is left out.",
            "%s test cases had no label when the lock was taken, and are left out.",
            counts.unlabelled,
        )
        notes.append(text % f"{counts.unlabelled:,}")
    elif counts.unlabelled:
        text = ngettext(
            "%s case is left out because it has no label and too few votes, so its verdict is not shown.",
            "%s cases are left out because they have no label and too few votes, "
            "so their verdicts are not shown.",
            counts.unlabelled,
        )
        notes.append(text % f"{counts.unlabelled:,}")
    if counts.unscored:
        text = ngettext(
            "%s labelled case is unscored, and counts as neither accepted nor rejected.",
            "%s labelled cases are unscored, and count as neither accepted nor rejected.",
            counts.unscored,
        )
        notes.append(text % f"{counts.unscored:,}")
    if report.usage and (cut := report.usage.looks_cut):
        text = ngettext(
            "On %s case the server cut the prompt. Run the judge again, and it counts as unscored.",
            "On %s cases the server cut the prompt. Run the judge again, and they count as unscored.",
            cut,
        )
        notes.append(text % f"{cut:,}")
    return notes


def not_blind(count: int) -> str:
    text = ngettext(
        "%s vote was cast after its author had seen others' answers, and is left out of their agreement.",
        "%s votes were cast after their authors had seen others' answers, "
        "and are left out of their agreement.",
        count,
    )
    return text % f"{count:,}"


def caveats(report: Report) -> list[str]:
    notes, rate = [], report.false_accept_rate
    if report.scope == "dev":
        notes.append(_("These are dev cases, on which a judge is tuned. Only an exam scores the test cases."))
    if report.scope == "all" and report.project and report.cases.scored:
        notes.append(
            _("The cases are not split, so those that are counted here are no fresh test in an exam.")
        )
    if report.pairwise:
        notes.append(
            _("A good answer here is a candidate that people prefer, and that fails no critical criterion.")
        )
    if rate.effective_n is not None and round(rate.effective_n) < rate.n:
        text = _(
            "Cases in one group tend to share their errors, "
            "so the %(n)s bad answers count as %(effective)s independent ones."
        )
        notes.append(text % {"n": f"{rate.n:,}", "effective": f"{rate.effective_n:,.0f}"})
    if report.votes_per_case == 1:
        notes.append(_("A single vote settles a case here, so nobody has checked those labels."))
    if report.shows_ac1:
        notes.append(_("Most cases are of one class, which holds kappa down. Gwet's AC1 is shown beside it."))
    if uncertain := report.humans.uncertain:
        text = ngettext(
            "%s vote says uncertain, and is left out of the agreement between people.",
            "%s votes say uncertain, and are left out of the agreement between people.",
            uncertain,
        )
        notes.append(text % f"{uncertain:,}")
    if report.votes_not_blind:
        notes.append(not_blind(report.votes_not_blind))
    if report.humans.pairs and report.settled_by[Case.SettledBy.VOTES]:
        notes.append(
            _(
                "The judge is compared with settled labels, and people with each other before any ruling, "
                "so a judge with the higher kappa is not thereby better than a person."
            )
        )
    if len(report.humans.pairs) > 1:
        notes.append(
            _("People voted on different cases, so alpha speaks for the team, and kappa for a pair.")
        )
    if report.retried:
        text = ngettext(
            "%s case was asked again after an unscored reply, so more would be unscored in real use.",
            "%s cases were asked again after unscored replies, so more would be unscored in real use.",
            report.retried,
        )
        notes.append(text % f"{report.retried:,}")
    if report.slices_withheld:
        text = ngettext(
            "%s slice is withheld, as it would tell a few cases' verdicts, alone or beside the others.",
            "%s slices are withheld, as they would tell a few cases' verdicts, alone or beside the others.",
            report.slices_withheld,
        )
        notes.append(text % f"{report.slices_withheld:,}")
    if len(report.judge.answered_by) > 1:
        notes.append(_("More than one model answered: %s.") % listed(report.judge.answered_by))
    if report.unsliced_fields:
        notes.append(_("Too many different values to slice by: %s.") % listed(report.unsliced_fields))
    if report.cases.labelled:
        text = _(
            "Of the labels, %(unanimous)s come from unanimous votes, "
            "%(ruled)s from rulings and %(imported)s from a file."
        )
        notes.append(text % {way: f"{count:,}" for way, count in report.settled_by.items()})
    return notes
