"""A case's fields as a list of texts, whether they hold a string, passages or chat messages.

Evidence points into this list by position, and stored hashes and checks read it, so a value must always give
the same blocks. People read them gathered into turns, one for each message.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from common.files.readers.json_records import decoded
from common.text import storable
from labeling.cases.attachments import with_placeholders

# Keys of a message that the turn itself shows.
_OF_THE_TURN = ("name", "is_error")
_ASCII_SPACING = "\n\t\r\v\f\x1c\x1d\x1e\x1f"
_CHARACTER_IN_JSON = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")


@dataclass(frozen=True)
class Block:
    """With `tool`, the text is that tool's arguments. `is_data` marks no prose, such as `value` as JSON."""

    text: str
    speaker: str = ""
    tool: str = ""
    is_data: bool = False
    value: Any = field(default=None, compare=False)


@dataclass(frozen=True)
class Piece:
    """A block, with the number by which evidence points to it.

    A text part with keys of its own, such as `annotations`, is one block of JSON, and evidence counts in
    that. People read the text inside it. So it is with a model's reasoning, among its message's other keys.
    """

    part: int
    block: Block

    @property
    def is_data(self) -> bool:
        return self.block.speaker == "tool" if self._key else self.block.is_data

    @property
    def is_thought(self) -> bool:
        return self._key not in ("", "text")

    @property
    def text(self) -> str:
        return str(self.block.value[self._key]) if self._key else self.block.text

    @cached_property
    def places(self) -> list[int] | None:
        """Where each character of `text` stands in the block, if the two differ."""
        if not (
            self._key and (inner := re.search(f'^  "{self._key}": "(.*)",?$', self.block.text, re.MULTILINE))
        ):
            return None
        return places_in_json(self.block.text, *inner.span(1))

    @property
    def other_keys(self) -> str:
        if not self._key:
            return ""
        others = {key: value for key, value in self.block.value.items() if value not in (None, "", [], {})}
        shown = ("type", self._key, *(_OF_THE_TURN if self.is_thought else ()))
        others = {key: value for key, value in others.items() if key not in shown}
        return _as_json(others) if others else ""

    def quote(self, start: int, end: int) -> str:
        if self.places and self.places[0] <= start and end <= self.places[-1] + 1:
            return "".join(
                letter for letter, at in zip(self.text, self.places, strict=True) if start <= at < end
            )
        quote = self.block.text[start:end]
        if "\\" in quote and self.is_data and isinstance(decoded(self.block.text), dict | list):
            # It was read as a field's value, without the escapes.
            with suppress(ValueError):
                return storable(json.loads(f'"{quote}"'))
        return quote

    @cached_property
    def _key(self) -> str:
        """Of the text that is read, in a block of JSON."""
        match self.block.value if self.block.speaker and not self.block.tool else None:
            case {"type": "text" | "input_text" | "output_text", "text": str()}:
                return "text"
            case {"reasoning_content": str()}:
                return "reasoning_content"
            case {"reasoning": str(), **rest} if "type" not in rest:
                return "reasoning"
        return ""


@dataclass(frozen=True)
class Turn:
    """With no speaker, it is a passage or a whole field."""

    speaker: str
    name: str
    pieces: list[Piece]
    is_error: bool = False

    @property
    def text(self) -> str:
        """What was said, or else what was done."""
        said = [
            piece for piece in self.pieces if piece.text and not (piece.is_data or piece.is_thought)
        ] or self.pieces
        return "\n".join(" ".join(filter(None, [piece.block.tool, piece.text])) for piece in said)

    @property
    def is_question(self) -> bool:
        """Anthropic's messages carry a tool's result in a user's turn too."""
        return self.speaker.casefold() in ("user", "human") and not self.is_result

    @property
    def is_result(self) -> bool:
        if self.speaker.casefold() in ("tool", "function"):
            return True
        values = [piece.block.value for piece in self.pieces]
        return all(isinstance(value, dict) and value.get("type") == "tool_result" for value in values)


def blocks(value: Any) -> list[Block]:
    return [block for item in (value if isinstance(value, list) else [value]) for block in _blocks(item)]


