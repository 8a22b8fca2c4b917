"""An evaluation's report as plain data. The pages, and every output of `jurat gate`, render this."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self, cast

from reports.calibration.schema import reader_of
from reports.canaries.wording import tally_in_words
from reports.exams.schema import Provisional
from stats.budgets import Outcome
from stats.canaries import Health, Tally
from stats.rates import Rate
from stats.regression import Difference, LossTest
from stats.scales import Estimate

FORMAT = "jurat-evaluation"
# A report's `baseline`, where that is in the cases themselves and has no name.
OWN_BASELINE = "the baseline"


class Stage(StrEnum):
    """Where an answer ended, in the order that it is tested."""

    CHECK = "failed_check"
    UNSCORED = "unscored"
    DEFERRED = "deferred"
    CRITICAL = "critical_fail"
    REJECTED = "rejected"
    ACCEPTED = "accepted"


# Those that are not here are undecided.
ACCEPTS = {Stage.CHECK: False, Stage.CRITICAL: False, Stage.REJECTED: False, Stage.ACCEPTED: True}
CRITICAL_STAGES = (Stage.CHECK, Stage.CRITICAL)


@dataclass(frozen=True)
class Deduction:
    """A failed check or criterion. `shown_as` is the letter by which the judge knew a pair's candidate."""

    name: str
    critical: bool
    is_check: bool = False
    answer: str = ""
    explanation: str = ""
    quote: str = ""
    invented: bool = False
    shown_as: str = ""

    @property
    def key(self) -> tuple[str, bool]:
        return self.name, self.is_check


@dataclass(frozen=True)
class Side:
    """What the judge made of one answer. A pair's baseline is accepted unless it fails critically."""

    stage: Stage
    deductions: list[Deduction]
    scores: dict[str, float]
    length: int
    unscored_cause: str = ""

    @property
    def accepted(self) -> bool | None:
        return ACCEPTS.get(self.stage)

    @property
    def is_critical(self) -> bool:
        return self.stage in CRITICAL_STAGES


@dataclass(frozen=True)
class Judged:
    """`change` is 1 where the candidate beats the baseline, -1 where it loses, and None with no comparison.

    `new` names the deductions that the baseline does not have. `tuned` marks a case like one in dev.
    `is_past` marks a case of the regression set that was answered afresh, and `repeats_past` one whose bad
    answer came back. `past_answers` are the hashes of its bad answers, for a later run to know them by.
    """

    id: str
    input_hash: str
    input: str
    answer: str
    candidate: Side
    baseline: Side | None
    change: int | None
    new: list[Deduction]
    flipped: bool | None
    tuned: bool
    is_past: bool = False
    repeats_past: bool = False
    past_answers: list[str] = field(default_factory=list)

    @property
    def is_new_critical(self) -> bool:
        """Also of an unscored case: doubt about one criterion does not undo the fail of another."""
        if self.candidate.stage == Stage.DEFERRED:
            return False
        return not self.candidate.accepted and any(deduction.critical for deduction in self.new)

    @property
    def newly_fails(self) -> bool:
        """With nothing to compare it with, any fail is new."""
        if self.is_new_critical:
            return True
        if self.change is None:
            return self.candidate.accepted is False and (bool(self.new) or not self.candidate.deductions)
        return self.change < 0


@dataclass(frozen=True)
class Canaries:
    """Their replay before the judging. Of a panel, that of the member that did worst."""

    outcome: Health
    total: int
    changed: int
    failed: int
    sentence: str

    @classmethod
    def of(cls, judge: object, found: Tally) -> Self:
        return cls(outcome=found.outcome, sentence=tally_in_words(judge, found), **vars(found))


@dataclass(frozen=True)
class JudgeFacts:
    """Results are compared only under one `fingerprint`: the manifest's hash, or else that of the files."""

    name: str
    fingerprint: str
    calibrated: bool
    stale: list[str]
    answered_by: list[str]
    verdicts: str
    has_critical: bool
    provisional: Provisional | None = None
    canaries: Canaries | None = None

    @property
    def is_imported(self) -> bool:
        return self.verdicts == "recorded"


@dataclass(frozen=True)
class MeanScore:
    """With a baseline, over the cases that have both scores."""

    name: str
    n: int
    mean: float
    baseline_mean: float | None
    difference: Estimate | None


@dataclass(frozen=True)
class EvaluationSlice:
    field: str
    value: str
    pass_rate: Rate
    difference: Difference | None
    critical: int


@dataclass(frozen=True)
class Lengths:
    """In characters. `longer_wins` is of the cases with a winner, two lengths and no critical fail."""

    mean: float
    baseline_mean: float
    longer_wins: Rate

    @property
    def favours_longer(self) -> bool:
        return (self.longer_wins.low or 0) > 0.5


@dataclass(frozen=True)
class Audit:
    """`left_out` were excluded or called off. There is no figure while any case is `waiting`.

    `critical_fails` are the ids of those that people label so, and that no reviewer has confirmed.
    `unchecked` is how many more there could be, among the cases that have no label.
    `found_otherwise` are accepted answers that were found bad outside this audit. They widen its intervals.
    """

    seed: int
    drawn: int
    waiting: int
    left_out: int
    true_pass_rate: Estimate | None = None
    escape_rate: Rate | None = None
    wrongly_rejected: Rate | None = None
    contradictions: list[str] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    critical_fails: list[str] = field(default_factory=list)
    unchecked: int = 0
    # While others still wait.
    called_off: int = 0
    found_otherwise: int = 0


