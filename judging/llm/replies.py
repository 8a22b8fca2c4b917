"""Reading a model's reply. Only the label fields count, and anything doubtful is no verdict."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from common.text import fold, storable
from labeling.rubrics.definition import Answers, Criterion

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_RIVAL = re.compile(r"</?think>|[{}]")


@dataclass(frozen=True)
class Reading:
    answers: Answers
    evidence: dict[str, dict[str, Any]]


def read_reply(text: str, questions: Mapping[str, Criterion]) -> Reading | None:
    """None unless every question has one of its labels, or `uncertain`."""
    items = reply_object(text)
    reading = Reading({}, {})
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


def is_only_thinking(text: str) -> bool:
    """True of an empty reply too: some servers take the reasoning out."""
    reply = text.strip()
    return (
        not reply or reply.endswith("</think>") or (reply.startswith("<think>") and "</think>" not in reply)
    )


def reply_object(text: str) -> dict[str, object]:
    # The whole text is tried first, because a quote inside it may hold a fence or a closing tag.
    for part in (text, text.partition("</think>")[2]):
        fenced = _FENCED.search(part)
        # Beside reasoning or another object, a fenced one may be only a draft.
        stands_alone = fenced and not _RIVAL.search(part[: fenced.start()] + part[fenced.end() :])
        try:
            value = json.loads(
                fenced[1] if fenced and stands_alone else part, strict=False, object_pairs_hook=_unambiguous
            )
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict):
            return value
    return {}


def _unambiguous(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A key that is given two values has none."""
    found: dict[str, object] = {}
    for name, value in pairs:
        if found.setdefault(fold(name), value) != value:
            found[fold(name)] = None
    return found
