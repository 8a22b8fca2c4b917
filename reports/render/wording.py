"""The report's figures and findings in words, so that every format says the same."""

from collections.abc import Iterable
from math import ceil

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from common.language.formats import numeral, respelled
from common.language.punctuation import in_brackets, semicolon
from common.text import listed, quoted
from judging.wording import how_far
from labeling.models import Case
from reports.calibration.schema import BudgetCheck, Report
from reports.exams.schema import Provisional
from reports.render.count_notes import counted_note, counted_notes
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
            return numeral(share, f".{digits}%")
    if 0 < share < 0.0005:
        return respelled("<0.1%")
    return respelled(">99.9%") if 0.9995 <= share < 1 else numeral(share, ".1%")


def limit(share: float) -> str:
    return respelled(f"{share * 100:g}%")


def value_of(figure: Figure) -> str:
    if figure.value is None:
        return _("withheld") if figure.reason == Undefined.WITHHELD else _("undefined")
    return percent(figure.value) if isinstance(figure, Rate) else numeral(figure.value, "z.3f")


def interval_of(figure: Figure) -> str:
    """Or, where there is no figure, the reason."""
    if figure.reason:
        reasons = {Undefined.NO_CASES: _("no cases"), Undefined.ONE_CLASS: _("every answer is the same")}
        return reasons.get(figure.reason, "")
    if isinstance(figure, Coefficient) or figure.low is None or figure.high is None:
        return ""
    low, high = (
        percent(end) if isinstance(figure, Rate) else numeral(end, "z.3f")
        for end in (figure.low, figure.high)
    )
    return _("%(low)s to %(high)s") % {"low": low, "high": high}


def count_of(rate: Rate) -> str:
    return _("%(count)s of %(n)s") % {"count": numeral(rate.count), "n": numeral(rate.n)}


def basis_of(figure: Figure) -> str:
    """What stands beside every figure: its count and interval, or why it has none."""
    count = count_of(figure) if isinstance(figure, Rate) and figure.n else ""
    return semicolon().join(filter(None, [count, interval_of(figure)]))


def with_basis(figure: Figure) -> str:
    return value_of(figure) + in_brackets(basis_of(figure))


def headline(report: Report) -> str:
    rate, budget = report.false_accept_rate, report.budget("false_accept")
    if not report.has_judge:
        if report.humans.raw_agreement.value is None:
            return _("No case has two votes, so nothing shows how well people agree with each other.")
        return _("People agree in %(share)s of all pairs of votes.") % {
            "share": percent(report.humans.raw_agreement.value)
        }
    if report.scope == "dev" and not report.cases.total:
        return _("No case is set aside for tuning (the dev split) yet, so nothing can be said of this judge.")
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
    return _("This judge lets through %(share)s of bad answers.") % {"share": percent(rate.value)}


def lead(report: Report) -> str:
    sentences = []
    if (rate := report.false_accept_rate).value is not None:
        text = ngettext(
            "It accepted %(accepted)s of %(count)s answer that people reject, so the true rate is likely "
            "%(low)s to %(high)s (95%% interval).",
            "It accepted %(accepted)s of %(count)s answers that people reject, so the true rate is "
            "likely %(low)s to %(high)s (95%% interval).",
            rate.n,
        )
        counts = {"accepted": numeral(rate.count), "count": numeral(rate.n)}
        sentences.append(text % (counts | {"low": percent(rate.low or 0), "high": percent(rate.high or 0)}))
    if (rate := report.false_reject_rate).value is not None:
        text = _("It rejected %(rate)s of good answers (%(basis)s).")
        sentences.append(text % {"rate": value_of(rate), "basis": basis_of(rate)})
    if report.can_defer and report.deferred_rate.value is not None:
        rate = report.deferred_rate
        text = _(
            "It leaves %(rate)s of cases to people (%(basis)s). "
            "These figures assume that people get those right."
        )
        sentences.append(text % {"rate": value_of(rate), "basis": basis_of(rate)})
    return " ".join(sentences)


def beside_a_person(report: Report) -> str:
    both = report.beside_one_person
    if both is None or both.person.false_accept_rate.value is None:
        return ""
    text = _(
        "People differ too. "
        "One person lets through %(person_rate)s of what another rejects, and this judge %(judge_rate)s of "
        "the same. That is only for comparison: no budget applies to it."
    )
    return text % {
        "person_rate": value_of(both.person.false_accept_rate),
        "judge_rate": value_of(both.judge.false_accept_rate),
    }


