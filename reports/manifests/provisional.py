"""Freezing what an exam did prove, when every rate is within its budget and only evidence is short."""

import json
from math import ceil

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from reports.calibration.schema import BudgetCheck, Report
from reports.exams.schema import Provisional
from reports.models import Exam
from stats.budgets import Outcome
from stats.planning import plan

FEWEST_BAD_ANSWERS = 20


def why_not_provisional(report: Report) -> str:
    """Of an exam that failed no budget. Empty if nothing stands in the way."""
    if any(check.rate.value is None for check in report.budgets):
        return _("A provisional freeze needs a figure for every budget.")
    if (independent := int(round(report.false_accept_rate.effective_n or 0, 6))) < FEWEST_BAD_ANSWERS:
        text = ngettext(
            "A provisional freeze needs %(count)d independent bad answer, and the exam had %(had)d.",
            "A provisional freeze needs %(count)d independent bad answers, and the exam had %(had)d.",
            FEWEST_BAD_ANSWERS,
        )
        return text % {"count": FEWEST_BAD_ANSWERS, "had": independent}
    return ""


def proved_by(report: Report) -> Provisional:
    bounds = {_key(check): check.rate.upper_bound or 1 for check in report.budgets}
    in_doubt = [check for check in report.budgets if check.outcome != Outcome.PASS]
    wanted = [_labels_to_prove(check, report.cases.labelled) for check in in_doubt]
    if None in wanted:
        return Provisional(bounds, None)
    return Provisional(bounds, max(max(filter(None, wanted), default=0) - report.cases.labelled, 1))


def provisional_of(exam: Exam) -> Provisional | None:
    """What its manifest states, if it was frozen so."""
    if exam.outcome != Outcome.NOT_ENOUGH_EVIDENCE or not hasattr(exam, "manifest"):
        return None
    manifest = json.loads(exam.manifest.text)
    return Provisional(manifest["provisional"], manifest["more_labels"])


def _key(check: BudgetCheck) -> str:
    """It goes into the manifest, so it is the same in every language."""
    where = ", ".join(f"{field} = {value}" for field, value in check.where.items())
    return f"{check.name} ({where})" if where else check.name


def _labels_to_prove(check: BudgetCheck, labelled: int) -> int | None:
    """For an 80% chance, if the rate and the mix of cases stay as they are. None for a rate at its budget."""
    rate = check.rate
    # A judge that has made no error yet is still unlikely to be perfect.
    assumed = rate.value or min(0.5 / rate.n, check.limit / 2)
    needed = plan(check.limit, true_rate=assumed, design_effect=rate.n / (rate.effective_n or rate.n))
    return needed and ceil(needed * labelled / rate.n)
