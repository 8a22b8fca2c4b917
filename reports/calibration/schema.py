"""A report as plain data. The page, the JSON, the terminal text and the standalone file all render this."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any, Self, cast

from pydantic import TypeAdapter

from judging.runs.completion import Unfinished
from reports.exams.schema import ExamFacts, LastExam, Provisional
from reports.probes.schema import Finding
from stats.agreement import Coefficient, Kappa
from stats.budgets import Outcome
from stats.checklists import ItemFigures, JointCatch
from stats.rates import Rate, grouped_rate
from stats.scales import Estimate
from stats.scores import Costs, Point
from stats.undefined import Undefined


@dataclass(frozen=True)
class Counts:
    """total = labelled + disputed + excluded + unlabelled, and labelled = scored + unscored."""

    total: int
    labelled: int
    disputed: int
    excluded: int
    unlabelled: int
    scored: int
    unscored: int
    # Outside the total: cases that the last split did not place.
    unplaced: int = 0
    # Outside it too: those that the judge's prompt holds.
    examples: int = 0
    # And those that were withdrawn or erased. In an exam, the mistakes among them are inside it.
    withdrawn: int = 0


@dataclass(frozen=True)
class Confusion:
    """Positive means accept."""

    tp: int
    fp: int
    tn: int
    fn: int


@dataclass(frozen=True)
class Deferred:
    """The answers that the judge left to a person. They are scored, and in no cell."""

    good: int = 0
    bad: int = 0


@dataclass(frozen=True)
class ErrorRates:
    false_accept_rate: Rate
    false_reject_rate: Rate


@dataclass(frozen=True)
class BesideOnePerson:
    """With one vote as the truth: the errors of another vote on the same case, and the judge's."""

    person: ErrorRates
    judge: ErrorRates


@dataclass(frozen=True)
class StepAgreement:
    """Of the scored conversations whose first wrong step people have marked: how often the judge names it."""

    same: Rate
    # Outside the rate: those where voters marked different steps, and no ruling chose one.
    unsettled: int


@dataclass(frozen=True)
class Correct:
    baseline_first: int
    candidate_first: int
    both: int


@dataclass(frozen=True)
class Pairwise:
    """Of the pairs that have a usable verdict in both orders. Past the flip budget the result is void."""

    pairs: int
    correct: Correct
    consistent: int
    flip_rate: Rate
    void: bool


@dataclass(frozen=True)
class Slice:
    """A `critical` one has a false accept budget of its own. The others are drawn against the general one."""

    field: str
    value: str
    where: dict[str, str]
    confusion: Confusion
    false_accept_rate: Rate
    false_reject_rate: Rate
    unscored: int
    budget: float | None
    critical: bool
    too_small: bool
    pairwise: Pairwise | None
    # The errors, `false_accept` or `false_reject`, that are more common here than chance explains.
    stands_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Extremes:
    """A rate if the judge had been right on every unscored case, and if it had been wrong on every one."""

    best: Rate
    worst: Rate


@dataclass(frozen=True)
class UnscoredRange:
    false_accept_rate: Extremes
    false_reject_rate: Extremes


@dataclass(frozen=True)
class Score:
    """An exam has the area alone: the rest would let a threshold be chosen on test cases."""

    auc: float | None
    low: float | None
    high: float | None
    reason: Undefined | None
    n: int
    threshold: float | None
    curve: list[Point] = field(default_factory=list)
    current: Point | None = None
    safest: Point | None = None
    costs: Costs | None = None
    cheapest: Point | None = None
    lower_is_better: bool = False

    @property
    def area(self) -> Estimate:
        return Estimate(self.auc, self.low, self.high, self.reason)


@dataclass(frozen=True)
class Usage:
    """For one case: the median seconds, and the mean of the rest."""

    cases: int
    input_tokens: float | None
    output_tokens: float | None
    cost: float | None
    seconds: float | None
    looks_cut: int


@dataclass(frozen=True)
class SamplePlan:
    """For an 80% chance of passing. `rejected_needed` is None for a judge that is over its budget."""

    budget: float
    assumed_rate: float
    rejected_at_hand: int
    fewest_rejected: int
    rejected_needed: int | None
    more_rejected: int | None
    more_cases: int | None
    of_lock: bool = False


@dataclass(frozen=True)
class VoterPair:
    a: str
    b: str
    n: int
    raw_agreement: Rate
    kappa: Kappa
    ac1: Coefficient


@dataclass(frozen=True)
class Humans:
    """From the original votes, never rulings. `raw_agreement` counts pairs of votes on one case."""

    raw_agreement: Rate
    alpha: Coefficient
    pairs: list[VoterPair]
    uncertain: int
    one_class_dominates: bool


@dataclass(frozen=True)
class CriterionReport:
    """`raw_agreement` and `kappa` compare the judge with the label, on this criterion's own answers."""

    humans: Humans
    raw_agreement: Rate
    kappa: Kappa
    weights: str | None
    choices: list[str]
    # A row for each label, and a column for each of the judge's answers. Empty if an exam withholds it.
    matrix: list[list[int]]
    mean_difference: Estimate | None
    rank_correlation: Estimate | None


