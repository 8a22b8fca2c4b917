"""A report as plain data. The page, the JSON, the terminal text and the standalone file all render this."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from stats.agreement import Coefficient, Kappa
from stats.budgets import Outcome
from stats.rates import Rate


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


@dataclass(frozen=True)
class Confusion:
    """Positive means accept."""

    tp: int
    fp: int
    tn: int
    fn: int


@dataclass(frozen=True)
class Slice:
    field: str
    value: str
    confusion: Confusion
    false_accept_rate: Rate
    false_reject_rate: Rate
    unscored: int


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
    failed: list[str]
    explanation: str


@dataclass(frozen=True)
class Judge:
    name: str
    version: int
    model: str | None
    answered_by: list[str]
    rubric_outdated: bool


@dataclass(frozen=True)
class Report:
    project: str
    judge: Judge
    scope: str
    votes_per_case: int
    cases: Counts
    votes_not_blind: int
    settled_by: dict[str, int]
    unscored_causes: dict[str, int]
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
    unsliced_fields: list[str]
    budgets: list[BudgetCheck]
    outcome: Outcome | None
    false_accepts: list[CaseSummary]

    @property
    def shows_ac1(self) -> bool:
        return self.one_class_dominates or self.humans.one_class_dominates

    def budget(self, name: str) -> BudgetCheck | None:
        return next((check for check in self.budgets if check.name == name and not check.where), None)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, allow_nan=False) + "\n"
