"""The judge's rates against the budgets in its file."""

from dataclasses import replace

from judging.judges.definition import Budgets
from reports.calibration import reliability
from reports.calibration.case_table import CaseTable
from reports.calibration.schema import BudgetCheck
from reports.calibration.slices import FEWEST_TO_SHOW, budgets_to_withhold, positions_where
from stats.budgets import Outcome, check_budget
from stats.rates import Rate
from stats.undefined import Undefined


def check_budgets(
    budgets: Budgets, cases: CaseTable, *, is_pairwise: bool, is_exam: bool
) -> list[BudgetCheck]:
    outcomes = cases.outcomes
    overall = [
        ("false_accept", budgets.false_accept, outcomes.false_accept_rate),
        ("false_reject", budgets.false_reject, outcomes.false_reject_rate),
        ("unscored", budgets.unscored, outcomes.unscored_rate),
        ("deferred", budgets.deferred, outcomes.deferred_rate),
    ]
    if is_pairwise:
        overall.append(("flips", budgets.flips, reliability.flip_rate(cases.shapes, cases.groups)))
    checks = [_check(name, {}, limit, rate) for name, limit, rate in overall if limit is not None]
    withheld = budgets_to_withhold(cases, budgets) if is_exam else []
    for part in budgets.slices:
        rate = outcomes.among(positions_where(cases, part.where)).false_accept_rate
        check = _check("false_accept", part.where, part.false_accept, rate)
        checks.append(_without_figure(check) if part in withheld else check)
    return checks


def _check(name: str, where: dict[str, str], limit: float, rate: Rate) -> BudgetCheck:
    return BudgetCheck(name, where, limit, rate, check_budget(rate, limit))


def _without_figure(check: BudgetCheck) -> BudgetCheck:
    """On very few cases, even a fail would tell their verdicts."""
    return replace(
        check,
        rate=Rate(value=None, low=None, high=None, count=0, n=0, reason=Undefined.WITHHELD),
        outcome=check.outcome if check.rate.n >= FEWEST_TO_SHOW else Outcome.NOT_ENOUGH_EVIDENCE,
    )
