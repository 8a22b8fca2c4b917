"""What people and a judge said about each case, gathered from the database."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from django.db.models import QuerySet

from judging.models import JudgeVersion, Verdict
from judging.versions import current_verdicts
from labeling.models import Case, Project, Vote
from labeling.rubric import UNCERTAIN, Answers
from labeling.visibility import revealed

Cell = Literal["tp", "fp", "tn", "fn"]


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
    verdict: Verdict | None
    accepted: bool | None

    @property
    def cell(self) -> Cell | None:
        if self.good is None or self.accepted is None:
            return None
        if self.accepted:
            return "tp" if self.good else "fp"
        return "fn" if self.good else "tn"

    @property
    def unscored_cause(self) -> str | None:
        if self.good is None or self.accepted is not None:
            return None
        if self.verdict is None:
            return "missing"
        return self.verdict.fault or (UNCERTAIN if UNCERTAIN in self.verdict.answers.values() else "blank")

    @property
    def explanation(self) -> str:
        if self.verdict is None:
            return ""
        reasons = sorted(self.verdict.evidence.items())
        return self.verdict.explanation or " ".join(item["explanation"] for _name, item in reasons).strip()


def gather(project: Project, cases: QuerySet[Case], version: JudgeVersion | None = None) -> list[Evidence]:
    """Of each person, the last blind answer to each question as the rubric now means it."""
    cases = revealed(cases)
    # The cases are read first: one that closes meanwhile is then left out, not counted with no votes.
    columns = ("pk", "external_id", "group_key", "metadata", "status", "label", "settled_by")
    rows = list(cases.order_by("pk").values_list(*columns))
    votes: dict[int, dict[str, Answers]] = defaultdict(dict)
    blind = Vote.objects.filter(case__in=cases, blind=True).order_by("pk")
    for case_id, voter, answers, number in blind.values_list(
        "case", "voter__name", "answers", "rubric_version__number"
    ):
        if valid := project.rubric_version.still_valid(answers, number):
            votes[case_id][voter] = votes[case_id].get(voter, {}) | valid
    verdicts = current_verdicts(version, cases) if version else {}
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
            good=None if label is None else project.rubric.accepts(label),
            verdict=verdicts.get(pk),
            accepted=version.accepts(verdicts[pk]) if version and pk in verdicts else None,
        )
        for pk, external_id, group, metadata, status, label, settled_by in rows
    ]


def count_not_blind(cases: QuerySet[Case]) -> int:
    return Vote.objects.filter(case__in=revealed(cases), blind=False).count()
