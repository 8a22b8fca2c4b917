"""The conversation that a trace's spans tell between them. Each call to a model repeats much of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from common.files.readers.json_records import decoded
from common.files.sheets.entries import Said
from common.files.traces.messages import (
    ASSISTANT,
    REASONING,
    SYSTEM,
    TOOL,
    UNKNOWN,
    USER,
    calls_answered,
    calls_in,
    failure,
    messages_or_text,
    name_of,
    read_messages,
    text_of,
)
from common.files.traces.parts import Record, as_text, tool_call, tool_result
from common.text import digest

_PROMPTS = (SYSTEM, "developer")


class Kind(Enum):
    MODEL = auto()
    TOOL = auto()
    OTHER = auto()


@dataclass
class Span:
    """`input` and `output` are as its tool wrote them. `start` only orders the spans of one trace."""

    id: str
    parent: str = ""
    start: float = 0
    kind: Kind = Kind.OTHER
    name: str = ""
    input: Any = None
    output: Any = None
    error: str = ""
    call_id: str = ""
    model: str = ""


@dataclass
class Trace:
    """Spans are by their id, since one may be sent twice."""

    line: int
    spans: dict[str, Span] = field(default_factory=dict)
    session: str = ""
    metadata: Record = field(default_factory=dict)
    votes: list[Said] = field(default_factory=list)
    verdicts: list[Said] = field(default_factory=list)


def conversation_of(spans: Sequence[Span]) -> list[Record]:
    spans = sorted(spans, key=lambda span: span.start)
    told = _Told()
    for span in _innermost(spans, Kind.MODEL):
        told.add_model_call(span)
    outer = _outermost_with_content(spans)
    if not told.messages:
        for span in outer:
            told.add_model_call(span)
    elif outer:
        told.add_beginning(outer[0])
        told.add_ending(outer[-1])
    told.add_tool_runs(_innermost(spans, Kind.TOOL))
    told.add_failures(spans)
    return told.messages


def _ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    seen = {span.id}
    while span.parent in by_id and span.parent not in seen:
        span = by_id[span.parent]
        seen.add(span.id)
        yield span


def _has_content(span: Span) -> bool:
    return any(decoded(value) not in (None, "", "null", [], {}) for value in (span.input, span.output))


def _innermost(spans: Sequence[Span], kind: Kind) -> list[Span]:
    """A framework and the library under it may each record one call."""
    by_id = {span.id: span for span in spans}
    own = [
        span
        for span in spans
        if span.kind == kind and (kind == Kind.TOOL or _has_content(span) or span.error)
    ]
    wrappers = set()
    for span in own:
        around = next(
            (
                one
                for one in _ancestors(span, by_id)
                if one.kind == Kind.TOOL or (one.kind == kind and _has_content(one))
            ),
            None,
        )
        if (
            around
            and around.kind == kind
            and _has_content(span)
            and (kind == Kind.MODEL or around.name == span.name)
        ):
            wrappers.add(around.id)
    return [span for span in own if span.id not in wrappers]


def _outermost_with_content(spans: Sequence[Span]) -> list[Span]:
    """They have what the user asked and was told, which no model need have seen in that form."""
    by_id = {span.id: span for span in spans}
    return [
        span
        for span in spans
        if span.kind == Kind.OTHER
        and _has_content(span)
        and not any(map(_has_content, _ancestors(span, by_id)))
    ]


def _marks_of(message: Record) -> list[tuple[str, ...]]:
    """What tells it from others, however it was cut up or spelled. A repeat may lack the calls' ids."""
    role, content = message["role"], message.get("content")
    if role == TOOL:
        return [(TOOL, str(message.get("tool_call_id") or digest(content)))]
    others = (
        [part for part in content if not text_of({"content": [part]})] if isinstance(content, list) else []
    )
    marks: list[tuple[str, ...]] = []
    if (text := "".join(text_of(message).split())) or others:
        marks.append((role, text, digest(others)))
    marks += [("call", name_of(call), _arguments_of(call)) for call in calls_in(message)]
    return marks or [(REASONING, role, digest(message))]


def _arguments_of(call: Any) -> str:
    return digest(
        decoded(call["function"].get("arguments")) if name_of(call) and "function" in call else call
    )


