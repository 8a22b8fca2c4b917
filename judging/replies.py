"""Reading a model's reply. Only the label fields count, and anything doubtful is no verdict."""

import json
import re
from dataclasses import dataclass

from labeling.rubric import Answers, Rubric
from labeling.words import fold, storable

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    answers: Answers
    evidence: dict[str, dict[str, str]]


def read_reply(text: str, questions: Rubric) -> Reading | None:
    """None unless every question has one of its labels, or `uncertain`."""
    items = {fold(name): item for name, item in _reply_object(text).items()}
    reading = Reading({}, {})
    for name, criterion in questions.criteria.items():
        item = items.get(fold(name))
        if not isinstance(item, dict):
            item = {"label": item}
        label = item.get("label")
        answer = criterion.recognise(str(label)) if isinstance(label, str | int | float) else None
        if answer is None:
            return None
        reading.answers[name] = answer
        reading.evidence[name] = {key: storable(str(item.get(key) or "")) for key in ("quote", "explanation")}
    return reading


def _reply_object(text: str) -> dict[str, object]:
    # The whole text is tried first, because a quote inside it may hold a fence or a closing tag.
    after_thinking = text.partition("</think>")[2] if "</think>" in text else text
    candidates = [text, after_thinking]
    if "<think>" not in after_thinking and (fenced := _FENCED.search(after_thinking)):
        candidates.append(fenced[1])
    for candidate in candidates:
        try:
            value = json.loads(candidate, strict=False)
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            return value
    return {}
