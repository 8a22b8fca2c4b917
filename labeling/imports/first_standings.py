"""A case that comes with its votes and label is stored as they leave it, and need not be settled later."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from django.db.models import Model

from labeling.labels.refresh_status import records_from, team_of
from labeling.labels.status_rule import standing_of
from labeling.models import Case, Project, Ruling, Vote, VoterLink

_Answers = tuple[tuple[str, str], ...]


class FirstStandings:
    """They go by the rubric, the experts and the links that the project has as the import begins."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._version, self._team, self._links = project.rubric_version, team_of(project), _links(project)
        # Most cases get one of a few sets of votes.
        self._remembered_columns = lru_cache(1024)(self._columns)

    def give(self, cases: Sequence[Case], rows: Iterable[Model]) -> list[Case]:
        """To these unsaved cases, from the unsaved rows of their batch. Returns those that got one."""
        votes, rulings = defaultdict(list), defaultdict(list)
        # A corrected case takes over from its earlier text, which happens only as the import is published.
        waiting = {case.pk: case for case in cases if case.revision == 1}
        for row in rows:
            if isinstance(row, Ruling):
                rulings[row.case_id].append((tuple(row.answers.items()), row.excluded))
            elif isinstance(row, Vote):
                voter = row.author_to_be.pk  # type: ignore[attr-defined]
                votes[row.case_id].append((self._links.get(voter, voter), tuple(row.answers.items())))
                if voter is None:
                    # This batch is the first to name them, so they cannot be told from other new voters.
                    waiting.pop(row.case_id, None)
        given = [case for key, case in waiting.items() if key in votes or key in rulings]
        for case in given:
            said = tuple(votes[case.pk]), tuple(rulings[case.pk])
            vars(case).update(self._remembered_columns(case.votes_needed, *said))
        return given

    def still_hold(self) -> bool:
        """With the project held."""
        project = self._project
        now = project.rubric_version, team_of(project), _links(project)
        return now == (self._version, self._team, self._links)

    def _columns(
        self, needed: int, votes: Sequence[tuple[int, _Answers]], rulings: Sequence[tuple[_Answers, bool]]
    ) -> dict[str, object]:
        key, number = 0, self._version.number
        records = records_from(
            self._version,
            facts=[(key, needed, Case.Status.OPEN, False, False)],
            votes=[(key, voter, dict(answers), number) for voter, answers in votes],
            rulings=[(key, dict(answers), number, excluded, True) for answers, excluded in rulings],
            remarks=[],
        )
        # A ruling ends a step.
        return standing_of(records[key], self._version, self._team).columns() | {"step": len(rulings)}


def _links(project: Project) -> dict[int, int]:
    return dict(VoterLink.objects.filter(voter__project=project).values_list("voter", "person"))
