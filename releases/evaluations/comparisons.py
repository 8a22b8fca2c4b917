"""What the judge made of each case of an evaluation, beside its baseline: worked out once, and stored.

The verdicts are fixed, so only an erasure changes any of it. It holds ids, hashes and numbers, and no text.
Whatever people can change later belongs in `releases.report.results`, which reads it afresh.
A change to what is worked out here needs a migration that empties `StoredComparison`.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from common.language.english import in_english
from judging.verdicts.results import NO_RESULT, Result, results_of
from labeling.cases.metadata import SliceKey, slices_of
from labeling.models import Case, Mend
from releases.evaluations.baselines import EarlierCase, earlier_cases
from releases.evaluations.case_outcomes import is_otherwise_rejected, judge_case
from releases.evaluations.matching import CaseKey, Matcher, answer_hash_of, case_key, past_answers_in
from releases.models import Evaluation, StoredComparison
from releases.report.schema import ACCEPTS, CRITICAL_STAGES, Judged, Side, Stage
from stats.patterns import Counts, numbered


class ComparedCase(NamedTuple):
    """What the figures need of a `Judged`. `match` is the key of the same case in a stored baseline."""

    pk: int
    id: str
    input_hash: str
    answer_hash: str
    text_key: str
    group: str
    # Without an input or a group, a case's group is only its id.
    is_grouped: bool
    stage: Stage
    unscored_cause: str
    length: int
    scores: dict[str, float]
    has_answers: bool
    flipped: bool | None
    is_in_baseline: bool
    match: int | None
    baseline_stage: Stage | None
    baseline_length: int
    baseline_scores: dict[str, float]
    change: int | None
    new_deductions: int
    is_new_critical: bool
    newly_fails: bool

    @property
    def accepted(self) -> bool | None:
        return ACCEPTS.get(self.stage)


class Membership(NamedTuple):
    """A case is in a slice: the `nth` that `slices_of` gives it. `value` is the same for all that are."""

    case: int
    value: int
    nth: int


@dataclass
class Comparison:
    """The lists of pairs begin with a case's key."""

    cases: list[ComparedCase] = field(default_factory=list)
    answered_by: list[str] = field(default_factory=list)
    # Those that stay rejected if a critical fail is overturned.
    otherwise_rejected: list[int] = field(default_factory=list)
    # The hashes of the bad answers that a case came with, and of those that its match did.
    past_answers: list[tuple[int, list[str]]] = field(default_factory=list)
    past_answers_before: list[tuple[int, list[str]]] = field(default_factory=list)
    # The baseline's cases that none matches: the key, the id, and whether it came with a bad answer.
    unanswered: list[tuple[int | None, str, bool]] = field(default_factory=list)
    # For each field of the metadata, the columns of its `Membership`s.
    slices: list[list[list[int]]] = field(default_factory=list)

    def pack(self) -> bytes:
        """By column, which is far quicker to read."""
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        return json.dumps(parts | {"cases": list(zip(*self.cases, strict=True))}).encode()

    @cached_property
    def columns(self) -> "Columns":
        return Columns(self)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        parts = json.loads(packed)
        columns = dict(zip(ComparedCase._fields, parts["cases"], strict=True))
        stages = {stage.value: stage for stage in Stage}
        for name in ("stage", "baseline_stage"):
            columns[name] = map(stages.get, columns[name])
        return cls(**parts | {"cases": list(map(ComparedCase._make, zip(*columns.values(), strict=True)))})


class Columns:
    """A comparison as arrays. A case's place is that in `Comparison.cases`, where the keys ascend."""

    def __init__(self, comparison: Comparison) -> None:
        cases = comparison.cases
        stages = np.array([case.stage for case in cases], dtype=object)
        self.keys = _keys_of(cases)
        self.groups = numbered([case.group for case in cases])
        self.is_accepted, self.is_scored = stages == Stage.ACCEPTED, stages != Stage.UNSCORED
        self.is_critical = np.array([stage in CRITICAL_STAGES for stage in stages], dtype=np.bool_)
        self.was_accepted = np.array([case.baseline_stage for case in cases], dtype=object) == Stage.ACCEPTED
        self.changes = np.array([case.change or 0 for case in cases], dtype=np.int64)
        self.is_compared = np.array([case.change is not None for case in cases], dtype=np.bool_)
        # For each field, a row for each `Membership`, with the case's place for its key.
        self.memberships = [
            np.column_stack([np.searchsorted(self.keys, keys), values, nths])
            for keys, values, nths in comparison.slices
        ]

    def places_of(self, cases: Sequence[ComparedCase]) -> Counts:
        return np.searchsorted(self.keys, _keys_of(cases))


