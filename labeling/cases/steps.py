"""A conversation as numbered steps, for people and judges alike. No database.

Each message is a step, but for a tool's result, which stands with its call. Votes and verdicts name steps by
these numbers, so the same messages must always give the same ones.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.traces.messages import calls_answered, calls_in, name_of
from common.text import quoted, read_whole_number
from labeling.cases.content import Piece, Turn, turns
from labeling.cases.fields import CaseContent

# The first wrong step of each conversation in a case, by its field.
WrongSteps = dict[str, int]

_ERROR = re.compile(
    r"""\s*(?:(?i:error|exception|failed)\s*[:\n]|\w+(?:Error|Exception)[:(]|Traceback \(most recent call"""
    r"""|\{\s*"(?:errors?"\s*:\s*+(?!null|false|0|""|\[\]|\{\})|status"\s*:\s*"(?:error|failed)"))"""
)


@dataclass
class ToolUse:
    """`result` is None if the conversation has none."""

    call: Piece
    result: Turn | None = None

    @property
    def is_error(self) -> bool:
        return self.result is not None and _is_error(self.result)


@dataclass
class Step:
    """`said` has its thoughts first."""

    number: int
    turn: Turn
    said: list[Piece]
    uses: list[ToolUse] = field(default_factory=list)

    @property
    def is_prompt(self) -> bool:
        return self.turn.speaker in ("system", "developer")

    @cached_property
    def is_error(self) -> bool:
        has_failed = any(
            isinstance(piece.block.value, dict) and "error" in piece.block.value for piece in self.said
        )
        is_lone_error = self.turn.is_result and _is_error(self.turn)
        return has_failed or is_lone_error or any(use.is_error for use in self.uses)

    @property
    def gist(self) -> str:
        """For an outline."""
        return ", ".join(use.call.block.tool for use in self.uses) or " ".join(self.turn.text[:200].split())


def steps_of(messages: Sequence[Any]) -> list[Step]:
    answered = _results_among(messages)
    steps: list[Step] = []
    uses: dict[int, ToolUse] = {}
    for place, turn in enumerate(turns(list(messages))):
        if place in answered:
            asked_at, number = answered[place]
            uses[id(calls_in(messages[asked_at])[number])].result = turn
            continue
        own = [ToolUse(piece) for piece in turn.pieces if piece.block.tool]
        uses |= {id(use.call.block.value): use for use in own}
        said = sorted(
            (piece for piece in turn.pieces if not piece.block.tool), key=lambda one: not one.is_thought
        )
        steps.append(Step(len(steps) + 1, turn, said, own))
    return steps


def step_numbers(messages: Sequence[Any]) -> list[int]:
    """That of each message."""
    answered, count = _results_among(messages), 0
    numbers: list[int] = []
    for place in range(len(messages)):
        count += place not in answered
        numbers.append(numbers[answered[place][0]] if place in answered else count)
    return numbers


def step_counts(content: Mapping[str, Any]) -> dict[str, int]:
    return {
        field: max(step_numbers(messages)) for field, messages in CaseContent(content).conversations.items()
    }


def read_step(typed: object, count: int) -> int | None:
    """None where no step is named."""
    text = "" if typed is None else str(typed).strip()
    if not text:
        return None
    number = read_whole_number(re.sub(r"(?i)^(?:step|#)\s*", "", text))
    if number is None or not 1 <= number <= count:
        cause = _("The step %(step)s is not one of the conversation's, which are 1 to %(count)d.")
        raise Refused(cause % {"step": quoted(text), "count": count}, "bad_step")
    return number


def _results_among(messages: Sequence[Any]) -> dict[int, tuple[int, int]]:
    """A call that names no tool is shown as it is, and so is its result."""
    answered = calls_answered(messages).items()
    return {
        place: (at, number) for place, (at, number) in answered if name_of(calls_in(messages[at])[number])
    }


def _is_error(result: Turn) -> bool:
    """Most tools say so only in their text."""
    return result.is_error or bool(_ERROR.match(result.pieces[0].text))
