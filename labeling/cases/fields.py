"""A case's content, and the one place that knows the names of its fields."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from labeling.cases.attachments import with_placeholders

INPUT, CONTEXT, REFERENCE = SOURCE_FIELDS = ("input", "context", "reference")
# A whole conversation is judged in place of an answer.
ANSWER, CONVERSATION, BASELINE, CANDIDATE = ANSWER_FIELDS = (
    "answer",
    "conversation",
    "baseline",
    "candidate",
)
# These hold text or passages. The others hold text, chat messages or an object.
PASSAGE_FIELDS = (CONTEXT, REFERENCE)
FIELDS = (*SOURCE_FIELDS, *ANSWER_FIELDS)

Value = str | list[Any] | dict[str, Any]


@dataclass(frozen=True)
class CaseContent:
    """`stored` lacks the sources that are empty. The module `content` reads each value."""

    stored: Mapping[str, Value]

    @property
    def input(self) -> Value:
        return self.stored.get(INPUT, "")

    @property
    def opening(self) -> Value:
        """What was asked: the input, or else the first words to the agent."""
        if self.input or not (conversations := self.conversations):
            return self.input
        questions = (one for one in [*conversations.values()][-1] if is_question(one))
        return next((question.get("content") or "" for question in questions), "")

    @property
    def passages(self) -> dict[str, Value]:
        return self._only(PASSAGE_FIELDS)

    @property
    def answers(self) -> dict[str, Value]:
        """The one answer, or the baseline and then the candidate."""
        return self._only(ANSWER_FIELDS)

    @property
    def conversations(self) -> dict[str, list[Any]]:
        """The answers that are whole conversations."""
        return {field: list(value) for field, value in self.stored.items() if is_conversation(field, value)}

    @property
    def readable(self) -> dict[str, Value]:
        """As people and judges read it."""
        return {field: with_placeholders(value) for field, value in self.stored.items()}

    @property
    def judged_field(self) -> str:
        """That of the answer which is accepted or rejected. Of a pair, it is the candidate."""
        return [*self.answers][-1]

    @property
    def judged(self) -> Value:
        return self.stored[self.judged_field]

    @property
    def baseline(self) -> Value | None:
        return self.stored.get(BASELINE)

    @property
    def as_chat(self) -> list[Any]:
        """The input and the answer together."""
        messages: list[Any] = []
        for role, value in (("user", self.input), ("assistant", self.stored.get(ANSWER, ""))):
            if not is_chat(value):
                messages += [{"role": role, "content": value}] if value else []
            else:
                messages += value if isinstance(value, list) else [value]
        return messages

    def shown(self, declared: Iterable[str]) -> dict[str, Value]:
        """What a judge is sent: the sources that it declares, in its order, and always the answers."""
        return self._only(sources_among(declared)) | self.answers

    def _only(self, fields: Iterable[str]) -> dict[str, Value]:
        return {field: self.stored[field] for field in fields if field in self.stored}


def sources_among(fields: Iterable[str]) -> list[str]:
    return [field for field in fields if field in SOURCE_FIELDS]


def is_chat(value: Any) -> bool:
    messages = value if isinstance(value, list) else [value]
    return all(isinstance(message, dict) and isinstance(message.get("role"), str) for message in messages)


def is_conversation(field: str, value: Any) -> bool:
    """A side of a pair is one if the user speaks in it, whichever name it is shown under."""
    if field in (*SOURCE_FIELDS, ANSWER) or not isinstance(value, list):
        return False
    return field == CONVERSATION or (is_chat(value) and any(map(is_question, value)))


def is_question(message: Mapping[str, Any]) -> bool:
    """Anthropic's messages carry a tool's result in a user's turn too."""
    parts = message.get("content")
    is_result = isinstance(parts, list) and all(
        isinstance(part, dict) and part.get("type") == "tool_result" for part in parts
    )
    return message["role"].casefold() in ("user", "human") and not is_result
