"""What a report means for the person who reads it, and what they should do next."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.language.formats import numeral, respelled
from common.language.retelling import retold
from common.text import listed
from judging.wording import way_to_finish
from reports.calibration.schema import BudgetCheck, Report, SamplePlan, Score
from reports.exams.schema import ExamFacts
from reports.models import Reading, SpentBy
from reports.render.wording import basis_of, budgets_listed, limit, percent, provisional_in_words, value_of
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
        return _("Do not rely on it: it failed exam %(number)d, on the test cases.") % {
            "number": report.last_exam.number
        }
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
    names = budgets_listed(check for check in report.budgets if check.outcome == report.outcome)
    if report.outcome == Outcome.FAIL:
        return _("Do not rely on it yet. Over budget: %(budgets)s.") % {"budgets": names}
    if report.last_exam and report.last_exam.outcome == Outcome.PASS:
        return _("None of its rates is over budget on these dev cases.")
    if report.outcome == Outcome.NOT_ENOUGH_EVIDENCE:
        return _("It may be good enough, but these cases are too few to show it. In doubt: %(budgets)s.") % {
            "budgets": names
        }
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
            [
                *map(retold, report.stale),
                _("Make a new version, or lock the test cases again, and then take a new exam."),
            ]
        )
    if report.exam and report.exam.superseded_by:
        why = _("It did not pass its later exam %(number)d.") % {"number": report.exam.superseded_by}
        return " ".join([_("But it cannot be frozen."), why])
    if report.exam and report.exam.frozen:
        return _("It is frozen, and its manifest is current.")
    if report.unfinished and report.cases.labelled and not report.judge.rubric_outdated:
        return way_to_finish(report.unfinished)
    if report.outcome is None or not report.cases.scored or report.judge.rubric_outdated:
        return ""
    if report.last_exam and report.last_exam.outcome == Outcome.PASS:
        return _("It passed exam %(number)d, on the test cases.") % {"number": report.last_exam.number}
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
        text = _("No bad answer here counts towards: %(budgets)s. Check the spelling, or label such cases.")
        return text % {"budgets": budgets_listed(empty)}
    if report.last_exam:
        text = _(
            "Exam %(number)d gave not enough evidence. Label and lock more test cases, and take it again."
        )
        return text % {"number": report.last_exam.number}
    if report.out_of_reach:
        return out_of_reach(report)
    if report.outcome == Outcome.NOT_ENOUGH_EVIDENCE and not _lock_may_settle_it(report):
        return _more_cases(report)
    if missing := report.missing_budgets:
        return _(
            "To be frozen for use on releases, it also needs these budgets, in a new version: %(budgets)s."
        ) % {"budgets": listed(missing)}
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
            "Read its %(count)s false accept, then freeze it.",
            "Read its %(count)s false accepts, then freeze it.",
            unread,
        )
        return text % {"count": numeral(unread)}
    return _("It is fit to be frozen. That fixes this version for use on releases.")


def out_of_reach(report: Report) -> str:
    text = _(
        "Lock more test cases before an exam. Even if it made no error, there are too few to prove "
        "these budgets: %(budgets)s."
    )
    return text % {"budgets": budgets_listed(report.out_of_reach)}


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
            "Each exam has a 5%% risk of passing a judge that is over budget, so by now that is up to "
            "%(risk)s."
        )
        notes.append(text % {"risk": limit(min(RISK * exam.attempt, 1))})
    if exam.overridden:
        notes += [str(SpentBy(kind).label) for kind in exam.overridden]
        notes.append(
            _("The exam was taken all the same, because: %(reason)s") % {"reason": exam.override_reason}
        )
    if count := len(exam.corrections):
        text = ngettext(
            "%(count)s test label was corrected after an earlier exam.",
            "%(count)s test labels were corrected after an earlier exam.",
            count,
        )
        notes.append(text % {"count": numeral(count)})
    return notes


def reading_tally(exam: ExamFacts) -> list[tuple[str, int]]:
    read = [(str(Reading.Cause(cause).label), count) for cause, count in exam.causes.items()]
    return [*read, (_("Not read yet"), exam.unread)]


def plan_in_words(plan: SamplePlan) -> list[str]:
    text = ngettext(
        "A budget of %(budget)s takes at least %(count)s bad answer to prove, with no false accept "
        "among them.",
        "A budget of %(budget)s takes at least %(count)s bad answers to prove, with no false accept "
        "among them.",
        plan.fewest_rejected,
    )
    sentences = [text % {"budget": limit(plan.budget), "count": numeral(plan.fewest_rejected)}]
    if plan.fewest_rejected > cases_needed(plan.budget):
        sentences.append(_("That allows for related cases, which tend to share their errors."))
    rate = percent(plan.assumed_rate, plan.budget)
    if plan.rejected_needed is None:
        text = _("At a true rate of %(rate)s, more cases will not help: the judge must get better.")
        return [*sentences, text % {"rate": rate}]
    text = ngettext(
        "If the true rate is %(rate)s, about %(count)s bad answer gives an 80%% chance of passing.",
        "If the true rate is %(rate)s, about %(count)s bad answers give an 80%% chance of passing.",
        plan.rejected_needed,
    )
    sentences.append(text % {"rate": rate, "count": numeral(plan.rejected_needed)})
    return [*sentences, _at_hand(plan), _shortfall(plan)]


def _at_hand(plan: SamplePlan) -> str:
    count = plan.rejected_at_hand
    if plan.of_lock:
        text = ngettext(
            "The locked test split has %(count)s bad answer.",
            "The locked test split has %(count)s bad answers.",
            count,
        )
    else:
        text = ngettext("There is %(count)s bad answer here.", "There are %(count)s bad answers here.", count)
    return text % {"count": numeral(count)}


def _shortfall(plan: SamplePlan) -> str:
    if not plan.more_rejected:
        return _("That is enough.")
    text = ngettext(
        "It needs %(count)s more bad answer.", "It needs %(count)s more bad answers.", plan.more_rejected
    )
    needed = text % {"count": numeral(plan.more_rejected)}
    if not plan.more_cases:
        return needed
    text = ngettext(
        "That takes %(count)s more case if bad answers stay as common.",
        "That takes %(count)s more cases if bad answers stay as common.",
        plan.more_cases,
    )
    return " ".join([needed, text % {"count": numeral(plan.more_cases)}])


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
        text = _(
            "The most lenient threshold that is safely within the budget of %(budget)s is %(threshold)s, "
            "with %(false_accept_rate)s false accepts and %(false_reject_rate)s false rejects."
        )
        sentences.append(text % (_point(score.safest) | {"budget": limit(budget.limit)}))
        if (other := report.budget("false_reject")) and score.safest.false_reject > other.limit:
            text = _("That is over the false reject budget of %(budget)s, so no threshold meets both.")
            sentences.append(text % {"budget": limit(other.limit)})
    elif budget:
        sentences.append(
            _(
                "No threshold is safe: whichever you choose, these cases cannot show a false accept rate "
                "within %(budget)s."
            )
            % {"budget": limit(budget.limit)}
        )
    if score.costs:
        sentences.append(_cheapest(score))
        if budget and score.cheapest and score.cheapest.false_accept > budget.limit:
            sentences.append(
                _("That is over the false accept budget of %(budget)s.") % {"budget": limit(budget.limit)}
            )
    return sentences


def _cheapest(score: Score) -> str:
    assert score.costs
    facts = {
        "accept_cost": numeral(score.costs.false_accept, "g"),
        "reject_cost": numeral(score.costs.false_reject, "g"),
        "share": limit(score.costs.bad_share),
    }
    if score.cheapest is None:
        text = _(
            "If a false accept costs %(accept_cost)s, a false reject %(reject_cost)s, and %(share)s of "
            "answers are bad, no threshold is cheaper than rejecting everything."
        )
        return text % facts
    text = _(
        "If a false accept costs %(accept_cost)s, a false reject %(reject_cost)s, and %(share)s of "
        "answers are bad, the cheapest threshold is %(threshold)s, with %(false_accept_rate)s false "
        "accepts and %(false_reject_rate)s false rejects."
    )
    return text % (facts | _point(score.cheapest))


def _point(point: Point) -> dict[str, str]:
    return {
        "threshold": respelled(repr(point.threshold).removesuffix(".0")),
        "false_accept_rate": percent(point.false_accept),
        "false_reject_rate": percent(point.false_reject),
    }
