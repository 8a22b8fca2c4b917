"""Two more fields to slice labelled cases by: the answer's third by length, and what it failed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from labeling.cases.lengths import answer_lengths
from labeling.models import Project
from labeling.rubrics.definition import Rubric
from reports.calibration.case_table import CaseTable, Shape
from stats.patterns import Counts, Shared

ANSWER_LENGTH = "answer length"
FAILING_CRITERION = "failing criterion"


def labelled_for_slicing(project: Project, cases: CaseTable, rubric: Rubric) -> CaseTable:
    labelled = cases.labelled()
    failed = cache(lambda *answers: rubric.failed(dict(answers)))
    has_several = len(rubric.questions) > 1

    def failing(shape: Shape) -> list[str] | None:
        return failed(*(shape.label or {}).items()) if has_several and not shape.good else None

    bands = _bands(answer_lengths(project, labelled.keys).judged)
    metadata = Shared.combined(_with_derived, labelled.metadata, bands, labelled.shapes.mapped(failing))
    return replace(labelled, metadata=metadata)


def _with_derived(
    metadata: Mapping[str, Any], band: str | None, failed: list[str] | None
) -> Mapping[str, Any]:
    derived = {ANSWER_LENGTH: band, FAILING_CRITERION: failed}
    return {field: value for field, value in derived.items() if value is not None} | dict(metadata)


def _bands(lengths: Counts) -> Shared[str | None]:
    ordered = np.sort(lengths).tolist()
    thirds = {ordered[(len(ordered) - 1) * third // 3] for third in (1, 2) if ordered}
    cuts = sorted(thirds.difference(ordered[-1:]))
    names: Sequence[str | None] = list(map(_band, [-1, *cuts], [*cuts, None])) if cuts else [None]
    return Shared.taken(names, np.searchsorted(cuts, lengths))


def _band(above: int, up_to: int | None) -> str:
    """These are values of a field, which links and budgets name, so they are not translated."""
    low = above + 1
    return f"{low:,} characters or more" if up_to is None else f"{low:,} to {up_to:,} characters"
