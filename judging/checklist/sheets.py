"""A checklist's answers on many cases: a column for each item, and a row for each case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from judging.models import JudgeVersion, Verdict
from judging.verdicts.outlines import Outline
from judging.verdicts.results import Result, results_of
from stats.checklists import Row, Rows
from stats.patterns import Counts, Flags, alike, firsts

NEVER_ASKED = -1


class Labelled(NamedTuple):
    pk: int
    id: str
    group: str
    good: bool


class Source(NamedTuple):
    """A version that was asked an item, and what it calls the question."""

    version: JudgeVersion
    question: str
    outline: Outline


@dataclass(frozen=True)
class Cell:
    """One item on one case. `failed` is None where the judge gave no usable answer."""

    case: int
    failed: bool | None
    version: JudgeVersion
    question: str
    result: Result

    @cached_property
    def verdict(self) -> Verdict:
        """Read in full. Of a pair's two orders, it is the one whose answer counts."""
        result = results_of(self.version, self.version.project.every_case.filter(pk=self.case))[self.case]
        verdicts, counted = result.verdicts, result.answers.get(self.question)
        return next((one for one in verdicts if one.answers.get(self.question) == counted), verdicts[0])


@dataclass(frozen=True, eq=False)
class Column:
    """For each case, the number of its source, and whether that one answered, and failed it.

    It holds the keys of the cases on which the item was asked.
    """

    positions: Mapping[int, int]
    sources: Sequence[Source]
    numbers: Counts
    answered: Flags
    failed: Flags

    def __bool__(self) -> bool:
        return bool((self.numbers != NEVER_ASKED).any())

    def __contains__(self, case: int) -> bool:
        return bool(self.numbers[self.positions[case]] != NEVER_ASKED)

    def fails(self, case: int) -> bool | None:
        position = self.positions[case]
        return bool(self.failed[position]) if self.answered[position] else None

    def cell(self, case: int) -> Cell | None:
        if case not in self:
            return None
        position = self.positions[case]
        version, question, outline = self.sources[self.numbers[position]]
        return Cell(case, self.fails(case), version, question, outline.results[outline.numbers[position]])

    def by_version(self) -> list[tuple[JudgeVersion, Flags]]:
        """The cases that each source speaks for."""
        return [(source.version, self.numbers == number) for number, source in enumerate(self.sources)]


@dataclass(frozen=True, eq=False)
class Sheet:
    cases: Sequence[Labelled]
    good: Flags
    groups: Counts
    barred: Flags
    columns: Mapping[str, Column]

    @cached_property
    def rows(self) -> Rows:
        """One for each of `cases`."""
        failed = [column.failed for column in self.columns.values()]
        unanswered = [~column.answered for column in self.columns.values()]
        numbers = alike(self.good, self.barred, *failed, *unanswered)
        first, items = firsts(numbers), list(self.columns)
        table = np.column_stack([one[first] for one in (self.good, self.barred, *failed, *unanswered)])
        kinds = [
            Row(
                good,
                None,
                frozenset(compress(items, flags)),
                frozenset(compress(items, flags[len(items) :])),
                barred,
            )
            for good, barred, *flags in table.tolist()
        ]
        return Rows(kinds, numbers, self.groups)

    @property
    def has_answers(self) -> bool:
        return any(column.answered.any() for column in self.columns.values())

    @property
    def judged_as(self) -> int | None:
        """The latest version whose own verdicts are among these, and whose pages can show them."""
        sources = (source for column in self.columns.values() for source in column.by_version())
        return max((one.number for one, cases in sources if cases.any() and not one.is_trial), default=None)

    @property
    def never_asked(self) -> list[str]:
        """The items that no version has been asked on any of these cases."""
        return [item for item, column in self.columns.items() if not column]

    def count_carried_to(self, version: JudgeVersion) -> int:
        """The cases on which an answer comes from another version, or from an item's trial."""
        carried = np.zeros(len(self.cases), dtype=np.bool_)
        for column in self.columns.values():
            for source, cases in column.by_version():
                if source.pk != version.pk:
                    carried |= cases & column.answered
        return int(carried.sum())

    def with_column(self, item: str, column: Column) -> "Sheet":
        return Sheet(self.cases, self.good, self.groups, self.barred, {**self.columns, item: column})