def on_steps(report: Report) -> str:
    if (steps := report.step_agreement) is None:
        return ""
    sentences = []
    if steps.same.n:
        text = _(
            "The judge names the same first wrong step as people in %(same)s of %(total)s: %(rate)s "
            "(%(interval)s)."
        )
        counts = {"same": numeral(steps.same.count), "total": numeral(steps.same.n)}
        sentences.append(
            text % (counts | {"rate": value_of(steps.same), "interval": interval_of(steps.same)})
        )
    if steps.unsettled:
        sentences.append(
            _("Conversations left out because voters marked different steps: %(count)s.")
            % {"count": numeral(steps.unsettled)}
        )
    return " ".join(sentences)


def provisional_in_words(proved: Provisional) -> str:
    texts = {
        "false_accept": _(
            "Provisional: with 95%% confidence, this judge lets through at most %(share)s of bad answers."
        ),
        "false_reject": _("It rejects at most %(share)s of good ones."),
        "unscored": _("It leaves at most %(share)s unscored."),
        "deferred": _("It defers at most %(share)s to people."),
        "flips": _("It flips at most %(share)s of pairs when their order is swapped."),
    }
    # Rounded up, so that no more is claimed than was proved.
    bounds = {name: percent(ceil(round(bound * 1000, 6)) / 1000) for name, bound in proved.bounds.items()}
    sentences = [text % {"share": bounds.pop(name)} for name, text in texts.items() if name in bounds]
    for name, bound in bounds.items():
        text = _("In the slice %(slice)s, it lets through at most %(share)s of bad answers.")
        sentences.append(text % {"slice": name.removeprefix("false_accept "), "share": bound})
    if proved.more_labels is None:
        sentences.append(_("A rate is right at its budget, so more labels are unlikely to prove it."))
    else:
        text = ngettext(
            "About %(count)s more test label should prove its budgets.",
            "About %(count)s more test labels should prove its budgets.",
            proved.more_labels,
        )
        sentences.append(text % {"count": numeral(proved.more_labels)})
    return " ".join(sentences)


def scope_of(report: Report) -> str:
    total = report.cases.total
    if report.scope == "dev":
        text = ngettext("%(count)s dev case", "%(count)s dev cases", total)
    elif report.scope == "test":
        text = ngettext("%(count)s test case", "%(count)s test cases", total)
    else:
        text = ngettext("%(count)s case", "%(count)s cases", total)
    return text % {"count": numeral(total)}


