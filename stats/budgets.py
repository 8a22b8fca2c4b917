from collections.abc import Iterable
from enum import StrEnum

from stats.rates import Rate


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_ENOUGH_EVIDENCE = "not_enough_evidence"


def check_budget(rate: Rate, budget: float) -> Outcome:
    if rate.value is None or rate.upper_bound is None:
        return Outcome.NOT_ENOUGH_EVIDENCE
    if rate.value > budget:
        return Outcome.FAIL
    return Outcome.PASS if rate.upper_bound <= budget else Outcome.NOT_ENOUGH_EVIDENCE


def worst_outcome(outcomes: Iterable[Outcome]) -> Outcome | None:
    """None when there is no budget to meet."""
    order = [Outcome.PASS, Outcome.NOT_ENOUGH_EVIDENCE, Outcome.FAIL]
    return max(outcomes, key=order.index, default=None)
