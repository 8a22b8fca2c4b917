"""Checks that code makes on an answer before any model sees it. No database."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from labeling.case_text import blocks
from labeling.files.documents import Section


@dataclass(frozen=True)
class Failure:
    check: str
    message: str
    quote: str = ""


class Length(Section):
    min: int = 0
    max: int | None = None


class Checks(Section):
    length: Length | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return ("length",) if self.length else ()

    def run(self, answer: Any) -> list[Failure]:
        size = sum(len(block.text) for block in blocks(answer))
        if self.length and size < self.length.min:
            return [Failure("length", _("The answer is too short."))]
        if self.length and self.length.max is not None and size > self.length.max:
            return [Failure("length", _("The answer is too long."))]
        return []
