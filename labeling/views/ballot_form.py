"""A ballot as form fields, which voting and ruling share."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.http import HttpRequest, QueryDict
from django.utils.crypto import salted_hmac

from labeling.display.names import question_name, side_name
from labeling.rubrics.definition import Answers, Criterion
from labeling.voting.ballots import Ballot

DIGITS = "1234567890"
# Those that the workbench has no other use for, starting with T for ten.
SPARE_LETTERS = "tyimpqzadl"


@dataclass(frozen=True)
class Option:
    choice: str
    description: str
    key: str
    votes: int


@dataclass(frozen=True)
class Question:
    name: str
    side: str
    field: str
    criterion: Criterion
    chosen: str
    votes: Sequence[str]

    @property
    def title(self) -> str:
        return question_name(self.name)

    @property
    def is_described(self) -> bool:
        return any(option.description for option in self.options)

    @property
    def options(self) -> list[Option]:
        choices = self.criterion.choices
        return [
            Option(choice, self.criterion.describe(choice), key, self.votes.count(choice))
            for choice, key in zip(choices, _keys_for(choices), strict=True)
        ]


def _keys_for(choices: Sequence[str]) -> list[str]:
    """Level 4 is the 4 key, wherever it stands in the list, and then no digit means another level."""
    if set(choices).isdisjoint(DIGITS):
        own, spare = {}, iter(DIGITS + SPARE_LETTERS)
    else:
        own, spare = {digit: digit for digit in DIGITS}, iter(SPARE_LETTERS)
        if "0" not in choices:
            own["10"] = "0"
    return [own.get(choice) or next(spare, "") for choice in choices]


def questions_of(
    ballot: Ballot, chosen: Mapping[str, str] | None = None, votes: Sequence[Answers] = ()
) -> list[Question]:
    questions = []
    for number, (name, criterion) in enumerate(ballot.questions.items(), start=1):
        topic = ballot.rubric.topic_of(name)
        side = side_name(name.removesuffix(topic).removesuffix("."))
        given = [vote[name] for vote in votes if name in vote]
        # Fields are numbered, because a criterion may be named anything, `csrfmiddlewaretoken` included.
        questions.append(
            Question(name, side, f"answer-{number}", criterion, (chosen or {}).get(name, ""), given)
        )
    return questions


def posted_answers(ballot: Ballot, form: QueryDict) -> Answers:
    return {question.name: form.get(question.field, "") for question in questions_of(ballot)}


def posted_evidence(form: QueryDict) -> object:
    """What is no JSON is passed on as text, for the ballot to refuse."""
    text = form.get("evidence") or "[]"
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def draft_key(request: HttpRequest, *what: object) -> str:
    """Names a draft in the browser's storage. It differs for each person and install, and tells nothing."""
    return salted_hmac("draft", repr([request.user.pk, *what])).hexdigest()[:20]


def posted_steps(form: QueryDict) -> dict[str, str]:
    return {name.removeprefix("step-"): form.get(name, "") for name in form if name.startswith("step-")}
