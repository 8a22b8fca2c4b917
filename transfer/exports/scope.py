"""Which cases an export may speak of. `reader` None is the operator, who neither votes nor rules."""

from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from common.batches import BATCH_SIZE, batches
from common.disk import write_or_postpone
from labeling.models import Case, Participant, Project, has_conversations
from labeling.projects.backlog import catch_up
from labeling.rubrics.definition import Rubric
from labeling.visibility import browsable, revealed, tuning_cases
from labeling.voting.ballots import step_columns
from labeling.voting.sightings import record_sightings
from releases.models import Evaluation
from releases.review.hiding import withheld_cases

M = TypeVar("M", bound=Model)

FINISHED = (Case.Status.SETTLED, Case.Status.EXCLUDED)


@dataclass(frozen=True)
class Scope:
    """The calibration set, or the cases of one evaluation."""

    project: Project
    reader: Participant | None = None
    evaluation: Evaluation | None = None

    @property
    def every_case(self) -> QuerySet[Case]:
        return self.evaluation.cases.filter(is_withdrawn=False) if self.evaluation else self.project.cases

    @cached_property
    def cases(self) -> QuerySet[Case]:
        """Those whose id, text and metadata may be shown."""
        if self.evaluation:
            return self.every_case.exclude(pk__in=withheld_cases(self.evaluation))
        return browsable(self.reader) if self.reader else self.project.cases

    @property
    def voted_cases(self) -> QuerySet[Case]:
        """Those whose votes are all in. A dispute's voters go unnamed in the project until it is settled."""
        cases = revealed(self.cases)
        if self.reader:
            return cases.exclude(status=Case.Status.DISPUTED)
        return cases.exclude(dispute=Case.Dispute.FLAGGED)

    @property
    def judged_cases(self) -> QuerySet[Case]:
        """Those whose verdicts may be shown: none that is held back, or that the reader could label."""
        if self.evaluation:
            return self.cases
        return tuning_cases(self.project).filter(Q(status__in=FINISHED) if self.reader else Q())

    def read(self, cases: QuerySet[Case], *columns: str) -> Iterator[dict[int, Any]]:
        """Batches of these columns by primary key, for a table that tells what was said of the cases."""
        for batch in cases_in_batches(self.project, cases, *columns):
            self.record_seen([row[0] for row in batch], leaves_gaps=False)
            yield {row[0]: row[1:] for row in batch}

    def record_seen(self, case_ids: Sequence[int], *, leaves_gaps: bool = True) -> None:
        """On a full disk it may wait, but not for someone who labels: lost, it would pass a vote as blind."""
        if self.reader and self.reader.is_expert:
            record_sightings(self.reader, case_ids, leaves_gaps=leaves_gaps)
        elif self.reader:
            for batch in batches(case_ids):
                write_or_postpone(partial(record_sightings, self.reader, batch, leaves_gaps=leaves_gaps))


def keys_of(rows: QuerySet[Any]) -> Sequence[int]:
    """In order, at eight bytes each."""
    return array("q", rows.order_by("pk").values_list("pk", flat=True).iterator())


def between(rows: QuerySet[M], keys: Collection[int]) -> QuerySet[M]:
    """Those from the least of these keys to the greatest.

    Given the range as one more filter, SQLite would go through the whole case set for each batch.
    """
    span = (min(keys), max(keys))
    return rows.model._base_manager.filter(Exists(rows.filter(pk=OuterRef("pk"))), pk__range=span)


def in_batches(rows: QuerySet[Any], *columns: Any, keys: Sequence[int] | None = None) -> Iterator[list[Any]]:
    """Each row starts with its primary key. No cursor stays open, so a slow reader holds nothing up."""
    for batch in map(set, batches(keys_of(rows) if keys is None else keys, BATCH_SIZE)):
        found = between(rows, batch).order_by("pk").values_list("pk", *columns)
        if wanted := [row for row in found if row[0] in batch]:
            yield wanted


def cases_in_batches(
    project: Project, cases: QuerySet[Case], *columns: Any, keys: Sequence[int] | None = None
) -> Iterator[list[Any]]:
    """The same for cases. One that is corrected before its turn comes at the end, with its new text."""
    keys = keys_of(cases) if keys is None else keys
    # Of a correction that is half written, the keys have both texts.
    catch_up(project)
    gone: list[int] = []
    for part in batches(keys, BATCH_SIZE):
        found = next(in_batches(cases, *columns, keys=part), [])
        gone += set(part).difference(row[0] for row in found)
        if found:
            yield found
    if gone:
        catch_up(project)
        successors: set[int] = set()
        for part in batches(gone):
            ids = Case.objects.filter(pk__in=part).values("external_id")
            successors.update(keys_of(cases.filter(external_id__in=ids, revision__gt=1)))
        yield from in_batches(cases, *columns, keys=sorted(successors.difference(keys)))


def as_text(column: str) -> Cast:
    """A JSON column, for a parser that is several times quicker than the one that Django would use."""
    return Cast(column, TextField())


def steps_beside(rubric: Rubric, cases: QuerySet[Case], rows: QuerySet[Any]) -> dict[str, str]:
    """The columns for first wrong steps, by field. A table with no conversation in it has none."""
    has_steps = (
        rows.filter(case__in=cases).exclude(wrong_steps={}).exists()
        if rubric.is_pairwise
        else has_conversations(cases)
    )
    return step_columns(rubric) if has_steps else {}


def step_cells(columns: Mapping[str, str], wrong_steps: Mapping[str, int]) -> dict[str, int | None]:
    return {column: wrong_steps.get(field) for field, column in columns.items()}
