"""People's votes on many cases, as arrays with an entry for each vote."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from labeling.models import Case, RubricVersion
from labeling.rubrics.definition import UNCERTAIN, Answers
from labeling.voting.stances import standings_of
from reports.calibration.scored_cases import ScoredCase, blind_votes
from stats.agreement import Weights
from stats.patterns import Counts, Flags, Shared, numbered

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

    def classes_among(self, answers: Shared[Answers]) -> Counts:
        classes = [UNDECIDED if one is None else one for one in map(self.read, answers.kinds)]
        return np.array(classes, dtype=np.int64)[answers.numbers]


class VoteTable:
    """`cases` has the position of each vote's case, and `voters` the number of its person among `names`."""

    def __init__(self, cases: Counts, names: Shared[str], answers: Shared[Answers], groups: Counts) -> None:
        self.cases, self._answers, self.groups = cases, answers, groups
        self.names = sorted(names.kinds)
        numbers = {name: number for number, name in enumerate(self.names)}
        self.voters = np.array([numbers[name] for name in names.kinds], dtype=np.int64)[names.numbers]

    @classmethod
    def of(cls, cases: Sequence[ScoredCase]) -> "VoteTable":
        return cls(
            np.repeat(np.arange(len(cases)), [len(case.votes) for case in cases]),
            Shared.of_equal(name for case in cases for name in case.votes),
            Shared.of([answers for case in cases for answers in case.votes.values()]),
            numbered([case.group for case in cases]),
        )

    @classmethod
    def read(cls, version: RubricVersion, keys: Counts, groups: Counts) -> "VoteTable":
        """The blind votes on the revealed cases that have these keys, which ascend."""
        # A flagged case may lack some of its votes, and go back for them.
        flagged = version.project.cases.filter(status=Case.Status.DISPUTED, dispute=Case.Dispute.FLAGGED)
        # The database takes longer to pick out the cases than to send every vote.
        cases, names, answers = standings_of(version, blind_votes(version).exclude(case__in=flagged))
        if not (wanted := np.isin(cases, keys)).all():
            cases, names, answers = cases[wanted], names.among(wanted), answers.among(wanted)
        return cls(np.searchsorted(keys, cases), names, answers, groups)

    def classes(self, scale: Scale) -> Counts:
        return scale.classes_among(self._answers)

    def where(self, holds: Callable[[Answers], bool]) -> Flags:
        return self._answers.where(holds)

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
        partial = np.flatnonzero(self.where(scale.is_partial))
        partial = partial[np.bincount(self.cases[partial])[self.cases[partial]] > 1]
        parts_by_case, found = defaultdict(list), {}
        for position, part in zip(self.cases[partial].tolist(), self._answers.at(partial), strict=True):
            parts_by_case[position].append(part)
        for position, parts in parts_by_case.items():
            columns = [[answers[name] for answers in parts if name in answers] for name in scale.questions]
            if rows := list(zip(*columns, strict=False)):
                found[position] = [dict(zip(scale.questions, row, strict=True)) for row in rows]
        return found

    def disputed(self, question: str) -> Counts:
        """The positions of the cases on which answers differ, or one is uncertain."""
        answered = self.where(lambda answers: question in answers)
        given = numbered([answers.get(question) for answers in self._answers.kinds])[self._answers.numbers]
        any_one = np.zeros(len(self.groups), dtype=np.int64)
        any_one[self.cases[answered]] = given[answered]
        differs = answered & (given != any_one[self.cases])
        return np.unique(self.cases[differs | self.where(lambda answers: answers.get(question) == UNCERTAIN)])
