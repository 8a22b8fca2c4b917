"""Reading a model's reply. Only the label fields count, and anything doubtful is no verdict."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from common.text import fold, storable
from labeling.rubrics.definition import UNCERTAIN, Answers, Criterion

# Reasoning may draft a few, and a reply full of broken ones would be slow to go through.
MAX_OBJECTS = 200
_THOUGHT = re.compile(r"</?think(?:ing)?>")
# With no opening tag, a closing one counts only where it ends a line. Elsewhere it is quoted.
_LINE_END = re.compile(r"[ \t]*(?:[\r\n]|$)")
_MARK = re.compile(r"\{\s*[\"}]|" + _THOUGHT.pattern)


class Unreadable(Exception):
    """A reply holds no verdict. The message, if there is one, says why."""


@dataclass(frozen=True)
class Reading:
    """`matched` is the part of the reply that gave it. `steps` are as they were said, by their keys."""

    answers: Answers = field(default_factory=dict)
    evidence: dict[str, dict[str, Any]] = field(default_factory=dict)
    score: float | None = None
    stated: bool | None = None
    deferred: bool = False
    explanation: str = ""
    matched: str = ""
    steps: dict[str, object] = field(default_factory=dict)

    @property
    def is_decisive(self) -> bool:
        if self.answers:
            return UNCERTAIN not in self.answers.values()
        return self.deferred or self.score is not None or self.stated is not None


def read_reply(
    text: str, questions: Mapping[str, Criterion], step_keys: Collection[str] = ()
) -> Reading | None:
    """None unless every question has one of its labels, or `uncertain`."""
    items = reply_object(text)
    reading = Reading({}, {}, steps=steps_among(items, step_keys))
    for name, criterion in questions.items():
        item = items.get(fold(name))
        if not isinstance(item, dict):
            item = {"label": item}
        label = item.get("label")
        answer = criterion.recognise(str(label)) if isinstance(label, str | int | float) else None
        if answer is None:
            return None
        reading.answers[name] = answer
        reading.evidence[name] = {key: storable(str(item.get(key) or "")) for key in ("quote", "explanation")}
        if errors := item.get("errors"):
            found = errors if isinstance(errors, list) else [errors]
            reading.evidence[name]["errors"] = [storable(str(error)) for error in found]
    return reading


def steps_among(said: Mapping[str, object], keys: Collection[str]) -> dict[str, object]:
    return {key: said[key] for key in keys if said.get(key)}


def is_only_thinking(text: str) -> bool:
    """True of an empty reply too: some servers take the reasoning out."""
    reply = text.strip()
    tags = list(_THOUGHT.finditer(reply))
    if not tags:
        return not reply
    is_left_open = tags[0].start() == 0 and not any(tag[0].startswith("</") for tag in tags)
    return is_left_open or (tags[-1].end() == len(reply) and tags[-1][0].startswith("</"))


def after_thinking(text: str) -> str:
    """For a reply in words. Some servers leave out the opening tag. A second closing tag may be a quote."""
    is_opened = text.lstrip().startswith(("<think>", "<thinking>"))
    for tag in _THOUGHT.finditer(text):
        if tag[0].startswith("</") and (is_opened or _LINE_END.match(text, tag.end())):
            return text[tag.end() :]
    return text


def reply_object(text: str) -> dict[str, object]:
    """The one object after any reasoning, whatever words stand around it. Empty if there is not just one.

    Objects are read whole as they are met, so a tag or a brace inside one of their strings means nothing.
    """
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_unambiguous)
    found: list[dict[str, object] | None] = []
    is_thinking, has_thought, at = False, False, 0
    while (mark := _MARK.search(text, at)) and len(found) < MAX_OBJECTS:
        at = mark.end()
        if mark[0].startswith("</"):
            if not (is_thinking or has_thought or _LINE_END.match(text, at)):
                continue
            # Such a tag may be a quote from the case, which must not choose the object that is read.
            if has_thought or (None in found and not is_thinking):
                return {}
            found, is_thinking, has_thought = [], False, True
            continue
        if mark[0].startswith("<"):
            is_thinking = True
            continue
        try:
            value, at = decoder.raw_decode(text, mark.start())
        except (ValueError, RecursionError):
            # A broken object counts, or a sound one inside it would pass for the reply.
            value = None
        found.append(value)
    if is_thinking or len(found) != 1:
        return {}
    return found[0] or {}


def _unambiguous(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A key that is given two values has none."""
    found: dict[str, object] = {}
    for name, value in pairs:
        if found.setdefault(fold(name), value) != value:
            found[fold(name)] = None
    return found
