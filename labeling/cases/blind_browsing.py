"""The cases that someone who labels may not browse in full, as the labeling screen shows them.

Each goes by its number in the queue's shuffled order, since its place in the file could tell its model.
"""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from labeling.cases.browsing import Search, has_words
from labeling.models import Case, Participant, Project
from labeling.visibility import blind_view, browsable
from labeling.voting.ballots import Ballot


def find_blind_cases(person: Participant, search: Search) -> dict[int, int]:
    """Their keys by number. A filter on anything hidden finds none, and words are sought in what is shown."""
    if not person.is_expert or search.split or search.part or search.state not in ("", Case.Status.OPEN):
        return {}
    cases = _unbrowsable(person)
    if search.words.strip():
        keys = {
            case.pk
            for case in cases.iterator()
            if has_words(_shown_values(seen_blind(person.project, case)), search.words)
        }
    else:
        keys = set(cases.values_list("pk", flat=True))
    return {number: key for number, key in enumerate(_in_queue_order(person), start=1) if key in keys}


def blind_case(person: Participant, number: int) -> Case | None:
    if not 1 <= number <= person.project.cases.count():
        return None
    return _unbrowsable(person).filter(pk=_in_queue_order(person)[number - 1]).first()


def seen_blind(project: Project, case: Case) -> dict[str, Any]:
    """A pair's sides are drawn for this use alone, so they tell nothing of those in a vote or a ruling."""
    coin = project.draw(case, "browsing") % 2 == 1
    ballot = Ballot(project.rubric, candidate_first=coin if project.rubric.is_pairwise else None)
    return blind_view(case, project, ballot)


def _unbrowsable(person: Participant) -> QuerySet[Case]:
    return person.project.cases.exclude(pk__in=browsable(person).values("pk"))


def _in_queue_order(person: Participant) -> "QuerySet[Case, int]":
    return person.project.cases.order_by("position").values_list("pk", flat=True)


def _shown_values(view: dict[str, Any]) -> Sequence[Any]:
    return [
        *(value for name, value in view.items() if name != "metadata"),
        *view.get("metadata", {}).values(),
    ]