@dataclass(frozen=True)
class BudgetCheck:
    name: str
    where: dict[str, str]
    limit: float
    rate: Rate
    outcome: Outcome


@dataclass(frozen=True)
class CaseSummary:
    case: str
    input: Any
    answer: Any
    baseline: Any
    failed: list[str]
    explanation: str
    # What the experts and the adjudicator wrote.
    notes: list[str] = field(default_factory=list)
    # A failed check or call, in place of the judge's own words.
    explained_by_jurat: bool = False


@dataclass(frozen=True)
class Judge:
    name: str
    version: int
    model: str | None
    answered_by: list[str]
    rubric_outdated: bool


@dataclass(frozen=True)
class ChecklistReport:
    """Of a judge's own checklist, or of the rubric's criteria. An exam has none: it would guide an edit."""

    good_passed: Rate
    bad_caught: Rate
    unscored: int
    can_tell: bool
    predicted_pass_rate: float | None
    items: dict[str, ItemFigures]
    joint_catches: list[JointCatch]


@dataclass(frozen=True)
class Report:
    project: str
    judge: Judge
    scope: str
    votes_per_case: int
    cases: Counts
    settled_by: dict[str, int]
    unscored_causes: dict[str, int]
    unscored_range: UnscoredRange
    retried: int
    confusion: Confusion
    false_accept_rate: Rate
    false_reject_rate: Rate
    unscored_rate: Rate
    raw_agreement: Rate
    kappa: Kappa
    ac1: Coefficient
    one_class_dominates: bool
    humans: Humans
    criteria: dict[str, CriterionReport]
    slices: list[Slice]
    slices_withheld: int
    unsliced_fields: list[str]
    budgets: list[BudgetCheck]
    outcome: Outcome | None
    pairwise: Pairwise | None
    score: Score | None
    instability: Rate
    invented_quotes: Rate
    failed_checks: dict[str, int]
    usage: Usage | None
    plan: SamplePlan | None
    votes_not_blind: int = 0
    probes: list[Finding] = field(default_factory=list)
    false_accepts: list[CaseSummary] = field(default_factory=list)
    checklist: ChecklistReport | None = None
    exam: ExamFacts | None = None
    # On dev: the version's exam, and the budgets as they would stand on the lock if it made no error.
    last_exam: LastExam | None = None
    out_of_reach: list[BudgetCheck] = field(default_factory=list)
    unfinished: Unfinished | None = None
    deferred: Deferred = Deferred()
    deferred_rate: Rate = field(default_factory=lambda: grouped_rate([]))
    can_defer: bool = False
    beside_one_person: BesideOnePerson | None = None
    false_rejects: list[CaseSummary] = field(default_factory=list)
    step_agreement: StepAgreement | None = None
    # Criteria that were added after the judge was made, and that people are still answering.
    criteria_left_out: list[str] = field(default_factory=list)
    # As of now, like an exam's `stale`.
    provisional: Provisional | None = None

    @classmethod
    def from_json(cls, text: str) -> Self:
        """An exam's report is stored, so a field that is added later needs a default."""
        return cast(Self, reader_of(cls).validate_json(text))

    @property
    def has_judge(self) -> bool:
        """A sheet without verdicts still shows how well its people agree."""
        return bool(self.judge.name)

    @property
    def shows_ac1(self) -> bool:
        return self.one_class_dominates or self.humans.one_class_dominates

    @property
    def has_finer_answers(self) -> bool:
        """Otherwise the one criterion says no more than accept and reject do."""
        return len(self.criteria) > 1 or any(len(part.choices) > 2 for part in self.criteria.values())

    @property
    def missing_budgets(self) -> list[str]:
        """Without them all, a judge could pass by rejecting or deferring everything, or scoring nothing."""
        needed = ["false_accept", "false_reject", "unscored"]
        if self.pairwise:
            needed.append("flips")
        if self.can_defer:
            needed.append("deferred")
        return [name for name in needed if self.budget(name) is None]

    @property
    def stale(self) -> list[str]:
        """Why the exam that it passed no longer speaks for the judge."""
        exam = self.exam or self.last_exam
        return exam.stale if exam else []

    @property
    def striking_slices(self) -> list[Slice]:
        return [part for part in self.slices if part.critical or part.stands_out]

    @property
    def other_slices(self) -> list[Slice]:
        return [part for part in self.slices if not (part.critical or part.stands_out)]

    @property
    def has_failed_exam(self) -> bool:
        return self.last_exam is not None and self.last_exam.outcome == Outcome.FAIL

    def budget(self, name: str) -> BudgetCheck | None:
        return next((check for check in self.budgets if check.name == name and not check.where), None)

    def to_dict(self) -> dict[str, Any]:
        """As `asdict`, which would copy every part of what may be thousands of cases."""
        listed = {
            "false_accepts": [dict(vars(case)) for case in self.false_accepts],
            "false_rejects": [dict(vars(case)) for case in self.false_rejects],
        }
        return asdict(replace(self, false_accepts=[], false_rejects=[])) | listed

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"


# Building one takes far longer than reading a report with it.
reader_of: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
