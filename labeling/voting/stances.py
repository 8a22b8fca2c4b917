"""Where each voter stands on a case, after any amendments and questions that were asked again."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, TypeVar

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from common.db.raw_reads import raw_rows
from labeling.models import Participant, RubricVersion, Vote
from labeling.rubrics.definition import Answers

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


def standing_by_case(version: RubricVersion, votes: QuerySet[Vote]) -> dict[int, dict[str, Answers]]:
    """The same for very many votes, by case and by the name of the person behind the voter.

    Few sets of answers are possible, so each is worked out once, and is shared by those who gave it.
    """
    rows = list(raw_rows(votes.order_by("pk").values_list("case", "voter", "answers", "rubric_version")))
    people = Participant.objects.filter(project=version.project_id)
    names = dict(people.values_list("pk", Coalesce("link__person__name", "name")))
    numbers = dict(RubricVersion.objects.filter(project=version.project_id).values_list("pk", "number"))

    @cache
    def still_valid(text: str, given_under: int) -> Answers:
        return version.still_valid(json.loads(text), numbers[given_under])

    standing: dict[int, dict[str, Answers]] = defaultdict(dict)
    for case, voter, text, given_under in rows:
        if valid := still_valid(text, given_under):
            own, name = standing[case], names[voter]
            own[name] = own[name] | valid if name in own else valid
    return standing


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
