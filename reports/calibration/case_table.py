"""What people and a judge said about very many cases, as arrays. Cases that are alike share one shape."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, JSONArray

from common.db.raw_reads import decoded, raw_columns, read_only
from judging.models import JudgeVersion, Verdict
from judging.verdicts.outlines import HAS_DETAILS, Outline, outlines_of
from judging.verdicts.results import Result, verdicts_of
from labeling.models import Case
from labeling.rubrics.definition import Answers
from labeling.visibility import revealed
from reports.calibration.rates import Outcomes
from reports.calibration.scored_cases import ScoredCase, without_examples
from stats.patterns import Counts, Flags, Shared, numbered
from stats.rates import Floats

_DETAILS = {
    *("id", "case", "exchange_ids", "evidence", "fault"),
    *("input_tokens", "output_tokens", "cost", "seconds", "looks_cut"),
}


class Shape(NamedTuple):
    """A result's verdicts stand for those of many cases, so they may lack all that is not in an outline."""

    status: str
    settled_by: str
    label: Answers | None
    good: bool | None
    result: Result


@dataclass(frozen=True, eq=False)
class CaseTable:
    """Of a pair, the score is the worse: both orders must reach the threshold. NaN is none.

    `verdicts` has at least those of the labelled cases that were paid for or have quotes, case by case.
    """

    keys: Counts
    groups: Counts
    shapes: Shared[Shape]
    metadata: Shared[Mapping[str, Any]]
    scores: Floats
    verdicts: Sequence[Verdict]

    @classmethod
    def of(cls, cases: Sequence[ScoredCase], *, lower_is_better: bool = False) -> "CaseTable":
        shapes = [Shape(case.status, case.settled_by, case.label, case.good, case.result) for case in cases]
        return cls(
            keys=np.array([case.pk for case in cases], dtype=np.int64),
            groups=numbered([case.group for case in cases]),
            shapes=Shared(shapes, np.arange(len(shapes))),
            metadata=Shared.of([case.metadata for case in cases]),
            scores=np.array([_worst_score(case.result, lower_is_better) for case in cases], dtype=np.float64),
            verdicts=[one for case in cases if case.label is not None for one in case.result.all_verdicts],
        )

    @classmethod
    def read(cls, version: JudgeVersion, cases: QuerySet[Case]) -> "CaseTable":
        """The cases that `gather` gives."""
        cases, rubric = revealed(without_examples(cases, [version])), version.project.rubric
        standing = JSONArray("status", "settled_by", Cast("label", TextField()))
        keys, groups, metadata, standings = raw_columns(
            cases.order_by("pk"), "pk", "group_key", "metadata", standing
        )
        [outline] = outlines_of([version], cases, keys)

        def people_said(text: str) -> tuple[str, str, Answers | None, bool | None]:
            status, settled_by, label = json.loads(text)
            label = label and json.loads(label)
            return status, settled_by, label, None if label is None else rubric.accepts(label)

        shapes = Shared.combined(
            lambda people, result: Shape._make((*people, result)),
            Shared.of_equal(standings).mapped(people_said),
            Shared.taken(outline.results, outline.numbers),
        )
        texts = Shared.of_equal(metadata)
        return cls(
            keys=np.array(keys, dtype=np.int64),
            groups=numbered(groups),
            shapes=shapes,
            metadata=Shared(decoded(texts.kinds), texts.numbers),
            scores=outline.scores,
            verdicts=_detailed_verdicts(version, cases, outline, shapes.where(_is_labelled)),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def labelled(self) -> "CaseTable":
        if (chosen := self.shapes.where(_is_labelled)).all():
            return self
        return replace(
            self,
            keys=self.keys[chosen],
            groups=self.groups[chosen],
            shapes=self.shapes.among(chosen),
            metadata=self.metadata.among(chosen),
            scores=self.scores[chosen],
        )

    @cached_property
    def outcomes(self) -> Outcomes:
        says = np.array([shape.result.says for shape in self.shapes.kinds], dtype=np.int64)
        return Outcomes(
            good=self.shapes.where(lambda shape: shape.good is True),
            bad=self.shapes.where(lambda shape: shape.good is False),
            says=says[self.shapes.numbers],
            groups=self.groups,
        )

    @cached_property
    def position_of(self) -> dict[int, int]:
        """By a case's key."""
        return {key: position for position, key in enumerate(self.keys.tolist())}


def _is_labelled(shape: Shape) -> bool:
    return shape.label is not None


def _worst_score(result: Result, lower_is_better: bool) -> float | None:
    if (lowest := result.score) is None or not lower_is_better:
        return lowest
    return max(verdict.score or 0 for verdict in result.verdicts)


def _detailed_verdicts(
    version: JudgeVersion, cases: QuerySet[Case], outline: Outline, among: Flags
) -> list[Verdict]:
    keys = outline.detailed[among]
    if not (wanted := keys[keys >= 0].tolist()):
        return []
    others = {field.name for field in Verdict._meta.concrete_fields} - _DETAILS
    found = read_only(verdicts_of(version).filter(HAS_DETAILS, case__in=cases), defer=others)
    by_key = {verdict.pk: verdict for verdict in found}
    # A case may have been withdrawn meanwhile.
    return [by_key[key] for key in wanted if key in by_key]
