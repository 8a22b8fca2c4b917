"""Checks that code makes on an answer before any model sees it. No database."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Annotated, Any, Self

from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from common.files.yaml_documents import Mistake, Section
from common.language.english import in_english
from common.text import fold, quoted, storable
from judging.checks import answers, patterns, schemas
from judging.checks.calls import Calls
from judging.checks.personal_data import PersonalData
from labeling.cases.fields import is_chat
from labeling.cases.steps import step_numbers
from labeling.rubrics.definition import OneOrMany, Text

MAX_FAILURES_PER_KIND = 5
MAX_PATTERNS = 50
MAX_QUOTE_CHARACTERS = 500

# The file's keys `json` and `schema` are also the names of two methods that pydantic has deprecated.
warnings.filterwarnings("ignore", 'Field name "(json|schema)" in "(Checks|ValidJson)" shadows')

# A message, a quote and, where it is known, the place in the answer of the chat message at fault.
Problems = Iterator[tuple[str, str] | tuple[str, str, int]]


@dataclass(frozen=True)
class Failure:
    """The message holds nothing of the answer's text. The quote does, and so may be personal data."""

    check: str
    message: str
    quote: str = ""
    # In a conversation.
    step: int | None = None

    def as_stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def _switch(value: object) -> object:
    """`true` declares a check with its defaults, and `false` leaves it out."""
    word = fold(str(value)) if isinstance(value, str | bool) else ""
    if word in ("true", "yes", "on"):
        return {}
    if word in ("false", "no", "off"):
        return None
    return value


def _kinds(value: object) -> object:
    value = _switch(value)
    return {"kinds": value} if isinstance(value, str | list) else value


def _tool_names(value: object) -> object:
    if value is None or isinstance(value, dict):
        return value
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise Mistake(_("expected a list of names, such as [a, b], or `name: schema` for each tool"))
    return dict.fromkeys(names)


Patterns = Annotated[tuple[patterns.Pattern, ...], Field(max_length=MAX_PATTERNS), OneOrMany]


class ValidJson(Section):
    schema: schemas.Schema | None = None  # type: ignore[assignment]


class Length(Section):
    min: NonNegativeInt = 0
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max is not None and self.min > self.max:
            raise Mistake(_("must not be less than `min`"), "max")
        return self


class Checks(Section):
    personal_data: Annotated[PersonalData | None, BeforeValidator(_kinds)] = None
    json: Annotated[ValidJson | None, BeforeValidator(_switch)] = None  # type: ignore[assignment]
    tools: Annotated[dict[Text, schemas.Schema | None] | None, BeforeValidator(_tool_names)] = None
    required: Patterns = ()
    forbidden: Patterns = ()
    length: Length | None = None
    calls: Calls | None = None
    steps: Length | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, declared in self if declared not in (None, ()))

    @in_english()
    def run(self, answer: Any, *, is_conversation: bool = False) -> list[Failure]:
        """What it finds is stored with a verdict."""
        texts = answers.texts(answers.own_messages(answer) if is_conversation else answer)
        reply = answers.reply(answer)
        numbers = (
            step_numbers(answer)
            if (is_conversation or self.steps) and isinstance(answer, list) and is_chat(answer)
            else [1]
        )
        # Generators, so that only what is declared is worked out.
        problems = {
            "personal_data": self._personal_data(texts),
            "json": self._json(reply),
            "tools": self._tools(answer),
            "required": self._required(texts),
            "forbidden": self._forbidden(texts),
            "length": self._length(reply),
            "calls": self._calls(answer),
            "steps": self._steps(numbers),
        }
        return [
            Failure(
                name,
                message,
                storable(quote[:MAX_QUOTE_CHARACTERS]),
                numbers[place[0]] if is_conversation and place else None,
            )
            for name in self.names
            for message, quote, *place in islice(problems[name], MAX_FAILURES_PER_KIND)
        ]

    def _personal_data(self, texts: list[str]) -> Problems:
        if self.personal_data:
            yield from self.personal_data.problems("\n".join(texts))

    def _json(self, reply: str) -> Problems:
        try:
            value = answers.read_json(reply)
        except ValueError as error:
            if reply.lstrip().startswith("```"):
                yield _("The answer is not valid JSON: it is inside a code fence."), "```"
            else:
                yield _("The answer is not valid JSON: %(error)s.") % {"error": error}, ""
        else:
            if rule := schemas.broken_rule(self.json.schema if self.json else None, value):
                yield _("The answer does not fit the schema's rule `%(rule)s`.") % {"rule": rule}, ""
            elif rule is not None:
                yield _("The answer does not fit the schema."), ""

    def _tools(self, answer: Any) -> Problems:
        allowed = self.tools or {}
        for call in answers.tool_calls(answer):
            if not call.name:
                yield _("A tool call is malformed: it names no tool."), "", call.place
            elif call.name not in allowed:
                yield _("The answer calls a tool that is not allowed."), call.name, call.place
            elif call.arguments is None:
                yield (
                    _("The arguments of %(tool)s are not a JSON object.") % {"tool": quoted(call.name)},
                    call.written,
                    call.place,
                )
            elif (rule := schemas.broken_rule(allowed[call.name], call.arguments)) is not None:
                if rule:
                    message = _("The arguments of %(tool)s do not fit the schema's rule `%(rule)s`.")
                else:
                    message = _("The arguments of %(tool)s do not fit the schema.")
                yield message % {"tool": quoted(call.name), "rule": rule}, call.written, call.place

    def _calls(self, answer: Any) -> Problems:
        for message, call in self.calls.problems(list(answers.tool_calls(answer))) if self.calls else ():
            yield (message, "", call.place) if call else (message, "")

    def _steps(self, numbers: list[int]) -> Problems:
        limits, count = self.steps or Length(), max(numbers, default=0)
        if count < limits.min:
            message = _("The number of steps is %(count)d, and must be at least %(limit)d.")
            yield message % {"count": count, "limit": limits.min}, ""
        if limits.max is not None and count > limits.max:
            message = _("The number of steps is %(count)d, and must be at most %(limit)d.")
            yield message % {"count": count, "limit": limits.max}, ""

    def _required(self, texts: list[str]) -> Problems:
        for pattern in self.required:
            if not any(patterns.matches(pattern, text) for text in texts):
                yield (
                    _("Nothing in the answer matches the required pattern `%(pattern)s`.")
                    % {"pattern": pattern},
                    "",
                )

    def _forbidden(self, texts: list[str]) -> Problems:
        for pattern in self.forbidden:
            text = next((text for text in texts if patterns.matches(pattern, text)), None)
            if text is not None:
                message = _("The answer matches the forbidden pattern `%(pattern)s`.") % {"pattern": pattern}
                yield message, patterns.matching_words(pattern, text)

    def _length(self, reply: str) -> Problems:
        limits, size = self.length or Length(), len(reply.strip())
        if size < limits.min:
            message = _("The answer's length in characters is %(size)d, and must be at least %(limit)d.")
            yield message % {"size": size, "limit": limits.min}, ""
        if limits.max is not None and size > limits.max:
            message = _("The answer's length in characters is %(size)d, and must be at most %(limit)d.")
            yield message % {"size": size, "limit": limits.max}, ""
