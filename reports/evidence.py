"""What people and a judge said about each case, gathered from the database."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from django.db.models import QuerySet

from judging.models import JudgeVersion
from judging.results import NO_RESULT, Result, results_of
from labeling.case_text import inline_text
from labeling.models import Case, Lock, Project, RubricVersion, Vote
from labeling.rubric import Answers, Rubric
from labeling.visibility import revealed

Cell = Literal["tp", "fp", "tn", "fn"]

ANSWER_LENGTH = "answer length"
FAILING_CRITERION = "failing criterion"


@dataclass(frozen=True)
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

    @property
    def accepted(self) -> bool | None:
        return self.result.accepted

    @property
    def cell(self) -> Cell | None:
        if self.good is None or self.accepted is None:
            return None
        if self.accepted:
            return "tp" if self.good else "fp"
        return "fn" if self.good else "tn"

    @property
    def unscored_cause(self) -> str | None:
        return None if self.good is None else self.result.unscored_cause or None


def gather(project: Project, cases: QuerySet[Case], version: JudgeVersion | None = None) -> list[Evidence]:
    """Of each person, the last blind answer to each question as the rubric now means it."""
    evidence = _read(revealed(cases), project.rubric_version)
    return with_results(evidence, results_of(version, revealed(cases))) if version else evidence


def gather_locked(lock: Lock, version: JudgeVersion, *, up_to: int) -> list[Evidence]:
    """With the lock's own labels, whatever has happened to them since."""
    labels = {entry["id"]: entry["label"] for entry in lock.cases}
    cases, rubric = lock.project.cases, lock.rubric_version.rubric
    evidence = [
        replace(case, status=Case.Status.SETTLED, label=labels[case.id], good=rubric.accepts(labels[case.id]))
        for case in _read(cases, lock.rubric_version)
        if case.id in labels
    ]
    return with_results(evidence, results_of(version, cases, up_to=up_to))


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


def _read(cases: QuerySet[Case], rubric_version: RubricVersion) -> list[Evidence]:
    # The cases are read first: one that closes meanwhile is then left out, not counted with no votes.
    columns = ("pk", "external_id", "group_key", "metadata", "status", "label", "settled_by")
    rows = list(cases.order_by("pk").values_list(*columns))
    votes: dict[int, dict[str, Answers]] = defaultdict(dict)
    # A flagged case may lack some of its votes, and go back for them.
    complete = revealed(cases).exclude(dispute=Case.Dispute.FLAGGED)
    blind = Vote.objects.filter(case__in=complete, blind=True).order_by("pk")
    for case_id, voter, answers, number in blind.values_list(
        "case", "voter__name", "answers", "rubric_version__number"
    ):
        if number <= rubric_version.number and (valid := rubric_version.still_valid(answers, number)):
            votes[case_id][voter] = votes[case_id].get(voter, {}) | valid
    rubric = rubric_version.rubric
    return [
        Evidence(
            pk=pk,
            id=external_id,
            group=group,
            metadata=metadata,
            votes=votes[pk],
            status=status,
            label=label,
            settled_by=settled_by,
            good=None if label is None else rubric.accepts(label),
        )
        for pk, external_id, group, metadata, status, label, settled_by in rows
    ]
