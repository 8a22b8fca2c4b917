"""What people and a judge said about each case, gathered from the database."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from judging.models import JudgeVersion
from judging.verdicts.results import NO_RESULT, Result, results_of
from labeling.cases.content import inline_text
from labeling.models import Case, Lock, Project, RubricVersion, Vote, person_behind
from labeling.rubrics.definition import Answers, Rubric
from labeling.visibility import revealed

Cell = Literal["tp", "fp", "tn", "fn"]
# By what people and the judge say.
_CELLS: dict[tuple[bool | None, bool | None], Cell] = {
    (True, True): "tp",
    (False, True): "fp",
    (False, False): "tn",
    (True, False): "fn",
}

ANSWER_LENGTH = "answer length"
FAILING_CRITERION = "failing criterion"


@dataclass(frozen=True, slots=True)
class Evidence:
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
    result: Result = NO_RESULT
    cell: Cell | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "cell", _CELLS.get((self.good, self.result.accepted)))

    @property
    def accepted(self) -> bool | None:
        return self.result.accepted

    @property
    def unscored_cause(self) -> str | None:
        return None if self.good is None else self.result.unscored_cause or None


def gather(project: Project, cases: QuerySet[Case], version: JudgeVersion | None = None) -> list[Evidence]:
    """Of each person, the last blind answer to each question as the rubric now means it."""
    results = results_of(version, revealed(cases)) if version else {}
    return _read(revealed(cases), project.rubric_version, results)


def gather_locked(lock: Lock, version: JudgeVersion, *, after: int, up_to: int) -> list[Evidence]:
    return with_results(locked_cases(lock), results_of(version, lock.project.cases, after=after, up_to=up_to))


def locked_cases(lock: Lock) -> list[Evidence]:
    """With the lock's own labels, whatever has happened to them since."""
    labels = {entry["id"]: entry["label"] for entry in lock.cases}
    cases, rubric = lock.project.cases, lock.rubric_version.rubric
    return [
        replace(case, status=Case.Status.SETTLED, label=labels[case.id], good=rubric.accepts(labels[case.id]))
        for case in _read(cases, lock.rubric_version, {})
        if case.id in labels
    ]


def with_results(evidence: Sequence[Evidence], results: Mapping[int, Result]) -> list[Evidence]:
    return [replace(case, result=results.get(case.pk, NO_RESULT)) for case in evidence]


def labelled_for_slicing(project: Project, evidence: Sequence[Evidence], rubric: Rubric) -> list[Evidence]:
    """The labelled cases, with two more fields: the answer's third by length, and what it failed."""
    labelled = {case.pk: case for case in evidence if case.label is not None}
    lengths = {
        pk: len(inline_text(content[rubric.answer_fields[-1]]))
        for pk, content in project.cases.values_list("pk", "content").iterator()
        if pk in labelled
    }
    ordered = sorted(lengths.values())
    cuts = (
        sorted({ordered[(len(ordered) - 1) * third // 3] for third in (1, 2)} - {ordered[-1]})
        if ordered
        else []
    )
    sliceable = []
    for pk, case in labelled.items():
        derived: dict[str, Any] = {ANSWER_LENGTH: _band(lengths[pk], cuts)} if cuts else {}
        if len(rubric.questions) > 1 and not case.good:
            derived[FAILING_CRITERION] = rubric.failed(case.label or {})
        sliceable.append(replace(case, metadata=derived | case.metadata))
    return sliceable


def count_not_blind(cases: QuerySet[Case]) -> int:
    return Vote.objects.filter(case__in=revealed(cases), blind=False).count()


def _band(length: int, cuts: Sequence[int]) -> str:
    """These are values of a field, which links and budgets name, so they are not translated."""
    low = max((cut + 1 for cut in cuts if cut < length), default=0)
    high = min((cut for cut in cuts if cut >= length), default=None)
    return f"{low:,} characters or more" if high is None else f"{low:,} to {high:,} characters"


def _read(
    cases: QuerySet[Case], rubric_version: RubricVersion, results: Mapping[int, Result]
) -> list[Evidence]:
    # Few sets of answers are possible, so they are fetched as text, and each is worked out once.
    @cache
    def label_of(text: str | None) -> tuple[Answers | None, bool | None]:
        label = None if text is None else json.loads(text)
        return label, None if label is None else rubric_version.rubric.accepts(label)

    @cache
    def valid_answers(text: str, number: int) -> Answers:
        return rubric_version.still_valid(json.loads(text), number) if number <= rubric_version.number else {}

    # The cases are read first: one that closes meanwhile is then left out, not counted with no votes.
    columns = ("pk", "external_id", "group_key", "metadata", "status", "settled_by")
    rows = list(cases.order_by("pk").values_list(*columns, Cast("label", TextField())))
    votes: dict[int, dict[str, Answers]] = defaultdict(dict)
    # A flagged case may lack some of its votes, and go back for them.
    complete = revealed(cases).exclude(dispute=Case.Dispute.FLAGGED)
    blind = Vote.objects.filter(case__in=complete, blind=True).order_by("pk")
    for case_id, voter, text, number in blind.values_list(
        "case", person_behind("voter", "name"), Cast("answers", TextField()), "rubric_version__number"
    ).iterator():
        if valid := valid_answers(text, number):
            given = votes[case_id]
            given[voter] = given[voter] | valid if voter in given else valid
    evidence = []
    for pk, external_id, group, metadata, status, settled_by, text in rows:
        label, good = label_of(text)
        result = results.get(pk, NO_RESULT)
        evidence.append(
            Evidence(pk, external_id, group, metadata, votes[pk], status, label, settled_by, good, result)
        )
    return evidence
