"""A case's content, and the one place that knows the names of its fields."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused

INPUT, CONTEXT, REFERENCE = SOURCE_FIELDS = ("input", "context", "reference")
ANSWER, BASELINE, CANDIDATE = ANSWER_FIELDS = ("answer", "baseline", "candidate")
# These hold text or a list of passages. The others hold text or chat messages.
PASSAGE_FIELDS = (CONTEXT, REFERENCE)
FIELDS = (*SOURCE_FIELDS, *ANSWER_FIELDS)

# The input and the answer as one chat.
CONVERSATION = "conversation"

Value = str | list[Any] | dict[str, Any]


@dataclass(frozen=True)
class CaseContent:
    """`stored` lacks the sources that are empty. The module `content` reads each value."""

    stored: Mapping[str, Value]

    @property
    def input(self) -> Value:
        return self.stored.get(INPUT, "")

    @property
    def passages(self) -> dict[str, Value]:
        return self._only(PASSAGE_FIELDS)

    @property
    def answers(self) -> dict[str, Value]:
        """The one answer, or the baseline and then the candidate."""
        return self._only(ANSWER_FIELDS)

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
    def conversation(self) -> list[Any]:
        messages: list[Any] = []
        for role, value in (("user", self.input), ("assistant", self.stored.get(ANSWER, ""))):
            if isinstance(value, str):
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


def checked_value(field: str, value: Any) -> Value:
    if isinstance(value, str) or (isinstance(value, list) and field in PASSAGE_FIELDS):
        return value
    if field in PASSAGE_FIELDS:
        raise Refused(_("%s must be text or a list.") % field)
    messages = value if isinstance(value, list) else [value]
    if not all(isinstance(message, dict) and isinstance(message.get("role"), str) for message in messages):
        raise Refused(_("%s must be text, or chat messages that each have a role.") % field)
    checked: Value = value
    return checked
