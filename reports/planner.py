"""How many more cases an exam needs, to show that a judge is within its false accept budget."""

from math import ceil

from reports.data import SamplePlan
from stats.planning import cases_needed, plan
from stats.rates import Rate


def plan_sample(
    budget: float, rate: Rate, *, rejected: int, cases: int, assumed: float | None = None
) -> SamplePlan | None:
    """`rejected` and `cases` are those at hand for the exam, or else a sample that shows their share."""
    if assumed is None:
        if rate.value is None:
            return None
        # A judge that has made no error yet is still unlikely to be perfect.
        assumed = rate.value or min(0.5 / rate.n, budget / 2)
    design_effect = rate.n / rate.effective_n if rate.effective_n else 1
    needed = plan(budget, true_rate=assumed, design_effect=design_effect)
    more = None if needed is None else max(needed - rejected, 0)
    return SamplePlan(
        budget=budget,
        assumed_rate=assumed,
        rejected_at_hand=rejected,
        fewest_rejected=ceil(round(cases_needed(budget) * design_effect, 6)),
        rejected_needed=needed,
        more_rejected=more,
        more_cases=ceil(more * cases / rejected) if more is not None and rejected else None,
    )
