"""What a report says of an exam, as plain data."""

from dataclasses import dataclass, field

from stats.budgets import Outcome


@dataclass(frozen=True)
class Provisional:
    """The bound that the exam proved for each budget, and how many more labels should prove the budgets."""

    bounds: dict[str, float]
    more_labels: int | None


@dataclass(frozen=True)
class Correction:
    """A locked label that changed after an exam. `case` is a hash, and None is a case that was left out."""

    case: str
    lock: int
    accepted_before: bool | None
    accepted_after: bool | None


@dataclass(frozen=True)
class ExamFacts:
    """`attempt` counts the exams on any of these cases, this one included."""

    number: int
    attempt: int
    lock: int
    lock_hash: str
    override_reason: str
    overridden: list[str]
    corrections: list[Correction]
    # These are as of now, and those above as of the exam.
    unread: int = 0
    causes: dict[str, int] = field(default_factory=dict)
    stale: list[str] = field(default_factory=list)
    frozen: bool = False
    # The version's latest exam, if it did not pass that one after passing this.
    superseded_by: int | None = None


@dataclass(frozen=True)
class LastExam:
    number: int
    outcome: Outcome
    stale: list[str] = field(default_factory=list)
