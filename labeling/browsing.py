"""Searching and filtering the cases that a person may browse."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from labeling.case_text import inline_text
from labeling.metadata import SliceKey, slices_of
from labeling.models import Case, Participant
from labeling.rubric import Answers, Rubric
from labeling.visibility import browsable

STATES = {
    Case.Status.OPEN.value: Case.Status.OPEN.label,
    Case.Status.DISPUTED.value: Case.Status.DISPUTED.label,
    "accepted": _("Accepted"),
    "rejected": _("Rejected"),
    Case.Status.EXCLUDED.value: Case.Status.EXCLUDED.label,
}


@dataclass(frozen=True)
class Search:
    words: str = ""
    state: str = ""
    split: str = ""
    part: SliceKey | None = None


def state_of(rubric: Rubric, status: str, label: Answers | None) -> str:
    return status if label is None else "accepted" if rubric.accepts(label) else "rejected"


def find_cases(person: Participant, search: Search) -> Iterator[int]:
    """Every word must be in the id, the text or the metadata. Votes and notes are never searched.

    The matching is done here, because SQLite ignores letter case only in ASCII and stores JSON escaped.
    """
    cases = browsable(person).order_by("pk")
    if search.split:
        cases = cases.filter(split=search.split)
    words = _plain(search.words).split()
    columns = ["pk", "status", "label", "metadata", *(["external_id", "content"] if words else [])]
    for case in cases.values(*columns).iterator():
        if search.state and search.state != state_of(person.project.rubric, case["status"], case["label"]):
            continue
        if search.part and search.part not in slices_of(case["metadata"]):
            continue
        if not words or all(map(_text_of(case).__contains__, words)):
            yield case["pk"]


def _text_of(case: Mapping[str, Any]) -> str:
    values = [case["external_id"], *case["content"].values(), *case["metadata"].values()]
    return _plain("\n".join(map(inline_text, values)))


def _plain(text: str) -> str:
    """An accent can be saved in two ways, and Turkish pairs its two letters i with other capitals."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return folded.replace("i\N{COMBINING DOT ABOVE}", "i").replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
