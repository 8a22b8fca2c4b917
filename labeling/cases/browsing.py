"""Searching and filtering the cases that a person may browse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, Self

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from common.batches import batches
from labeling.cases.metadata import SliceKey, Slicing, slice_key, slices_of
from labeling.cases.search_index import in_batches, leads_to
from labeling.cases.words import SEARCHED, has_words, values_of
from labeling.models import Case, Participant, Project
from labeling.rubrics.additions import Addition, addition_shown_to
from labeling.rubrics.definition import Answers, Rubric
from labeling.visibility import browsable, revealed
from labeling.voting.sightings import record_sightings

STATES = {
    Case.Status.OPEN.value: Case.Status.OPEN.label,
    Case.Status.DISPUTED.value: Case.Status.DISPUTED.label,
    "accepted": pgettext_lazy("one case", "Accepted"),
    "rejected": pgettext_lazy("one case", "Rejected"),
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
    cases, project = browsable(person).order_by("pk"), person.project
    # That a case is not among the rejected tells its label as surely as a row would.
    others = replace(search, state="")
    if search.state in _TELLING and (person.was_expert or others != Search(split=search.split)):
        complete = revealed(cases).exclude(dispute=Case.Dispute.FLAGGED)
        record_sightings(person, list(_found(complete, project, others)))
    return _found(cases, project, search)


def _found_so_far(person: Participant, search: Search) -> list[int]:
    addition, cases = addition_shown_to(person), browsable(person)
    return [
        pk
        for batch in batches(list(find_cases(person, replace(search, state=Case.Status.OPEN))))
        for pk, state in sorted(states_so_far(person, addition, cases.filter(pk__in=batch)).items())
        if state == search.state
    ]


def _found(cases: QuerySet[Case], project: Project, search: Search) -> "QuerySet[Case, int] | list[int]":
    if search.case_id:
        cases = cases.filter(external_id=search.case_id)
    if search.split:
        cases = cases.filter(split=search.split)
    by_label = search.state in ("accepted", "rejected")
    if search.state:
        cases = cases.filter(status=Case.Status.SETTLED if by_label else search.state)
    if search.words.strip():
        keys = _with_words(cases, project, search.words)
        if by_label or search.part:
            parts = in_batches(cases, keys)
            keys = [pk for part in parts for pk in _in_state_and_slice(part, project.rubric, search)]
        return sorted(keys)
    if by_label or search.part:
        return sorted(_in_state_and_slice(cases, project.rubric, search))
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


def _with_words(cases: QuerySet[Case], project: Project, words: str) -> list[int]:
    """The matching is done here, because SQLite ignores letter case only in ASCII and stores JSON escaped."""
    leads = leads_to(project, words)
    found = leads.certain_among(cases)
    for part in leads.others_among(cases):
        rows = part.values("pk", *SEARCHED).iterator()
        found += [case["pk"] for case in rows if has_words(values_of(case), words)]
    return found


def _in_state_and_slice(cases: QuerySet[Case], rubric: Rubric, search: Search) -> Iterator[int]:
    for case in cases.order_by().values("pk", "metadata", "status", "label").iterator():
        if search.state and search.state != state_of(rubric, case["status"], case["label"]):
            continue
        if not search.part or search.part in slices_of(case["metadata"]):
            yield case["pk"]
