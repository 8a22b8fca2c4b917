"""The judge's rates against the budgets in its file."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from judging.judges.definition import Budgets
from reports.calibration import rates, reliability
from reports.calibration.schema import BudgetCheck
from reports.calibration.scored_cases import ScoredCase
from reports.calibration.slices import FEWEST_TO_SHOW, budgets_to_withhold, cases_where
from stats.budgets import Outcome, check_budget
from stats.rates import Rate
from stats.undefined import Undefined


def check_budgets(
    budgets: Budgets, cases: Sequence[ScoredCase], *, is_pairwise: bool, is_exam: bool
) -> list[BudgetCheck]:
    overall: list[tuple[str, float | None, Callable[[Sequence[ScoredCase]], Rate]]] = [
        ("false_accept", budgets.false_accept, rates.false_accept_rate),
        ("false_reject", budgets.false_reject, rates.false_reject_rate),
        ("unscored", budgets.unscored, rates.unscored_rate),
        ("deferred", budgets.deferred, rates.deferred_rate),
        ("flips", budgets.flips if is_pairwise else None, reliability.flip_rate),
    ]
    checks = [
        _check(name, {}, limit, measure(cases)) for name, limit, measure in overall if limit is not None
    ]
    withheld = budgets_to_withhold(cases, budgets) if is_exam else []
    for part in budgets.slices:
        rate = rates.false_accept_rate(cases_where(cases, part.where))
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
