"""The one rule that turns a case's votes and rulings into its status and label."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from labeling.batches import batches
from labeling.models import Case, Project, Ruling, Vote
from labeling.rubric import UNCERTAIN, Answers


@dataclass(frozen=True)
class _Standing:
    status: Case.Status
    vote_count: int
    label: tuple[tuple[str, str], ...] | None = None
    settled_by: str = ""


def agreed_answers(votes: Sequence[Mapping[str, str]]) -> Answers:
    """The criteria on which every vote gives the same, certain answer."""
    return {
        name: answer
        for name, answer in votes[0].items()
        if answer != UNCERTAIN and all(vote.get(name) == answer for vote in votes)
    }


def settle(project: Project, case_ids: Iterable[int]) -> None:
    """Call it in the transaction that adds a vote or ruling, with the cases held."""
    for batch in batches(case_ids):
        votes: dict[int, list[Answers]] = defaultdict(list)
        for case_id, answers in Vote.objects.filter(case__in=batch).values_list("case", "answers"):
            votes[case_id].append(answers)
        rulings = (
            Ruling.objects.filter(case__in=batch).order_by("pk").values_list("case", "answers", "imported")
        )
        latest = {case_id: (answers, imported is not None) for case_id, answers, imported in rulings}

        # Few standings are possible, so a large import takes few updates.
        cases_in: dict[_Standing, list[int]] = defaultdict(list)
        for case_id in batch:
            cases_in[_standing(votes[case_id], latest.get(case_id), project.votes_per_case)].append(case_id)
        for standing, ids in cases_in.items():
            Case.objects.filter(pk__in=ids).update(
                status=standing.status,
                vote_count=standing.vote_count,
                label=None if standing.label is None else dict(standing.label),
                settled_by=standing.settled_by,
            )


def hold_case(case_id: int) -> Case:
    """The case as it stands now. Nobody else can change it until this transaction ends."""
    return Case.objects.select_for_update(no_key=True).get(pk=case_id)


def hold_cases(case_ids: Iterable[int]) -> None:
    for batch in batches(sorted(case_ids)):
        list(
            Case.objects.filter(pk__in=batch).order_by("pk").select_for_update(no_key=True).values_list("pk")
        )


def _standing(votes: list[Answers], ruling: tuple[Answers, bool] | None, needed: int) -> _Standing:
    if ruling is not None:
        label, imported = ruling
        settled_by = Case.SettledBy.IMPORT if imported else Case.SettledBy.RULING
        return _Standing(Case.Status.SETTLED, len(votes), tuple(label.items()), settled_by)
    if len(votes) < needed:
        return _Standing(Case.Status.OPEN, len(votes))
    if agreed_answers(votes) != votes[0]:
        return _Standing(Case.Status.DISPUTED, len(votes))
    return _Standing(Case.Status.SETTLED, len(votes), tuple(votes[0].items()), Case.SettledBy.VOTES)
