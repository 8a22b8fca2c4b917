"""The rubric as form fields, which voting and ruling share."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.http import QueryDict

from labeling.rubric import Criterion, Rubric


@dataclass(frozen=True)
class Question:
    name: str
    field: str
    criterion: Criterion
    chosen: str

    @property
    def is_described(self) -> bool:
        return any(description for _choice, description in self.options)

    @property
    def options(self) -> list[tuple[str, str]]:
        return [(choice, self.criterion.describe(choice)) for choice in self.criterion.choices]


def questions_of(rubric: Rubric, chosen: Mapping[str, str] | None = None) -> list[Question]:
    # Fields are numbered, because a criterion may be named anything, `csrfmiddlewaretoken` included.
    return [
        Question(name, f"answer-{number}", criterion, (chosen or {}).get(name, ""))
        for number, (name, criterion) in enumerate(rubric.criteria.items(), start=1)
    ]


def posted_answers(rubric: Rubric, form: QueryDict) -> dict[str, str]:
    return {question.name: form.get(question.field, "") for question in questions_of(rubric)}
