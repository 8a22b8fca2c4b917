"""A case as a judge is given it. A version keeps the `message_format` that it was made with, for good.

Format 1 gives chat messages as JSON, whatever is in them. Format 2 numbers a conversation's steps, sends
images as images, and has a placeholder for what people cannot see either. Other cases are alike in both.
Any change to what a format sends, in words too, needs a new number.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from common.text import digest
from labeling.cases.attachments import images_in, with_files_left_out
from labeling.cases.content import Piece, last_reply
from labeling.cases.fields import ANSWER, CONVERSATION, INPUT, CaseContent
from labeling.cases.steps import Step, steps_of
from labeling.voting.ballots import Ballot

MESSAGE_FORMATS = (1, 2)
LATEST_FORMAT = MESSAGE_FORMATS[-1]


@dataclass(frozen=True)
class Material:
    """Of a pair, `fields` has `answer_a` and `answer_b`. `step_keys` are those that a reply may have."""

    fields: Mapping[str, Any]
    message_format: int = LATEST_FORMAT
    step_keys: Sequence[str] = ()

    @classmethod
    def of(cls, shown: Mapping[str, Any], ballot: Ballot, message_format: int = LATEST_FORMAT) -> Self:
        content = CaseContent(shown)
        sources = {name: value for name, value in shown.items() if name not in content.answers}
        fields = sources | ballot.shown_content(content.answers)
        if message_format == 1:
            return cls({ANSWER if name == CONVERSATION else name: value for name, value in fields.items()}, 1)
        whole = content.conversations
        return cls(fields, message_format, [key for key, name in ballot.step_keys.items() if name in whole])

    @cached_property
    def parts(self) -> dict[str, Any]:
        """What a model reads, by field."""
        if self.message_format == 1:
            return dict(self.fields)
        readable = CaseContent(self.fields).readable
        return readable | {name: steps_text(one) for name, one in CaseContent(readable).conversations.items()}

    @cached_property
    def images(self) -> dict[str, str]:
        """Each one's address, by the name that stands for it in `parts`."""
        values = () if self.message_format == 1 else self.fields.values()
        return {name: address for value in values for name, address in images_in(value).items()}

    @property
    def placeholders(self) -> dict[str, Any]:
        """For a team's own prompt. One that was written for an answer is given all of a conversation."""
        if CONVERSATION not in self.parts:
            return self.parts | {CONVERSATION: CaseContent(self.parts).as_chat}
        asked = CaseContent(CaseContent(self.fields).readable).opening
        return {INPUT: asked, ANSWER: self.parts[CONVERSATION]} | self.parts

    @property
    def for_program(self) -> dict[str, Any]:
        """Beside a conversation, it gets the first question and the last reply."""
        if self.message_format == 1:
            return dict(self.fields)
        fields = {name: with_files_left_out(value) for name, value in self.fields.items()}
        if CONVERSATION not in fields:
            return fields
        return {INPUT: CaseContent(fields).opening, ANSWER: last_reply(fields[CONVERSATION])} | fields


def steps_text(messages: Sequence[Any]) -> str:
    """All that the page shows. No text can hold the hash of itself, so none can pose as another step."""
    code = digest(messages)[:8]
    return "\n\n".join("\n".join(_lines_of(step, code)) for step in steps_of(messages))


def _lines_of(step: Step, code: str) -> Iterator[str]:
    yield f"STEP {step.number} {code} {step.turn.speaker} {step.turn.name}".rstrip()
    if step.turn.is_error:
        yield f"ERROR {code}"
    for piece in step.said:
        if piece.is_thought:
            yield from (f"THINKS {code}", *_texts_of(piece), f"SAYS {code}")
        else:
            yield from _texts_of(piece)
    for use in step.uses:
        yield from (f"CALL {code} {use.call.block.tool}", use.call.text)
        if use.result is None:
            yield f"NO RESULT {code}"
        else:
            yield f"{'ERROR' if use.is_error else 'RESULT'} {code}"
            yield from (text for piece in use.result.pieces for text in _texts_of(piece))


def _texts_of(piece: Piece) -> list[str]:
    return [text for text in (piece.text, piece.other_keys) if text]
