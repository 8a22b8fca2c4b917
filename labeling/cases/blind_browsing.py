"""The cases that someone who labels may not browse in full, as the labeling screen shows them.

Each goes by a secret number, since its place in the file could tell its model. A place in a list would
not do: an address that is left open must never come to mean another case.
"""

from collections.abc import Sequence
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from common.text import digest
from labeling.cases.browsing import Search
from labeling.cases.search_index import leads_to
from labeling.cases.words import has_words
from labeling.models import Case, Participant, Project
from labeling.visibility import blind_view, browsable
from labeling.voting.ballots import Ballot

_HALF = 2**48


def find_blind_cases(person: Participant, search: Search) -> list[int]:
    """Their keys. A filter on anything hidden finds none, and words are sought in what is shown."""
    if not person.is_expert or search.split or search.part or search.state not in ("", Case.Status.OPEN):
        return []
    cases = _unbrowsable(person).order_by("position")
    if not search.words.strip():
        return list(cases.values_list("pk", flat=True))
    # The index also has what is hidden, so even a case that it is certain of must be read.
    found = [
        (case.position, case.pk)
        for part in leads_to(person.project, search.words).all_among(cases)
        for case in part.iterator()
        if has_words(_shown_values(seen_blind(person.project, case)), search.words)
    ]
    return [pk for _position, pk in sorted(found)]


def blind_number(project: Project, case_id: int) -> int:
    """A secret hash of the key, and then the key under a mask that is drawn from that hash."""
    seal = _secret(project, case_id, "number")
    return seal * _HALF + (case_id ^ _secret(project, seal, "mask"))


def blind_case(person: Participant, number: int) -> Case | None:
    seal, masked = divmod(number, _HALF)
    key = masked ^ _secret(person.project, seal, "mask")
    if blind_number(person.project, key) != number or browsable(person).filter(pk=key).exists():
        return None
    return person.project.cases.filter(pk=key).first()


def _secret(project: Project, *about: object) -> int:
    return int(digest([project.draw_key, *about]), 16) % _HALF


def seen_blind(project: Project, case: Case) -> dict[str, Any]:
    """A pair's sides are drawn for this use alone, so they tell nothing of those in a vote or a ruling."""
    coin = project.draw(case, "browsing") % 2 == 1
    ballot = Ballot(project.rubric, candidate_first=coin if project.rubric.is_pairwise else None)
    return blind_view(case, project, ballot)


def _unbrowsable(person: Participant) -> QuerySet[Case]:
    return person.project.cases.filter(~Exists(browsable(person).filter(pk=OuterRef("pk"))))


def _shown_values(view: dict[str, Any]) -> Sequence[Any]:
    return [
        *(value for name, value in view.items() if name != "metadata"),
        *view.get("metadata", {}).values(),
    ]
