"""What the calibration set holds and lacks, and whether it has enough bad answers to test a budget."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import pgettext_lazy

from common.db.raw_reads import decoded, raw_columns
from common.text import fold
from labeling.cases.browsing import state_of
from labeling.cases.content import inline_text
from labeling.cases.lengths import answer_lengths
from labeling.cases.metadata import Slicing, slices_of
from labeling.models import Case, Participant, Project
from labeling.rubrics.additions import Addition, addition_under_way
from labeling.visibility import is_split
from labeling.voting.sightings import record_sightings
from stats.patterns import Shared
from stats.planning import cases_needed
from stats.rates import grouped_rate

SHORT_CHARACTERS = 100
LONG_CHARACTERS = 800
FEW = 10
YES = ("yes", "true", "1")

# A case is of a kind when its metadata has that value, or a yes under that name. Length is also measured.
KINDS = {
    "borderline": pgettext_lazy("kind of case", "Borderline"),
    "long": pgettext_lazy("kind of case", "Long"),
    "short": pgettext_lazy("kind of case", "Short"),
    "refusal": pgettext_lazy("kind of case", "Refusal"),
    "policy_violation": pgettext_lazy("kind of case", "Policy violation"),
    "hallucination": pgettext_lazy("kind of case", "Hallucination"),
}


@dataclass(frozen=True)
class Tally:
    name: str
    accepted: int
    rejected: int
    unlabelled: int

    @property
    def cases(self) -> int:
        return self.accepted + self.rejected + self.unlabelled

    @property
    def is_thin(self) -> bool:
        return self.cases < FEW


@dataclass(frozen=True)
class Coverage:
    """`independent` is what the rejected cases that can test a judge count as, given their groups.

    Cases that wait for an `addition` count by their other labels: in the total and, if `is_sliced_so_far`,
    by kind and field too.
    """

    total: Tally
    kinds: list[Tally]
    fields: list[tuple[str, list[Tally]]]
    unsliced_fields: list[str]
    in_test: bool
    rejected: int
    independent: int
    needed: int
    needed_with_one_error: int
    addition: Addition | None
    is_sliced_so_far: bool

    @property
    def lacking(self) -> list[str]:
        return [kind.name for kind in self.kinds if kind.is_thin]


def coverage_of(project: Project, *, budget: float, reader: Participant | None = None) -> Coverage:
    if reader:
        record_one_sided_slices(reader, project.cases)
    rubric, in_test = project.rubric, is_split(project)
    addition = addition_under_way(project)
    so_far = addition.accepted(addition.waiting) if addition else {}
    # A small slice, or a total of labels that are all alike, would tell of a case that they may be handed.
    may_label = bool(reader and reader.was_expert)
    if may_label and len(set(so_far.values())) == 1:
        so_far = {}
    totals, states, metadata, rejected_groups = [], [], [], []
    of_kind: dict[str, list[str]] = {kind: [] for kind in KINDS}
    for case in project.cases.exclude(status=Case.Status.EXCLUDED).order_by("pk").iterator():
        state = counted = state_of(rubric, case.status, case.label)
        if case.pk in so_far:
            counted = "accepted" if so_far[case.pk] else "rejected"
            state = state if may_label else counted
        totals.append(counted)
        states.append(state)
        metadata.append(case.metadata)
        for kind in _kinds_of(case):
            of_kind[kind].append(state)
        if counted == "rejected" and (case.split == Case.Split.TEST or not in_test):
            rejected_groups.append(case.group_key)

    slicing = Slicing(metadata)
    faultless = grouped_rate((False, group) for group in rejected_groups)
    return Coverage(
        total=_tally("", totals),
        kinds=[_tally(str(KINDS[kind]), found) for kind, found in of_kind.items()],
        fields=[
            (
                field,
                [_tally(value, (states[position] for position in found)) for value, found in values.items()],
            )
            for field, values in slicing.fields.items()
        ],
        unsliced_fields=slicing.unsliced,
        in_test=in_test,
        rejected=faultless.n,
        independent=int(round(faultless.effective_n or 0, 6)),
        needed=cases_needed(budget),
        needed_with_one_error=cases_needed(budget, errors=1),
        addition=addition if so_far else None,
        is_sliced_so_far=not may_label,
    )


def record_one_sided_slices(reader: Participant, cases: QuerySet[Case]) -> None:
    """For a page that counts labels by slice. Where a slice's are all alike, that shows each of them."""
    if not reader.was_expert:
        return
    rubric, counted = reader.project.rubric, cases.exclude(status=Case.Status.EXCLUDED)
    pks, label_texts, metadata_texts = raw_columns(counted.order_by("pk"), "pk", "label", "metadata")
    keys, texts = np.array(pks, dtype=np.int64), Shared.of_equal(metadata_texts)
    metadata = Shared(decoded(texts.kinds), texts.numbers)
    accepted = Shared.of_equal(label_texts).mapped(lambda text: rubric.accepts(json.loads(text or "{}")))
    good, bad = accepted.where(lambda one: one is True), accepted.where(lambda one: one is False)
    labelled = np.flatnonzero(good | bad)

    longest = Shared.of_equal(answer_lengths(reader.project, keys[labelled]).longest.tolist())
    named = metadata.among(labelled).mapped(_kinds_named_in)
    measured = longest.mapped(_kinds_by_length)
    slices = [labelled]
    for kind in KINDS:
        is_named = {kind}.issubset
        slices.append(labelled[named.where(is_named) | measured.where(is_named)])
    for values in Slicing(metadata.kinds, metadata.counts()).fields.values():
        slices += map(metadata.positions_of, values.values())
    is_shown = np.zeros(len(keys), dtype=np.bool_)
    for positions in slices:
        if good[positions].any() != bad[positions].any():
            is_shown[positions] = True
    record_sightings(reader, keys[is_shown & (good | bad)].tolist())


def _kinds_of(case: Case) -> frozenset[str]:
    length = max(len(inline_text(answer)) for answer in case.parts.answers.values())
    return _kinds_named_in(case.metadata) | _kinds_by_length(length)


def _kinds_named_in(metadata: Mapping[str, Any]) -> frozenset[str]:
    named = {field if value in YES else fold(value) for field, value in slices_of(metadata)}
    return frozenset(named & KINDS.keys())


def _kinds_by_length(length: int) -> frozenset[str]:
    if length < SHORT_CHARACTERS:
        return frozenset(["short"])
    return frozenset(["long"] if length >= LONG_CHARACTERS else [])


def _tally(name: str, states: Iterable[str]) -> Tally:
    counts = Counter(states)
    accepted, rejected = counts["accepted"], counts["rejected"]
    return Tally(name, accepted, rejected, unlabelled=counts.total() - accepted - rejected)