def outcome_name(outcome: Outcome) -> str:
    names = {
        Outcome.PASS: pgettext("outcome", "Pass"),
        Outcome.FAIL: pgettext("outcome", "Fail"),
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
    return _with_slice(names[check.name], check)


def budgets_listed(checks: Iterable[BudgetCheck]) -> str:
    names = {
        "false_accept": pgettext("in a list of budgets", "false accepts"),
        "false_reject": pgettext("in a list of budgets", "false rejects"),
        "unscored": pgettext("in a list of budgets", "unscored"),
        "deferred": pgettext("in a list of budgets", "deferred"),
        "flips": pgettext("in a list of budgets", "flips"),
    }
    return listed(_with_slice(names[check.name], check) for check in checks)


def _with_slice(name: str, check: BudgetCheck) -> str:
    """The slice is named as its judge file names it."""
    where = listed(f"{field} = {value}" for field, value in check.where.items())
    return name + in_brackets(where)


def budget_finding(check: BudgetCheck) -> str:
    rate = check.rate
    if rate.reason == Undefined.WITHHELD:
        return _("Its figure is withheld, as it could give away the verdicts on a few test cases.")
    if rate.upper_bound is None or rate.lower_bound is None:
        return (
            _("No bad answer with a verdict is in this slice.")
            if check.where
            else _("No case to measure it on.")
        )
    upper = percent(rate.upper_bound, check.limit)
    if check.outcome == Outcome.PASS:
        return _("At most %(share)s, with 95%% confidence.") % {"share": upper}
    if check.outcome == Outcome.NOT_ENOUGH_EVIDENCE:
        finding = _("Within budget on these cases, but it could be as high as %(share)s.") % {"share": upper}
        if rate.count:
            return finding
        independent, needed = int(round(rate.effective_n or 0, 6)), cases_needed(check.limit)
        if independent == rate.n:
            text = ngettext(
                "It takes %(count)s independent case, and has %(cases)s.",
                "It takes %(count)s independent cases, and has %(cases)s.",
                needed,
            )
        else:
            text = ngettext(
                "It takes %(count)s independent case, and these %(cases)s, being related, count as "
                "%(independent)s.",
                "It takes %(count)s independent cases, and these %(cases)s, being related, count as "
                "%(independent)s.",
                needed,
            )
        counts = {"count": needed, "cases": rate.n, "independent": independent}
        return f"{finding} " + text % {name: numeral(count) for name, count in counts.items()}
    if rate.lower_bound > check.limit:
        return _("Over budget, by more than chance.")
    return _("Over budget on these cases.")


def unscored_range(report: Report) -> list[str]:
    """What each rate would be, had the judge been right on all the unscored cases, or wrong on all."""
    ranges = {
        _(
            "With the unscored cases, false accepts would be %(best)s at best and %(worst)s at worst."
        ): report.unscored_range.false_accept_rate,
        _(
            "With the unscored cases, false rejects would be %(best)s at best and %(worst)s at worst."
        ): report.unscored_range.false_reject_rate,
    }
    return [
        text % {"best": with_basis(ends.best), "worst": with_basis(ends.worst)}
        for text, ends in ranges.items()
        if ends.best.count != ends.worst.count
    ]


def still_being_answered(criteria: list[str]) -> str:
    text = _(
        "These figures leave out %(criteria)s, which people are still answering. Once they have "
        "finished, you can see the single cases again."
    )
    return text % {"criteria": listed(map(quoted, criteria))}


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
    is_test = report.scope == "test"
    return notes + counted_notes(
        unplaced=counts.unplaced,
        withdrawn=0 if is_test else counts.withdrawn,
        withdrawn_from_test=counts.withdrawn if is_test else 0,
        examples=counts.examples,
        disputed=counts.disputed,
        excluded=counts.excluded,
        unlabelled=0 if report.exam else counts.unlabelled,
        unlabelled_in_lock=counts.unlabelled if report.exam else 0,
        unscored=counts.unscored,
        cut=report.usage.looks_cut if report.usage else 0,
    )


def not_blind(count: int) -> str:
    return counted_note("not_blind", count)


def caveats(report: Report) -> list[str]:
    notes, rate = [], report.false_accept_rate
    if report.scope == "dev":
        notes.append(
            _(
                "These are dev cases, on which a judge is tuned. "
                "The test cases are held back for its final check, the exam."
            )
        )
    if report.scope == "all" and report.project and report.cases.scored:
        notes.append(
            _(
                "The cases are not split into some for tuning and some for a final check, the exam. "
                "Those that are counted here can no longer be a fair test."
            )
        )
    if report.pairwise:
        notes.append(
            _("A good answer here is a candidate that people prefer, and that fails no critical criterion.")
        )
    if rate.effective_n is not None and round(rate.effective_n) < rate.n:
        text = ngettext(
            "Related cases, such as answers to one question, tend to share their errors, so the "
            "%(count)s bad answer counts as %(independent)s independent ones.",
            "Related cases, such as answers to one question, tend to share their errors, so the "
            "%(count)s bad answers count as %(independent)s independent ones.",
            rate.n,
        )
        notes.append(text % {"count": numeral(rate.n), "independent": numeral(rate.effective_n, ",.0f")})
    if report.votes_per_case == 1:
        notes.append(_("A single vote settles a case here, so nobody has checked those labels."))
    if report.shows_ac1:
        notes.append(
            _(
                "Most cases have the same label, which holds kappa down. "
                "Gwet's AC1, a measure of agreement that allows for this, is shown beside it."
            )
        )
    notes += counted_notes(uncertain=report.humans.uncertain, not_blind=report.votes_not_blind)
    if report.humans.pairs and report.settled_by[Case.SettledBy.VOTES]:
        notes.append(
            _(
                "A higher kappa does not make the judge better than a person. "
                "The judge is compared with the final labels, and people with each other before any ruling."
            )
        )
    if len(report.humans.pairs) > 1:
        notes.append(
            _(
                "People voted on different cases. "
                "Alpha measures how well the whole team agrees, and kappa how well two people do."
            )
        )
    notes += counted_notes(retried=report.retried, slices_withheld=report.slices_withheld)
    if len(report.judge.answered_by) > 1:
        notes.append(
            _("More than one model answered: %(models)s.") % {"models": listed(report.judge.answered_by)}
        )
    if report.unsliced_fields:
        notes.append(
            _("These columns have too many different values to group the cases by: %(columns)s.")
            % {"columns": listed(report.unsliced_fields)}
        )
    if report.cases.labelled:
        text = _(
            "Of the labels, %(unanimous)s come from unanimous votes, "
            "%(ruled)s from rulings and %(imported)s from a file."
        )
        notes.append(text % {way: numeral(count) for way, count in report.settled_by.items()})
    return notes
