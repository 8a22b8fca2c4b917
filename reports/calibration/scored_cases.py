"""What people and a judge said about each case, gathered from the database."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from operator import itemgetter
from typing import Any, Literal

from django.db.models import Exists, OuterRef, QuerySet

from common.db.raw_reads import decoded, raw_rows
from judging.models import JudgeVersion
from judging.verdicts.results import NO_RESULT, Result, results_of
from judging.verdicts.showings import unspent_by_showing
from labeling.models import Case, Lock, Mend, Project, RubricVersion, Vote
from labeling.rubrics.additions import Addition
from labeling.rubrics.definition import PREFERENCE, Answers
from labeling.splits.locks import first_locks, rows_in
from labeling.visibility import revealed
from labeling.voting.stances import standings_of

Cell = Literal["tp", "fp", "tn", "fn"]
# By what people and the judge say.
_CELLS: dict[tuple[bool | None, bool | None], Cell] = {
    (True, True): "tp",
    (False, True): "fp",
    (False, False): "tn",
    (True, False): "fn",
}


# Nothing changes one. It is not frozen only because that takes four times as long to make.
@dataclass(slots=True)
class ScoredCase:
    """One case whose votes are all in. Unless it is settled it has no label, no `good` and no cell."""

    pk: int
    id: str
    group: str
    metadata: dict[str, Any]
    votes: dict[str, Answers]
    status: str
    label: Answers | None
    settled_by: str
    good: bool | None
    result: Result = field(default_factory=lambda: NO_RESULT)
    cell: Cell | None = field(init=False)

    def __post_init__(self) -> None:
        self.cell = _CELLS.get((self.good, self.result.accepted))

    def having(self, result: Result) -> "ScoredCase":
        """What `replace` gives, in a tenth of the time."""
        return ScoredCase(
            self.pk,
            self.id,
            self.group,
            self.metadata,
            self.votes,
            self.status,
            self.label,
            self.settled_by,
            self.good,
            result,
        )

    @property
    def accepted(self) -> bool | None:
        return self.result.accepted

    @property
    def is_deferred(self) -> bool:
        return self.good is not None and self.result.deferred

    @property
    def is_scored(self) -> bool:
        """It has a label, and the judge has decided it or left it to a person."""
        return bool(self.cell) or self.is_deferred

    @property
    def is_mistake(self) -> bool:
        return self.cell in ("fp", "fn")

    @property
    def unscored_cause(self) -> str | None:
        return None if self.good is None else self.result.unscored_cause or None


def gather(project: Project, cases: QuerySet[Case], version: JudgeVersion | None = None) -> list[ScoredCase]:
    """Of each person, the last blind answer to each question as the rubric now means it."""
    cases = without_examples(cases, [version] if version else [])
    results = results_of(version, revealed(cases)) if version else {}
    return _read(revealed(cases), project.rubric_version, results)


def gather_before(
    addition: Addition, cases: QuerySet[Case], version: JudgeVersion | None = None
) -> list[ScoredCase]:
    """Without the criteria that were added. For totals only: experts are still being handed these cases."""
    cases = addition.among(without_examples(cases, [version] if version else []))
    if version:
        cases = unspent_by_showing([version], cases)
    results = results_of(version, cases) if version else {}
    found = _read(cases, addition.before, results, votes=Vote.objects.filter(blind=True, case__in=cases))
    standings, scored_cases = addition.standings(case.pk for case in found), []
    for case in found:
        standing = standings[case.pk]
        if standing.status == Case.Status.OPEN:
            continue
        label = None if standing.label is None else dict(standing.label)
        good = None if label is None else addition.before.rubric.accepts(label)
        scored_cases.append(
            replace(case, status=standing.status, label=label, settled_by=standing.settled_by, good=good)
        )
    return scored_cases


def without_examples(cases: QuerySet[Case], versions: Iterable[JudgeVersion]) -> QuerySet[Case]:
    examples = {case_id for version in versions for case_id in version.example_ids}
    return cases.exclude(external_id__in=examples) if examples else cases


def gather_locked(lock: Lock, version: JudgeVersion, *, after: int, up_to: int) -> list[ScoredCase]:
    return with_results(
        locked_cases(lock), results_of(version, lock.project.every_case, after=after, up_to=up_to)
    )


def locked_cases(lock: Lock) -> list[ScoredCase]:
    """With the lock's own labels, whatever has happened to them since."""
    labels = {pk: entry["label"] for pk, entry in rows_in(lock).items()}
    rubric, examined_as = lock.rubric_version.rubric, _as_first_examined(lock.project)
    return [
        replace(
            case,
            status=Case.Status.SETTLED,
            label=labels[case.pk],
            good=rubric.accepts(labels[case.pk]),
            **examined_as.get(case.pk, {}),
        )
        for case in _read(lock.project.every_case, lock.rubric_version, {})
        if case.pk in labels
    ]