@dataclass(frozen=True)
class OtherAudit:
    """Another open audit, which hides cases of this evaluation. Some may have the very same answer.

    With no `evaluation`, it is a watch's.
    """

    evaluation: int | None
    name: str
    hidden: int
    same_answers: int


@dataclass(frozen=True)
class Act:
    """Who did something, when and why. With no author, it was the operator."""

    action: str
    author: str | None
    at: str
    reason: str


@dataclass(frozen=True)
class Decision:
    """`headline` is what the gates came to then. The last two compare that moment with this report."""

    made: Act
    against_gates: bool
    headline: str
    policy_changed: bool = False
    gates_changed: bool = False


@dataclass(frozen=True)
class Finding:
    """What people made of one answer. `failed` names the criteria that it fails by the audit's label.

    `elsewhere` is the number of another evaluation in which they found the same answer bad. A decision
    stores only the hash and the count, so that no name or text is copied to where it cannot be removed.
    """

    id: str
    review_count: int
    judge: Stage | None = None
    audit: Stage | None = None
    failed: list[str] = field(default_factory=list)
    elsewhere: int | None = None
    answer_hash: str = ""
    answer: str = ""
    reviews: list[Act] = field(default_factory=list)


@dataclass(frozen=True)
class FoundElsewhere:
    """How many of these answers people found bad in other evaluations, and the numbers of those.

    `critical` are the critical fails among them that this evaluation has not found for itself.
    """

    bad: int
    critical: int
    evaluations: list[int]


@dataclass(frozen=True)
class Triage:
    """`waiting` includes the escalated cases, and those that the audit hides."""

    waiting: int
    escalated: int
    done: int
    confirmed: int
    overturned: int
    waived: int


@dataclass(frozen=True)
class Rejections:
    """Answers that are rejected with no critical fail, by people where they have looked.

    The `escaped` were accepted by the judge. Of the others, the `uncompared` have no verdict in a baseline,
    the `lost` are worse than theirs, and the `level` are not.
    """

    uncompared: int = 0
    lost: int = 0
    level: int = 0
    escaped: int = 0


@dataclass(frozen=True)
class PastCases:
    """The regression set's cases. `failed` has the ids of those that are bad again."""

    total: int
    failed: list[str]
    undecided: int


@dataclass(frozen=True)
class Gate:
    """An `excused` one lacks evidence, and the policy lets that through."""

    name: str
    outcome: Outcome
    finding: str
    excused: bool = False


@dataclass(frozen=True)
class EvaluationReport:
    """The totals cover every case. `cases` and `slices` lack the `hidden` ones, which are being audited.

    `missing` has the ids of the baseline's cases that were not answered. `decisions` has the latest first,
    and with `as_decided` the report is the one that its only decision was made on.
    """

    format: str
    name: str
    judge: JudgeFacts
    is_pairwise: bool
    baseline: str | None
    total: int
    stages: dict[Stage, int]
    unscored_causes: dict[str, int]
    new_critical: int
    tuned: int
    hidden: int
    not_in_baseline: int
    pass_rate: Rate
    baseline_pass_rate: Rate | None
    difference: Difference | None
    scores: list[MeanScore]
    flip_rate: Rate | None
    flip_budget: float | None
    lengths: Lengths | None
    slices: list[EvaluationSlice]
    missing: list[str] = field(default_factory=list)
    loss_test: LossTest | None = None
    rejections: Rejections = Rejections()
    past: PastCases | None = None
    unscored_in_baseline: int = 0
    unexplained: int = 0
    # Those that count against the release are still in the totals.
    withdrawn: int = 0
    trouble: str = ""
    audit: Audit | None = None
    triage: Triage | None = None
    other_audits: list[OtherAudit] = field(default_factory=list)
    elsewhere: FoundElsewhere | None = None
    findings: list[Finding] | None = None
    decisions: list[Decision] = field(default_factory=list)
    as_decided: bool = False
    cancelled: Act | None = None
    policy: dict[str, Any] = field(default_factory=dict)
    gates: list[Gate] = field(default_factory=list)
    outcome: Outcome = Outcome.NOT_ENOUGH_EVIDENCE
    headline: str = ""
    banner: str = ""
    warnings: list[str] = field(default_factory=list)
    cases: list[Judged] = field(default_factory=list)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Decisions and users' baselines are stored, so a field that is added later needs a default."""
        return cast(Self, reader_of(cls).validate_json(text))

    @property
    def has_own_baseline(self) -> bool:
        return self.baseline == OWN_BASELINE

    @property
    def newly_failing(self) -> list[Judged]:
        """Worst first, and without those of `failing_again`."""
        again = {case.id for case in self.failing_again}
        found = (case for case in self.cases if case.newly_fails and case.id not in again)
        return sorted(found, key=lambda case: (not case.is_new_critical, -len(case.new)))

    @property
    def failing_again(self) -> list[Judged]:
        failed = set(self.past.failed if self.past else ())
        return [case for case in self.cases if case.id in failed]

    @property
    def unscored(self) -> list[Judged]:
        return [case for case in self.cases if case.candidate.stage == Stage.UNSCORED]

    @property
    def deferred(self) -> list[Judged]:
        return [case for case in self.cases if case.candidate.stage == Stage.DEFERRED]

    @property
    def flip_limit(self) -> float | None:
        """The policy's, or else the judge's own budget."""
        chosen: float | None = self.policy.get("flips")
        return self.flip_budget if chosen is None else chosen

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, allow_nan=False) + "\n"