class _Told:
    """The conversation so far."""

    def __init__(self) -> None:
        self.messages: list[Record] = []
        # When the model was called that wrote each one. None for what it was sent.
        self._times: list[float | None] = []
        self._marks: list[tuple[str, ...]] = []
        self._prompts: list[tuple[str, ...]] = []
        self._last_prompts: list[tuple[str, ...]] = []

    def add_model_call(self, span: Span) -> None:
        written = messages_or_text(span.output, ASSISTANT)
        # A response of OpenAI's repeats the instructions that it was given.
        sent = [one for one in written if one["role"] in _PROMPTS] + self._sent_in(span)
        written = [one for one in written if one["role"] not in _PROMPTS]
        if any(one["role"] == USER for one in written):
            # A graph gives back its whole state.
            sent, written = [one for one in sent if one["role"] in _PROMPTS] + written, []
        prompts = [mark for one in sent if one["role"] in _PROMPTS for mark in _marks_of(one)]
        is_repeated = self._repeated(
            [one for one in sent if one["role"] not in _PROMPTS], prompts != self._last_prompts
        )
        self._last_prompts = prompts
        for message in sent:
            if message["role"] not in _PROMPTS:
                if not next(is_repeated):
                    self._add(message, None)
            elif (mark := _marks_of(message)[0]) not in self._prompts:
                self._prompts.append(mark)
                self._add(message, None)
        if span.error and not written:
            written = [failure(span.error)]
        for message in written:
            self._add(message, span.start)

    def add_beginning(self, outer: Span) -> None:
        asked = messages_or_text(outer.input, USER)
        heard = [message for message in self.messages if message["role"] == USER]
        is_prose = read_messages(outer.input) is not None or isinstance(decoded(outer.input), str)
        questions = [message for message in asked if message["role"] == USER][-1:]
        if questions and (not heard or (is_prose and not self._holds(text_of(questions[0])))):
            self._insert(
                next((at for at, one in enumerate(self.messages) if one["role"] not in _PROMPTS), 0),
                questions,
            )
        if not self._prompts:
            self._insert(0, [message for message in asked if message["role"] in _PROMPTS])

    def add_ending(self, outer: Span) -> None:
        """A program may change the model's last words before the user gets them."""
        replies = [one for one in messages_or_text(outer.output, ASSISTANT) if one["role"] == ASSISTANT]
        if not replies or not (text := text_of(replies[-1])).strip():
            return
        said = [
            text_of(one).strip() for one in self.messages if one["role"] == ASSISTANT and text_of(one).strip()
        ]
        value = decoded(text)
        is_wrapped = bool(said) and (
            value == decoded(said[-1]) or said[-1] in map(str.strip, _texts_in(value))
        )
        beside = value.values() if isinstance(value, dict) and said and value != decoded(said[-1]) else ()
        if any(isinstance(one, str) and " " in one.strip() and not self._holds(one) for one in beside):
            is_wrapped = False
        if not (
            is_wrapped or text.strip() in said or "".join(text.split()) == "".join("".join(said).split())
        ):
            self._add({"role": ASSISTANT, "content": replies[-1]["content"]}, float("inf"))

    def add_tool_runs(self, runs: Sequence[Span]) -> None:
        """What a model was told that a tool gave back comes first. A span fills in where none was told."""
        results = {call: self.messages[place] for place, call in calls_answered(self.messages).items()}
        waiting = [
            (call, message, results.get((place, number)))
            for place, message in enumerate(self.messages)
            for number, call in enumerate(calls_in(message))
            if name_of(call)
        ]
        for run in runs:
            if found := max(waiting, key=lambda one: _fit(run, one[0]), default=None):
                found = found if any(_fit(run, found[0])) else None
            if found:
                waiting = [one for one in waiting if one is not found]
            call, message, result = found or self._add_unasked_call(run)
            if result is None and (run.output is not None or run.error):
                self._add_result(run, call, message)
            elif result is not None and run.error:
                result["is_error"] = True

    def add_failures(self, spans: Sequence[Span]) -> None:
        """Of the run as a whole, such as too many turns, unless a step shows the same words."""
        by_id = {span.id: span for span in spans}
        for span in spans:
            is_top = not any(one.name for one in _ancestors(span, by_id))
            if span.error and span.kind == Kind.OTHER and is_top and self.messages:
                shown = (one.get("error") or text_of(one) for one in self.messages)
                if span.error not in shown:
                    self._add(failure(span.error), float("inf"))

    def _add_unasked_call(self, run: Span) -> tuple[Record, Record, None]:
        """The program ran this tool by itself."""
        call = tool_call(run.call_id or run.id, run.name, _plain(run.input))
        message = {"role": ASSISTANT, "content": None, "tool_calls": [call]}
        later = (at for at, time in enumerate(self._times) if time is not None and time > run.start)
        self._insert(next(later, len(self.messages)), [message])
        return call, message, None

    def _add_result(self, run: Span, call: Record, message: Record) -> None:
        output = run.error if run.output is None else _plain(run.output)
        if (read := read_messages(output, TOOL)) and [one["role"] for one in read] == [TOOL]:
            output = read[0]["content"]
        place = next(at for at, one in enumerate(self.messages) if one is message) + 1
        while place < len(self.messages) and self.messages[place]["role"] == TOOL:
            place += 1
        result = tool_result(call.get("id"), name_of(call), output, is_error=bool(run.error))
        if run.error and run.error not in text_of(result):
            result["error"] = run.error
        self._insert(place, [result])

    def _sent_in(self, span: Span) -> list[Record]:
        value = decoded(span.input)
        # One instrumentation writes this where it has no input.
        if value == {"content": "role"}:
            return []
        is_odd = isinstance(value, dict | list) and any(one["role"] == USER for one in self.messages)
        return read_messages(value) or messages_or_text(span.input, UNKNOWN if is_odd else USER)

    def _repeated(self, sent: list[Record], has_new_prompt: bool) -> Iterator[bool]:
        """For each message. A model is sent all that came before, its latest part, or only what is new."""
        each = [_marks_of(message) for message in sent]
        marks = [mark for own in each for mark in own if mark[0] != REASONING]
        earlier = set(self._marks)
        held = [mark for mark in self._marks if mark[0] != REASONING]
        overlap = next(
            (
                size
                for size in range(min(len(marks), len(held)), 0, -1)
                if held[-size] == marks[0] and held[-size:] == marks[:size]
            ),
            0,
        )
        is_known = (
            [place < overlap for place in range(len(marks))] if overlap else _found_in_order(marks, held)
        )
        questions = [mark for mark in held if mark[0] == USER]
        has_failed = bool(self.messages and self.messages[-1].get("error"))
        if not overlap and marks and marks[0][0] == TOOL and held and held[-1][0] == "call":
            # It answers the last call, whose id may have been used before.
            is_known = [False] * len(marks)
        if not overlap and len(marks) == 1 and marks[0][0] == USER and questions and not has_failed:
            # Alone, it is the same words said again, unless another prompt is being given the same question.
            is_known = [has_new_prompt and marks[0] in (questions[0], questions[-1])]
        known = iter(is_known)
        for own in each:
            found = [mark in earlier if mark[0] == REASONING else next(known) for mark in own]
            yield all(found)

    def _holds(self, text: str) -> bool:
        return any(text.strip() in text_of(message) for message in self.messages)

    def _add(self, message: Record, time: float | None) -> None:
        self.messages.append(message)
        self._times.append(time)
        if message["role"] not in _PROMPTS:
            self._marks += _marks_of(message)

    def _insert(self, place: int, messages: list[Record]) -> None:
        self.messages[place:place] = messages
        self._times[place:place] = [None] * len(messages)


