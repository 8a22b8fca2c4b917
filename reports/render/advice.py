"""What a report means for the person who reads it, and what they should do next."""

from collections.abc import Iterable

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import numeral
from common.text import listed
from judging.wording import way_to_finish
from reports.calibration.schema import BudgetCheck, Report, SamplePlan, Score
from reports.exams.schema import ExamFacts
from reports.models import Reading, SpentBy
from reports.render.wording import basis_of, budget_name, limit, percent, provisional_in_words, value_of
from stats.budgets import Outcome
from stats.planning import cases_needed
from stats.rates import RISK
from stats.scores import Point
from stats.undefined import Undefined

# An area under the ROC curve that is this low is seldom chance.
BACKWARDS = 0.25


def verdict(report: Report) -> str:
    if not report.has_judge:
        return _(
            "No verdicts were given. "
            "To test a judge against these people, add a column of its verdicts, and say which it is."
        )
    if not report.cases.labelled:
        return _("Label some cases first.")
    if report.last_exam and report.has_failed_exam:
        return _("Do not rely on it: it failed exam %d, on the test cases.") % report.last_exam.number
    if report.stale:
        return _("Do not rely on it: its exam is stale.")
    if report.provisional:
        return provisional_in_words(report.provisional)
    if report.unfinished and not report.judge.rubric_outdated:
        return _("It is too early to tell how good it is on these cases.")
    if not (report.cases.scored or report.unfinished):
        return _("Run it, or import its verdicts. If they are unscored, the causes are below.")
    if report.score and report.score.auc is not None and report.score.auc < BACKWARDS:
        if report.score.lower_is_better:
            return _(
                "Its scores run backwards: good answers get the higher ones. Take out `lower_is_better`."
            )
        return _("Its scores run backwards. If a lower score is better, set `lower_is_better`.")
    if report.outcome is None:
        return _(
            "It has no budgets, so it can neither pass nor fail. "
            "Edit the judge to set the highest error rates that you would tolerate."
        )
    if report.pairwise and report.pairwise.void:
        return _("The result is void: its verdict too often depends on which answer it reads first.")
    if report.judge.rubric_outdated:
        return _("Do not rely on it: it answers an older rubric.")
    names = _names(check for check in report.budgets if check.outcome == report.outcome)
    if report.outcome == Outcome.FAIL:
        return _("Do not rely on it yet. Over budget: %s.") % names
    if report.last_exam and report.last_exam.outcome == Outcome.PASS:
        return _("None of its rates is over budget on these dev cases.")
    if report.outcome == Outcome.NOT_ENOUGH_EVIDENCE:
        return _("It may be good enough, but these cases are too few to show it. In doubt: %s.") % names
    if report.exam and report.exam.overridden:
        return _(
            "It passed its exam, but on spent test cases: they were used before, so it may have been "
            "tuned on them."
        )
    if report.exam:
        return _("It passed its exam: it is within every budget, on cases that were held back from tuning.")
    return _("It is within every budget on these cases, which it may have been tuned on.")


def next_step(report: Report) -> str:
    if report.stale:
        return " ".join(
            [*report.stale, _("Make a new version, or lock the test cases again, and then take a new exam.")]
        )
    if report.unfinished and report.cases.labelled and not report.judge.rubric_outdated:
        return way_to_finish(report.unfinished)
    if report.outcome is None or not report.cases.scored or report.judge.rubric_outdated:
        return ""
    if report.last_exam and report.last_exam.outcome == Outcome.PASS:
        return _("It passed exam %d, on the test cases.") % report.last_exam.number
    if report.outcome == Outcome.FAIL or report.has_failed_exam:
        if report.exam:
            return _("Read its mistakes on the dev cases. Then improve it, or combine it with other judges.")
        return _("Read its mistakes below. Then improve it, or combine it with other judges.")
    if report.provisional:
        return ""
    if report.pairwise and report.budget("flips") and not report.pairwise.pairs:
        return _("Judge each pair in both orders, to count its flips: verdicts that change with the order.")
    if empty := [
        check for check in report.budgets if check.where and check.rate.reason == Undefined.NO_CASES
    ]:
        text = _("No bad answer here counts towards: %s. Check the spelling, or label such cases.")
        return text % _names(empty)
    if report.last_exam:
        text = _("Exam %d gave not enough evidence. Label and lock more test cases, and take it again.")
        return text % report.last_exam.number
    if report.out_of_reach:
        return out_of_reach(report)
    if report.outcome == Outcome.NOT_ENOUGH_EVIDENCE and not _lock_may_settle_it(report):
        return _more_cases(report)
    if missing := report.missing_budgets:
        return _(
            "To be frozen for use on releases, it also needs these budgets, in a new version: %s."
        ) % listed(missing)
    if report.outcome == Outcome.NOT_ENOUGH_EVIDENCE:
        return _(
            "The locked test split is large enough to tell, so take the exam: its final check, on cases "
            "that were held back."
        )
    if report.exam is None:
        return (
            _("Take the exam. That is its final check, on cases that were held back.")
            if report.scope == "dev"
            else _("Confirm that in an exam, on cases that it has not been tuned on.")
        )
    if unread := report.exam.unread:
        text = ngettext(
            "Read its %d false accept, then freeze it.", "Read its %d false accepts, then freeze it.", unread
        )
        return text % unread
    return _("It is fit to be frozen. That fixes this version for use on releases.")


def out_of_reach(report: Report) -> str:
    text = _(
        "Lock more test cases before an exam. "
        "Even if it made no error, there are too few to prove these budgets: %s."
    )
    return text % _names(report.out_of_reach)


def _names(checks: Iterable[BudgetCheck]) -> str:
    return listed(name[0].lower() + name[1:] for name in map(budget_name, checks))


