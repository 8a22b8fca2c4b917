"""Which tools an agent must call, which it must not, and in what order."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Self

from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field, model_validator

from common.files.yaml_documents import Mistake, Section
from common.text import quoted
from judging.checks.answers import ToolCall
from labeling.rubrics.definition import OneOrMany, Text

Names = Annotated[tuple[Text, ...], OneOrMany]


def _chains(value: object) -> object:
    is_one = isinstance(value, list) and bool(value) and all(isinstance(name, str) for name in value)
    return [value] if is_one else value


class Calls(Section):
    """In each list of `order`, a tool may be called only once the one before it has been."""

    required: Names = ()
    forbidden: Names = ()
    order: Annotated[
        tuple[Annotated[tuple[Text, ...], Field(min_length=2)], ...], BeforeValidator(_chains)
    ] = ()

    def problems(self, calls: Sequence[ToolCall]) -> Iterator[tuple[str, ToolCall | None]]:
        """Each with the call that it is about, earliest first."""
        made: set[str] = set()
        for call in calls:
            if call.name in self.forbidden:
                yield _("The answer calls %(tool)s, which is forbidden.") % {"tool": quoted(call.name)}, call
            for earlier, later in (pair for chain in self.order for pair in pairwise(chain)):
                if call.name == later and earlier not in made:
                    names = {"later": quoted(later), "earlier": quoted(earlier)}
                    yield _("The answer calls %(later)s before it has called %(earlier)s.") % names, call
            made.add(call.name)
        for name in self.required:
            if name not in made:
                yield _("The answer never calls %(tool)s, which is required.") % {"tool": quoted(name)}, None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.required or self.forbidden or self.order):
            raise Mistake(_("give `required`, `forbidden` or `order`"))
        if both := [name for name in self.required if name in self.forbidden]:
            raise Mistake(_("%(tool)s is also required") % {"tool": quoted(both[0])}, "forbidden")
        return self