def _as_first_examined(project: Project) -> dict[int, dict[str, Any]]:
    """Another slice or group could otherwise take a mistake out of a budget's way, after an exam."""
    mends = list(
        project.mends.filter(kind=Mend.Kind.METADATA)
        .order_by("-pk")
        .values_list("case", "last_lock", "before")
    )
    first = first_locks(project, project.locks.filter(exams__isnull=False).distinct()) if mends else {}
    return {
        pk: {"metadata": before["metadata"], "group": before["group_key"]}
        for pk, last_lock, before in mends
        if pk in first and first[pk] <= last_lock
    }


def with_results(scored_cases: Sequence[ScoredCase], results: Mapping[int, Result]) -> list[ScoredCase]:
    return [case.having(results.get(case.pk, NO_RESULT)) for case in scored_cases]


def answers_as_labelled(given: Answers, version: JudgeVersion, labelled_under: RubricVersion) -> Answers:
    """The judge's answers to the questions that people were asked too, in the words of their labels."""
    answers = {} if version.members else given
    if version.definition.checklist is not None:
        # A checklist's item may share a criterion's name, and nothing else.
        is_pairwise = labelled_under.rubric.is_pairwise
        answers = {name: answer for name, answer in answers.items() if is_pairwise and name == PREFERENCE}
    return labelled_under.still_valid(answers, version.rubric_version.number)


def blind_votes(rubric_version: RubricVersion) -> QuerySet[Vote]:
    """Read the cases first: one that closes meanwhile must not count with no votes."""
    return Vote.objects.filter(blind=True, rubric_version__in=[one.pk for one in rubric_version.so_far()])


def count_not_blind(project: Project, cases: QuerySet[Case]) -> int:
    """There are few, so it looks up their cases, and not every case's votes."""
    is_among = Exists(revealed(cases).filter(pk=OuterRef("case")))
    return Vote.objects.filter(is_among, project=project, blind=False).count()


def _read(
    cases: QuerySet[Case],
    rubric_version: RubricVersion,
    results: Mapping[int, Result],
    *,
    votes: QuerySet[Vote] | None = None,
) -> list[ScoredCase]:
    # Few sets of answers are possible, so they are fetched as text, and each is worked out once.
    @cache
    def label_of(text: str | None) -> tuple[Answers | None, bool | None]:
        label = None if text is None else json.loads(text)
        return label, None if label is None else rubric_version.rubric.accepts(label)

    columns = ("metadata", "pk", "external_id", "group_key", "status", "settled_by", "label", "dispute")
    rows = sorted(raw_rows(cases.order_by().values_list(*columns)), key=itemgetter(1))
    if votes is None:
        votes = blind_votes(rubric_version).filter(case__in=revealed(cases))
    stances = standings_of(rubric_version, votes).by_case()
    scored_cases = []
    for metadata, row in zip(decoded([row[0] for row in rows]), rows, strict=True):
        _text, pk, external_id, group, status, settled_by, text, dispute = row
        label, good = label_of(text)
        # A flagged case may lack some of its votes, and go back for them.
        own = {} if dispute and dispute == Case.Dispute.FLAGGED else stances.get(pk, {})
        result = results.get(pk, NO_RESULT)
        scored_cases.append(
            ScoredCase(pk, external_id, group, metadata, own, status, label, settled_by, good, result)
        )
    return scored_cases
