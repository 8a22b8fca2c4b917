"""While a new criterion is being answered, what people said on the others still stands, and can be shown."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast

from common.batches import batches
from labeling.labels.refresh_status import records_of, team_of
from labeling.labels.status_rule import Standing, standing_of
from labeling.models import Case, Participant, Project, RubricVersion
from labeling.rubrics.definition import Answers
from labeling.voting.sightings import record_sightings

_ASKING = Cast("asking", TextField())


@dataclass(frozen=True)
class Addition:
    """Today's rubric asks all that `before` did, and more. `count` cases wait for nothing but the more."""

    project: Project
    before: RubricVersion
    criteria: list[str]
    count: int
    # Each set of questions that those cases ask, as the database spells it.
    askings: list[str]

    @classmethod
    def since(cls, project: Project, before: RubricVersion) -> Self | None:
        current = project.rubric_version
        kept = current.names_from(before.number).values()
        added = [name for name in current.rubric.questions if name not in kept]
        if not added or len(kept) < len(before.meanings):
            return None
        partly = project.cases.filter(status=Case.Status.OPEN, asking__isnull=False).annotate(asked=_ASKING)
        counts = partly.values_list("asked").annotate(Count("pk"))
        waiting = {asked: count for asked, count in counts if {*json.loads(asked)} <= {*added}}
        if not waiting:
            return None
        criteria = list(dict.fromkeys(map(current.rubric.topic_of, added)))
        return cls(project, before, criteria, sum(waiting.values()), list(waiting))

    @property
    def waiting(self) -> QuerySet[Case]:
        cases = self.project.cases.alias(asked=_ASKING)
        return cases.filter(status=Case.Status.OPEN, asked__in=self.askings)

    def standings(self, case_ids: Iterable[int]) -> dict[int, Standing]:
        """As they would be if nothing had been added."""
        team = team_of(self.project)
        return {
            case_id: standing_of(record, self.before, team)
            for batch in batches(case_ids)
            for case_id, record in records_of(self.before, batch).items()
        }

    def among(self, cases: QuerySet[Case]) -> QuerySet[Case]:
        """Those whose votes on the other criteria are all in."""
        return cases.filter(~Q(status=Case.Status.OPEN) | Q(pk__in=self.waiting.values("pk")))

    def accepted(self, cases: QuerySet[Case]) -> dict[int, bool]:
        """Whether the other criteria accept each case that has a label on them."""
        standings = self.standings(self.among(cases).values_list("pk", flat=True))
        return {
            case_id: bool(self.before.rubric.accepts(dict(standing.label)))
            for case_id, standing in standings.items()
            if standing.label is not None
        }

    def count_labelled(self) -> int:
        """On the other criteria."""
        settled = self.project.cases.filter(status=Case.Status.SETTLED).count()
        unsettled = self.project.cases.filter(status=Case.Status.DISPUTED).values_list("pk", flat=True)
        standings = self.standings([*unsettled, *self.waiting.values_list("pk", flat=True)])
        return settled + sum(standing.label is not None for standing in standings.values())


def addition_under_way(project: Project) -> Addition | None:
    """Criteria may be added one after another. This is the shortest run of them that most cases wait for."""
    found = (Addition.since(project, before) for before in project.rubric_version.so_far()[1:])
    return max(filter(None, found), key=lambda addition: addition.count, default=None)


def addition_shown_to(reader: Participant) -> Addition | None:
    """For showing single cases' labels so far. None for a reader who could be handed those cases."""
    return None if reader.is_expert else addition_under_way(reader.project)


def label_so_far(reader: Participant, case: Case) -> Answers:
    """Of a case that waits only for added criteria, on the others. Nothing for a reader who also labels."""
    addition = addition_shown_to(reader) if case.asking else None
    if addition is None or not addition.waiting.filter(pk=case.pk).exists():
        return {}
    if (label := addition.standings([case.pk])[case.pk].label) is None:
        return {}
    record_sightings(reader, [case.pk])
    return reader.project.rubric_version.still_valid(dict(label), addition.before.number)
