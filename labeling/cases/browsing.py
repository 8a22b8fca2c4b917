"""Searching and filtering the cases that a person may browse."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, Self

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from common.batches import batches
from labeling.cases.content import inline_text
from labeling.cases.metadata import SliceKey, Slicing, slice_key, slices_of
from labeling.models import Case, Participant
from labeling.rubrics.additions import Addition, addition_shown_to
from labeling.rubrics.definition import Answers, Rubric
from labeling.visibility import browsable, revealed
from labeling.voting.sightings import record_sightings

STATES = {
    Case.Status.OPEN.value: Case.Status.OPEN.label,
    Case.Status.DISPUTED.value: Case.Status.DISPUTED.label,
    "accepted": _("Accepted"),
    "rejected": _("Rejected"),
    Case.Status.EXCLUDED.value: Case.Status.EXCLUDED.label,
}
# Of open cases that wait only for an added criterion, by their labels on the others.
STATES_SO_FAR = {"accepted_so_far": _("Accepted so far"), "rejected_so_far": _("Rejected so far")}
_TELLING = ("accepted", "rejected", Case.Status.DISPUTED)


@dataclass(frozen=True)
class Search:
    words: str = ""
    state: str = ""
    split: str = ""
    part: SliceKey | None = None
    case_id: str = ""

    @classmethod
    def asked_in(cls, query: Mapping[str, Any]) -> Self:
        """As the Cases page writes it in its address."""
        field, _newline, value = query.get("slice", "").partition("\n")
        split = query["split"] if query.get("split") in Case.Split.values else ""
        return cls(
            query.get("q", ""), query.get("state", ""), split, slice_key(field, value) if field else None
        )


def state_of(rubric: Rubric, status: str, label: Answers | None) -> str:
    if label is None:
        return status
    return "accepted" if rubric.accepts(label) else "rejected"


def states_so_far(reader: Participant, addition: Addition | None, cases: QuerySet[Case]) -> dict[int, str]:
    """Those of the cases that have one, which the reader has then seen."""
    accepted = addition.accepted(cases.filter(status=Case.Status.OPEN)) if addition else {}
    record_sightings(reader, list(accepted))
    return {pk: "accepted_so_far" if is_good else "rejected_so_far" for pk, is_good in accepted.items()}


def find_cases(person: Participant, search: Search) -> "QuerySet[Case, int] | list[int]":
    """Every word must be in the id, the text or the metadata. Votes and notes are never searched."""
    if search.state in STATES_SO_FAR:
        return _found_so_far(person, search)
    if search.state and search.state not in STATES:
        return []
    cases, rubric = browsable(person).order_by("pk"), person.project.rubric
    # That a case is not among the rejected tells its label as surely as a row would.
    others = replace(search, state="")
    if search.state in _TELLING and (person.was_expert or others != Search(split=search.split)):
        complete = revealed(cases).exclude(dispute=Case.Dispute.FLAGGED)
        record_sightings(person, list(_found(complete, rubric, others)))
    return _found(cases, rubric, search)


def _found_so_far(person: Participant, search: Search) -> list[int]:
    addition, cases = addition_shown_to(person), browsable(person)
    return [
        pk
        for batch in batches(list(find_cases(person, replace(search, state=Case.Status.OPEN))))
        for pk, state in sorted(states_so_far(person, addition, cases.filter(pk__in=batch)).items())
        if state == search.state
    ]


def _found(cases: QuerySet[Case], rubric: Rubric, search: Search) -> "QuerySet[Case, int] | list[int]":
    if search.case_id:
        cases = cases.filter(external_id=search.case_id)
    if search.split:
        cases = cases.filter(split=search.split)
    by_label = search.state in ("accepted", "rejected")
    if search.state:
        cases = cases.filter(status=Case.Status.SETTLED if by_label else search.state)
    if by_label or search.part or search.words.strip():
        return sorted(_matching(cases, rubric, search))
    return cases.values_list("pk", flat=True)


def slices_for(person: Participant) -> dict[str, list[str]]:
    """The values of each metadata field that this person may filter by."""
    if person.is_expert:
        # What they may browse changes with every vote.
        return _slices_in(browsable(person))
    project = person.project
    changes = project.imports.filter(published=True).count() + project.mends.count()
    return _slices_after(changes, project.calibration_set.pk, project.created_at)


@lru_cache(maxsize=32)
def _slices_after(_changes: int, case_set: int, _since: datetime) -> dict[str, list[str]]:
    """Only an import or a mend changes them. Its age tells a project from an earlier one with its ids."""
    return _slices_in(Case.objects.filter(case_set=case_set, is_withdrawn=False))


def _slices_in(cases: QuerySet[Case]) -> dict[str, list[str]]:
    slicing = Slicing(cases.exclude(metadata={}).values_list("metadata", flat=True).iterator())
    return {name: list(values) for name, values in slicing.fields.items()}


def _matching(cases: QuerySet[Case], rubric: Rubric, search: Search) -> Iterator[int]:
    """The matching is done here, because SQLite ignores letter case only in ASCII and stores JSON escaped."""
    words = search.words.strip()
    columns = ["pk", "metadata", *(["status", "label"] if search.state else [])]
    # Sorting only what matches spares the database a sort of every case's text.
    for case in cases.order_by().values(*columns, *(["external_id", "content"] if words else [])).iterator():
        if search.state and search.state != state_of(rubric, case["status"], case["label"]):
            continue
        if search.part and search.part not in slices_of(case["metadata"]):
            continue
        if not words or has_words(_values_of(case), words):
            yield case["pk"]


def _values_of(case: Mapping[str, Any]) -> list[Any]:
    return [case["external_id"], *case["content"].values(), *case["metadata"].values()]


def has_words(values: Iterable[Any], words: str) -> bool:
    text = _plain("\n".join(map(inline_text, values)))
    return all(word in text for word in _plain(words).split())


def _plain(text: str) -> str:
    """An accent can be saved in two ways, and Turkish pairs its two letters i with other capitals."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return folded.replace("i\N{COMBINING DOT ABOVE}", "i").replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
