"""The log as an owner may read it."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from labeling.models import Case, Event, Participant, Project
from labeling.projects.event_words import describe
from labeling.visibility import finished_cases


def readable_events(project: Project) -> QuerySet[Event]:
    """Newest first."""
    return project.events.exclude(pk__in=_open_discussions(project)).order_by("-pk")


def log_rows(reader: Participant, events: Sequence[Event]) -> list[dict[str, Any]]:
    """A case is named only once it is settled."""
    project = reader.project
    people = dict(project.participants.values_list("pk", "name"))
    files = dict(project.imports.values_list("pk", "file_name"))
    mentioned = [event.detail["case"] for event in events if "case" in event.detail]
    cases = dict(finished_cases(reader).filter(pk__in=mentioned).values_list("pk", "external_id"))
    return [
        {
            "when": event.created_at,
            "who": people.get(event.actor_id or 0),
            "action": event.action,
            "what": describe(event, people=people, files=files),
            "case_id": event.detail.get("case"),
            "case": cases.get(event.detail.get("case")),
        }
        for event in events
    ]


def _open_discussions(project: Project) -> list[int]:
    """A thread must keep its order, and the same order here would put names to its unnamed voters."""
    disputed = set(project.asked_cases.filter(status=Case.Status.DISPUTED).values_list("pk", flat=True))
    said = project.events.filter(action__in=["comment.added", "ruling.proposed"]).values_list("pk", "detail")
    return [pk for pk, detail in said if detail.get("case") in disputed]
