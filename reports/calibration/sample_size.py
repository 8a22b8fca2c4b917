"""What an exam needs: how many more cases, and which budgets its lock is too small to show."""

from functools import cache
from math import ceil

import numpy as np

from common.db.raw_reads import decoded, raw_columns
from judging.judges.definition import Budgets
from judging.verdicts.results import Result
from labeling.models import Case, Lock
from reports.calibration.budgets import check_budgets
from reports.calibration.case_table import CaseTable
from reports.calibration.derived_fields import labelled_for_slicing
from reports.calibration.rates import Outcomes
from reports.calibration.schema import BudgetCheck, SamplePlan
from reports.calibration.scored_cases import ScoredCase
from stats.budgets import Outcome
from stats.planning import error_sharing, fewest_in_groups, plan_in_groups
from stats.rates import Counts, numbered


def plan_sample(budget: float, measured: Outcomes, locked: Outcomes | None = None) -> SamplePlan | None:
    """It takes the rate on the `measured` cases as true, and counts from any `locked` ones."""
    rate = measured.false_accept_rate
    if rate.value is None:
        return None
    # A judge that has made no error yet is still unlikely to be perfect.
    assumed = rate.value or min(0.5 / rate.n, budget / 2)
    at_hand = measured if locked is None else locked
    measured_sizes, sizes = _groups_of_bad_answers(measured), _groups_of_bad_answers(at_hand)
    rejected, cases = int(sizes.sum()), int((at_hand.good | at_hand.bad).sum())
    if not rejected:
        sizes = measured_sizes
    sharing = error_sharing(rate, measured_sizes)
    needed = plan_in_groups(budget, true_rate=assumed, sizes=sizes, sharing=sharing)
    more = None if needed is None else max(needed - rejected, 0)
    return SamplePlan(
        budget=budget,
        assumed_rate=assumed,
        rejected_at_hand=rejected,
        fewest_rejected=fewest_in_groups(budget, sizes),
        rejected_needed=needed,
        more_rejected=more,
        more_cases=ceil(more * cases / rejected) if more is not None and rejected else None,
        of_lock=locked is not None,
    )


def faultless_on(lock: Lock) -> CaseTable:
    """The locked cases as a judge that makes no error would leave them. No stored verdict is read."""
    labels, rubric = {entry["id"]: entry["label"] for entry in lock.cases}, lock.rubric_version.rubric
    results = {good: Result(accepted=good, flipped=False) for good in (True, False, None)}
    test_cases = lock.project.cases.filter(split=Case.Split.TEST)
    *columns, texts = raw_columns(test_cases, "pk", "external_id", "group_key", "metadata")
    accepts = cache(lambda *answers: rubric.accepts(dict(answers)))
    cases = []
    for pk, case_id, group, metadata in zip(*columns, decoded(texts), strict=True):
        if label := labels.get(case_id):
            good = accepts(*label.items())
            cases.append(
                ScoredCase(
                    pk, case_id, group, metadata, {}, Case.Status.SETTLED, label, "", good, results[good]
                )
            )
    return CaseTable.of(cases)


def out_of_reach(budgets: Budgets, lock: Lock, faultless: CaseTable) -> list[BudgetCheck]:
    """The budgets that no judge can pass on this lock."""
    rubric = lock.rubric_version.rubric
    cases = labelled_for_slicing(lock.project, faultless, rubric) if budgets.slices else faultless
    checks = check_budgets(budgets, cases, is_pairwise=rubric.is_pairwise, is_exam=True)
    return [check for check in checks if check.outcome != Outcome.PASS]


def _groups_of_bad_answers(cases: Outcomes) -> Counts:
    return np.bincount(numbered(cases.groups[cases.is_scored & cases.bad]))
