"""Where each voter stands on a case, after any amendments and questions that were asked again."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from common.db.raw_reads import keys_by_group
from labeling.models import Participant, RubricVersion, Vote
from labeling.rubrics.definition import Answers
from stats.patterns import Counts, Shared, alike, firsts

Voter = TypeVar("Voter", bound=Hashable)


class Cast(Protocol):
    """A vote, as a model or as a row of its columns."""

    @property
    def answers(self) -> Any: ...
    @property
    def evidence(self) -> Any: ...
    @property
    def wrong_steps(self) -> Any: ...
    @property
    def note(self) -> str: ...
    @property
    def tags(self) -> Any: ...
    @property
    def revision(self) -> int: ...
    @property
    def given_under(self) -> int: ...


@dataclass(frozen=True)
class Stance:
    answers: Answers
    evidence: list[Any]
    note: str
    wrong_steps: dict[str, int]
    # The places, among the votes given, of those that still say something.
    counted: list[int]


def standing_answers(
    version: RubricVersion, votes: Iterable[tuple[Voter, Answers, int]]
) -> dict[Voter, Answers]:
    """Each voter's last answer to each question that still means the same under this version.

    The votes come oldest first, each with the number of the rubric version that it was given under.
    """
    standing: dict[Voter, Answers] = {}
    for voter, answers, given_under in votes:
        if valid := version.still_valid(answers, given_under):
            standing[voter] = standing.get(voter, {}) | valid
    return standing


class Standings(NamedTuple):
    """An entry for each person on each case: by the case's key, and then in the order of voting."""

    cases: Counts
    names: Shared[str]
    answers: Shared[Answers]

    def by_case(self) -> dict[int, dict[str, Answers]]:
        found: dict[int, dict[str, Answers]] = defaultdict(dict)
        for case, name, answers in zip(self.cases.tolist(), self.names, self.answers, strict=True):
            found[case][name] = answers
        return found


def standings_of(version: RubricVersion, votes: QuerySet[Vote]) -> Standings:
    """The same for very many votes, by the name of the person behind the voter.

    Few sets of answers are possible, so each is worked out once, and is shared by those who gave it.
    """
    groups = keys_by_group(votes, "pk", "case", by=["voter", "rubric_version", "answers"])
    people = Participant.objects.filter(project=version.project_id)
    name_of = dict(people.values_list("pk", Coalesce("link__person__name", "name")))
    numbers = dict(RubricVersion.objects.filter(project=version.project_id).values_list("pk", "number"))

    @cache
    def still_valid(given_under: int, text: str) -> Answers:
        return version.still_valid(json.loads(text), numbers[given_under])

    groups = {kind: keys for kind, keys in groups.items() if still_valid(*kind[1:])}
    pks, cases = np.hstack([np.empty((2, 0), dtype=np.int64), *groups.values()])
    order = np.lexsort([pks, cases])
    kinds = np.repeat(np.arange(len(groups)), [keys.shape[1] for keys in groups.values()])[order]
    names = Shared.of_equal(name_of[kind[0]] for kind in groups).among(kinds)
    answers = Shared.of([still_valid(*kind[1:]) for kind in groups]).among(kinds)
    return _with_later_votes_merged(Standings(cases[order], names, answers))


def _with_later_votes_merged(votes: Standings) -> Standings:
    """Someone's first vote on a case takes over the answers of their later ones."""
    entries = alike(votes.cases, votes.names.numbers)
    first_of = firsts(entries)[entries]
    is_first = first_of == np.arange(len(entries))
    if is_first.all():
        return votes
    answers, numbers = list(votes.answers.kinds), votes.answers.numbers.copy()

    @cache
    def merged(earlier: int, later: int) -> int:
        answers.append(answers[earlier] | answers[later])
        return len(answers) - 1

    for first, later in zip(first_of[~is_first].tolist(), numbers[~is_first].tolist(), strict=True):
        numbers[first] = merged(numbers.item(first), later)
    return Standings(
        votes.cases[is_first], votes.names.among(is_first), Shared.taken(answers, numbers[is_first])
    )


def stance_of(version: RubricVersion, votes: Sequence[Cast]) -> Stance:
    """Of one voter, with the evidence, note and step that go with those answers."""
    answers = standing_answers(version, [(None, vote.answers, vote.given_under) for vote in votes])
    evidence: list[Any] = []
    note, counted, wrong_steps = "", [], {}
    for place, vote in enumerate(votes):
        if valid := version.still_valid(vote.answers, vote.given_under):
            evidence = [item for item in evidence if item["criterion"] not in valid]
            names = version.names_from(vote.given_under)
            marked = [item for item in vote.evidence if names.get(item["criterion"]) in valid]
            evidence += [item | {"criterion": names[item["criterion"]]} for item in marked]
            # An amendment replaces the note, even with none. A question that was asked again adds to it.
            if vote.note or vote.revision > 1:
                note = vote.note
            if vote.wrong_steps or vote.revision > 1:
                wrong_steps = vote.wrong_steps
            counted.append(place)
    return Stance(answers.get(None, {}), evidence, note, wrong_steps, counted)


def standing_tags(votes: Sequence[Cast]) -> list[str]:
    """Of one voter, as typed. An amendment replaces those of the vote before it, and any other vote adds."""
    standing: list[list[str]] = []
    for vote in votes:
        if vote.revision > 1 and standing:
            standing.pop()
        standing.append(vote.tags)
    return [tag for tags in standing for tag in tags]
