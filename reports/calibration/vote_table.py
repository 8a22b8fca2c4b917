"""People's votes on many cases, as arrays with an entry for each vote."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from labeling.rubrics.definition import UNCERTAIN, Answers
from reports.calibration.scored_cases import ScoredCase
from stats.agreement import Weights
from stats.patterns import Counts, Flags, distinct, numbered

UNDECIDED = -1


@dataclass(frozen=True)
class Scale:
    """Turns a set of answers into a class number, or None where they decide nothing."""

    read: Callable[[Answers], int | None]
    questions: Collection[str]
    classes: int = 2
    ordered: bool = False
    weights: Weights | None = None

    def is_uncertain(self, answers: Answers) -> bool:
        return any(answers.get(name) == UNCERTAIN for name in self.questions)

    def is_partial(self, answers: Answers) -> bool:
        return any(name not in answers for name in self.questions)

    def classes_of(self, answers: Sequence[Answers]) -> Counts:
        return np.array(
            [UNDECIDED if one is None else one for one in map(self.read, answers)], dtype=np.int64
        )


class VoteTable:
    """`cases` has the position of each vote's case, and `voters` the number of its person among `names`."""

    def __init__(self, by_case: Sequence[Mapping[str, Answers]], groups: Counts) -> None:
        self._by_case, self.groups = by_case, groups
        self.cases = np.repeat(np.arange(len(by_case)), np.fromiter(map(len, by_case), dtype=np.int64))
        voters = list(chain.from_iterable(by_case))
        self.names = sorted(set(voters))
        numbers = {name: number for number, name in enumerate(self.names)}
        self.voters = np.fromiter(map(numbers.__getitem__, voters), dtype=np.int64)
        self._answers, self._kinds = distinct([answers for votes in by_case for answers in votes.values()])

    @classmethod
    def of(cls, cases: Sequence[ScoredCase]) -> "VoteTable":
        return cls([case.votes for case in cases], numbered([case.group for case in cases]))

    def classes(self, scale: Scale) -> Counts:
        return scale.classes_of(self._answers)[self._kinds]

    def where(self, holds: Callable[[Answers], bool]) -> Flags:
        return np.array(list(map(holds, self._answers)), dtype=np.bool_)[self._kinds]

    def counts(self, scale: Scale, *, with_joined: bool = True) -> Counts:
        """A row for each case, with its votes for each class."""
        classes = self.classes(scale)
        cells = (self.cases * scale.classes + classes)[classes != UNDECIDED]
        counts = np.bincount(cells, minlength=len(self.groups) * scale.classes).reshape(-1, scale.classes)
        for position, joined in self.joined(scale).items() if with_joined else ():
            for number in map(scale.read, joined):
                if number is not None:
                    counts[position, number] += 1
        return counts

    def joined(self, scale: Scale) -> dict[int, list[Answers]]:
        """Whole sets of answers, made of those that are not: a question asked again may go to another expert.

        They are joined in the order of voting. Being no one person's, they belong to no pair of people.
        """
        found = {}
        for position in np.flatnonzero(np.bincount(self.cases[self.where(scale.is_partial)]) > 1).tolist():
            parts = list(filter(scale.is_partial, self._by_case[position].values()))
            columns = [[answers[name] for answers in parts if name in answers] for name in scale.questions]
            if rows := list(zip(*columns, strict=False)):
                found[position] = [dict(zip(scale.questions, row, strict=True)) for row in rows]
        return found

    def disputed(self, question: str) -> Counts:
        """The positions of the cases on which answers differ, or one is uncertain."""
        answered = self.where(lambda answers: question in answers)
        given = numbered([answers.get(question) for answers in self._answers])[self._kinds]
        any_one = np.zeros(len(self.groups), dtype=np.int64)
        any_one[self.cases[answered]] = given[answered]
        differs = answered & (given != any_one[self.cases])
        return np.unique(self.cases[differs | self.where(lambda answers: answers.get(question) == UNCERTAIN)])