def _in_doubt(report: Report) -> list[BudgetCheck]:
    return [check for check in report.budgets if check.outcome == Outcome.NOT_ENOUGH_EVIDENCE]


def _lock_may_settle_it(report: Report) -> bool:
    """The plan covers false accepts. Any other budget in doubt must have been measured, with no error."""
    if not (report.plan and report.plan.of_lock and report.plan.more_rejected == 0):
        return False
    others = [check.rate for check in _in_doubt(report) if check != report.budget("false_accept")]
    return all(rate.value == 0 for rate in others)


def _more_cases(report: Report) -> str:
    in_doubt = {check.name for check in _in_doubt(report)}
    if "false_accept" in in_doubt:
        step = _("Label more cases, above all bad answers.")
    elif "false_reject" in in_doubt:
        step = _("Label more cases, above all good answers.")
    else:
        step = _("Label more cases.")
    return f"{step} " + _("Then lock them, and take the exam again.") if report.exam else step


def exam_notes(exam: ExamFacts) -> list[str]:
    notes = [
        _("This is exam %(number)d, and attempt %(attempt)d on these test cases (lock %(lock)d).")
        % vars(exam)
    ]
    if exam.attempt > 1:
        text = _(
            "Each exam has a 5%% risk of passing a judge that is over budget, so by now that is up to %s."
        )
        notes.append(text % limit(min(RISK * exam.attempt, 1)))
    if exam.overridden:
        notes += [str(SpentBy(kind).label) for kind in exam.overridden]
        notes.append(_("The exam was taken all the same, because: %s") % exam.override_reason)
    if count := len(exam.corrections):
        text = ngettext(
            "%d test label was corrected after an earlier exam.",
            "%d test labels were corrected after an earlier exam.",
            count,
        )
        notes.append(text % count)
    return notes


def reading_tally(exam: ExamFacts) -> list[tuple[str, int]]:
    read = [(str(Reading.Cause(cause).label), count) for cause, count in exam.causes.items()]
    return [*read, (_("Not read yet"), exam.unread)]


def plan_in_words(plan: SamplePlan) -> list[str]:
    figures = {
        "budget": limit(plan.budget),
        "rate": percent(plan.assumed_rate, plan.budget),
        "fewest": numeral(plan.fewest_rejected),
        "needed": numeral(plan.rejected_needed or 0),
        "have": numeral(plan.rejected_at_hand),
        "more": numeral(plan.more_rejected or 0),
        "cases": numeral(plan.more_cases or 0),
    }
    sentences = [
        _(
            "A budget of %(budget)s takes at least %(fewest)s bad answers to prove, with no false "
            "accept among them."
        )
    ]
    if plan.fewest_rejected > cases_needed(plan.budget):
        sentences.append(_("That allows for related cases, which tend to share their errors."))
    if plan.rejected_needed is None:
        sentences.append(
            _("At a true rate of %(rate)s, more cases will not help: the judge must get better.")
        )
    else:
        sentences.append(_("If the true rate is %(rate)s, about %(needed)s give an 80%% chance of passing."))
        sentences.append(
            _("The locked test split has %(have)s.") if plan.of_lock else _("There are %(have)s here.")
        )
        if not plan.more_rejected:
            sentences.append(_("That is enough."))
        elif plan.more_cases:
            sentences.append(
                _("It needs %(more)s more, which takes %(cases)s more cases if bad answers stay as common.")
            )
        else:
            sentences.append(_("It needs %(more)s more."))
    return [sentence % figures for sentence in sentences]


def score_in_words(report: Report) -> list[str]:
    score, budget = report.score, report.budget("false_accept")
    if score is None:
        return []
    area = {"value": value_of(score.area), "basis": basis_of(score.area)}
    sentences = [
        _(
            "The area under the ROC curve is %(value)s (%(basis)s). "
            "It says how well the scores tell good answers from bad: 1 is perfect, and 0.5 is a coin "
            "toss."
        )
        % area
    ]
    if not score.curve:
        return sentences
    if budget and score.safest:
        facts = {"budget": limit(budget.limit), "point": _point(score.safest)}
        sentences.append(
            _("The most lenient threshold that is safely within the budget of %(budget)s is %(point)s.")
            % facts
        )
        if (other := report.budget("false_reject")) and score.safest.false_reject > other.limit:
            text = _("That is over the false reject budget of %s, so no threshold meets both.")
            sentences.append(text % limit(other.limit))
    elif budget:
        sentences.append(
            _(
                "No threshold is safe: whichever you choose, these cases cannot show a false accept rate "
                "within %s."
            )
            % limit(budget.limit)
        )
    if score.costs:
        sentences.append(_cheapest(score))
        if budget and score.cheapest and score.cheapest.false_accept > budget.limit:
            sentences.append(_("That is over the false accept budget of %s.") % limit(budget.limit))
    return sentences


def _cheapest(score: Score) -> str:
    assert score.costs
    facts = {
        "accept": f"{score.costs.false_accept:g}",
        "reject": f"{score.costs.false_reject:g}",
        "share": limit(score.costs.bad_share),
    }
    given = (
        _("If a false accept costs %(accept)s, a false reject %(reject)s, and %(share)s of answers are bad,")
        % facts
    )
    if score.cheapest is None:
        return f"{given} " + _("no threshold is cheaper than rejecting everything.")
    return f"{given} " + _("the cheapest threshold is %s.") % _point(score.cheapest)


def _point(point: Point) -> str:
    return _("%(threshold)s, with %(far)s false accepts and %(frr)s false rejects") % {
        "threshold": repr(point.threshold).removesuffix(".0"),
        "far": percent(point.false_accept),
        "frr": percent(point.false_reject),
    }
