"""The parts of a judge file that describe a team's own prompt, and how to read its replies."""

import re
from typing import Annotated, Literal, Self

import regex
from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field, field_validator, model_validator

from common.files.yaml_documents import Mistake, Section
from labeling.rubrics.definition import Keyword, Text

# Any other braces are text.
PLACEHOLDER = re.compile(r"\{\{(input|context|reference|answer|conversation|answer_a|answer_b)\}\}")


class PromptMessage(Section):
    role: Annotated[Literal["system", "developer", "user", "assistant"], Keyword]
    content: str = Field(min_length=1)


def _as_messages(value: object) -> object:
    return [{"role": "user", "content": value}] if isinstance(value, str) else value


Messages = Annotated[tuple[PromptMessage, ...], BeforeValidator(_as_messages), Field(min_length=1)]


def placeholders_in(messages: Messages) -> list[str]:
    return list(dict.fromkeys(name for one in messages for name in PLACEHOLDER.findall(one.content)))


class ReplyRule(Section):
    """With neither `pattern` nor `field`, the whole reply is read."""

    pattern: str | None = None
    field: Text | None = None
    means: dict[str, str] = {}

    @field_validator("pattern")
    @classmethod
    def _check_pattern(cls, pattern: str) -> str:
        try:
            compiled = regex.compile(pattern)
        except regex.error as error:
            raise Mistake(_("not a valid pattern: %(error)s") % {"error": error}) from None
        if compiled.groups > 1 and not compiled.groupindex and "|" not in pattern:
            raise Mistake(_("put one group in brackets, or name each after its criterion: (?P<name>...)"))
        return pattern

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.pattern is not None and self.field:
            raise Mistake(_("give `pattern` or `field`, not both"), "field")
        return self