def _keys_of(cases: Sequence[ComparedCase]) -> Counts:
    return np.fromiter(map(attrgetter("pk"), cases), dtype=np.int64, count=len(cases))


# People go back and forth between one evaluation's pages. The key is all that is stored, read afresh each
# time, so this is never stale. Requests share what it gives, and must not change that.
_unpacked = lru_cache(maxsize=1)(Comparison.unpack)


def comparison_of(evaluation: Evaluation) -> Comparison:
    """It must be concluded. One from an archive or an earlier release is worked out when it is first read."""
    erasures = count_erasures(evaluation)
    stored = StoredComparison.objects.filter(evaluation=evaluation, erasures=erasures)
    if packed := stored.values_list("packed", flat=True).first():
        return _unpacked(bytes(packed))
    comparison = compare(evaluation, evaluation.last_verdict)
    store_comparison(evaluation, comparison.pack(), erasures)
    return comparison


def count_erasures(evaluation: Evaluation) -> int:
    """Count them before the cases are read, so that one in between makes the comparison out of date."""
    return Mend.objects.filter(project=evaluation.project_id, kind=Mend.Kind.ERASURE).count()


def store_comparison(evaluation: Evaluation, packed: bytes, erasures: int) -> None:
    StoredComparison.objects.bulk_create(
        [StoredComparison(evaluation=evaluation, packed=packed, erasures=erasures)],
        update_conflicts=True,
        unique_fields=["evaluation"],
        update_fields=["packed", "erasures"],
    )


# It keeps no sentence, so none is worth retelling.
@in_english()
def compare(
    evaluation: Evaluation,
    last_verdict: int,
    *,
    earlier: Mapping[CaseKey, EarlierCase] | None = None,
    with_each: Callable[[int, Side], object] | None = None,
) -> Comparison:
    """Give the `earlier` cases of a baseline that is not in the database. `with_each` is told every side."""
    version, comparison = evaluation.version, Comparison()
    if earlier is None:
        earlier = earlier_cases(
            version, Case.objects.filter(case_set=evaluation.baseline_set_id), last_verdict
        )
    results = results_of(version, evaluation.cases, up_to=last_verdict)
    matcher, matched = Matcher(earlier), set()
    values: dict[SliceKey, int] = {}
    members: dict[str, list[Membership]] = defaultdict(list)
    for case in evaluation.cases.order_by("pk").iterator():
        result, match = results.get(case.pk, NO_RESULT), matcher.find(case_key(case))
        before = earlier[match] if match else None
        matched.add(match)
        judged = judge_case(version, case, result, earlier=before.side if before else None)
        comparison.cases.append(_without_text(case, result, judged, before))
        if with_each:
            with_each(case.pk, judged.candidate)
        if judged.candidate.deductions and is_otherwise_rejected(version, judged.candidate):
            comparison.otherwise_rejected.append(case.pk)
        if came_with := past_answers_in(case):
            comparison.past_answers.append((case.pk, came_with))
        if before and before.past_answers:
            comparison.past_answers_before.append((case.pk, before.past_answers))
        for nth, key in enumerate(slices_of(case.metadata)):
            members[key[0]].append(Membership(case.pk, values.setdefault(key, len(values)), nth))
    comparison.answered_by = sorted({model for result in results.values() for model in result.models})
    comparison.unanswered = [
        (one.pk, key.id, bool(one.past_answers)) for key, one in earlier.items() if key not in matched
    ]
    comparison.slices = [list(map(list, zip(*members[name], strict=True))) for name in sorted(members)]
    return comparison


def _without_text(case: Case, result: Result, judged: Judged, before: EarlierCase | None) -> ComparedCase:
    candidate, baseline = judged.candidate, judged.baseline
    return ComparedCase(
        pk=case.pk,
        id=judged.id,
        input_hash=judged.input_hash,
        answer_hash=answer_hash_of(case),
        text_key=case.text_key,
        group=case.group_key,
        is_grouped=bool(case.group or case.parts.opening),
        stage=candidate.stage,
        unscored_cause=candidate.unscored_cause,
        length=candidate.length,
        scores=candidate.scores,
        has_answers=bool(result.answers) or any(own.answers for _member, own in result.members),
        flipped=judged.flipped,
        is_in_baseline=before is not None,
        match=before.pk if before else None,
        baseline_stage=baseline.stage if baseline else None,
        baseline_length=baseline.length if baseline else 0,
        baseline_scores=baseline.scores if baseline else {},
        change=judged.change,
        new_deductions=len(judged.new),
        is_new_critical=judged.is_new_critical,
        newly_fails=judged.newly_fails,
    )