def turns(value: Any) -> list[Turn]:
    found, count = [], 0
    for item in value if isinstance(value, list) else [value]:
        pieces = [Piece(part, block) for part, block in enumerate(blocks([item]), start=count)]
        count += len(pieces)
        speaker, name = pieces[0].block.speaker, ""
        if speaker and isinstance(item.get("name"), str):
            name = item["name"]
        # These keep their block, so that the later ones keep their numbers.
        if speaker and _is_of_the_turn(pieces[-1].block, item):
            pieces = pieces[:-1] or [Piece(count - 1, Block("", speaker))]
        found.append(Turn(speaker, name, pieces, bool(speaker and item.get("is_error"))))
    return found


def last_question(chat: list[Turn]) -> int:
    """Its place in the chat, or the last place where nobody asks anything."""
    return max((place for place, turn in enumerate(chat) if turn.is_question), default=len(chat) - 1)


def last_text(value: Any) -> str:
    """What a summary should show: the latest turn, or the question where that is only a tool's result."""
    chat = turns(with_placeholders(value))
    if not chat:
        return ""
    return chat[last_question(chat) if chat[-1].is_result else -1].text


def last_reply(answer: Any) -> str:
    """The same for an answer. In a conversation, the user may well have the last word."""
    chat = turns(with_placeholders(answer))
    replies = [turn for turn in chat if turn.speaker == "assistant"]
    return replies[-1].text if replies and any(turn.is_question for turn in chat) else last_text(answer)


def places_in_json(text: str, start: int, end: int) -> list[int]:
    """Where each character of a JSON string stands, between its quotes. An escape counts at its end."""
    return [found.end() - 1 for found in _CHARACTER_IN_JSON.finditer(text, start, end)]


def comparable_text(value: Any) -> str:
    """Letter case and spacing aside."""
    text = inline_text(value).casefold()
    # Splitting a long text is slow. No other white space is printable.
    has_only_spaces = (
        not any(map(text.__contains__, _ASCII_SPACING)) if text.isascii() else text.isprintable()
    )
    return text.strip() if has_only_spaces and "  " not in text else " ".join(text.split())


def inline_text(value: Any) -> str:
    return value if isinstance(value, str) else ", ".join(block.text for block in blocks(value))


def _blocks(item: Any) -> Iterator[Block]:
    if not (isinstance(item, dict) and isinstance(item.get("role"), str)):
        yield _block(item, "")
        return
    speaker, content, calls = item["role"], item.get("content"), item.get("tool_calls")
    # Everything in a message is part of what is judged. Only the ids that tie a call to its result are not.
    rest = {
        key: value for key, value in item.items() if key not in ("role", "content", "tool_call_id") and value
    }
    parts = content if isinstance(content, list) else [content]
    if content in (None, ""):
        parts = []
    found = [_tool_call(part, speaker) if _is_tool_use(part) else _block(part, speaker) for part in parts]
    if isinstance(calls, list):
        found += [_tool_call(call, speaker) for call in rest.pop("tool_calls", [])]
    if rest:
        found.append(_block(rest, speaker))
    yield from found or [Block("", speaker)]


def _is_of_the_turn(block: Block, message: dict[str, Any]) -> bool:
    own = {
        key: message[key] for key in _OF_THE_TURN if isinstance(message.get(key), str | bool) and message[key]
    }
    return bool(own) and block.value == own


def _is_tool_use(part: Any) -> bool:
    """Anthropic's messages hold a call among their content, where OpenAI's have `tool_calls`."""
    return isinstance(part, dict) and part.get("type") == "tool_use"


def _tool_call(call: Any, speaker: str) -> Block:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
        return _block(call, speaker)
    rest = {key: value for key, value in function.items() if key not in ("name", "id", "type")}
    arguments = next(iter(rest.values())) if len(rest) == 1 else rest
    return Block(_block(arguments, speaker).text, speaker, tool=function["name"], is_data=True, value=call)


def _block(value: Any, speaker: str) -> Block:
    if isinstance(value, dict) and value.keys() == {"type", "text"}:
        value = value["text"]
    if isinstance(value, str):
        return Block(value, speaker, is_data=speaker == "tool")
    return Block(_as_json(value), speaker, is_data=True, value=value)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True)