def _found_in_order(marks: Sequence[tuple[str, ...]], held: list[tuple[str, ...]]) -> list[bool]:
    found, start = [], 0
    for mark in marks:
        try:
            start = held.index(mark, start) + 1
        except ValueError:
            found.append(False)
        else:
            found.append(True)
    return found


def _fit(run: Span, call: Record) -> tuple[bool, bool, bool]:
    """Higher for the call that this run more surely answers. A span may be named `execute_tool NAME`."""
    has_id = bool(run.call_id) and run.call_id == call.get("id")
    has_name = name_of(call) in (run.name, run.name.rpartition(" ")[2])
    asked = decoded(call.get("function", call).get("arguments"))
    return has_id, has_name and _was_given(decoded(run.input), asked), has_name


def _was_given(given: Any, asked: Any) -> bool:
    """A decorator records a function's arguments by place and by name."""
    match given:
        case {"args": list(by_place), "kwargs": dict(by_name)} if isinstance(asked, dict):
            others = [value for name, value in asked.items() if name not in by_name]
            return by_name.items() <= asked.items() and by_place in (others, [asked])
    return given in (asked, {"input": asked})


def _plain(value: Any) -> Any:
    """Without the layers of JSON around a text."""
    return decoded(value) if isinstance(decoded(value), str) else value


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    else:
        yield as_text(value)
