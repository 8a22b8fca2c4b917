"""What people and a judge said about each case, gathered from the database."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from django.db.models import QuerySet

from judging.models import JudgeVersion, Verdict
from judging.versions import current_verdicts
from labeling.models import Case, Vote
from labeling.rubric import UNCERTAIN, Answers
from labeling.visibility import revealed

Cell = Literal["tp", "fp", "tn", "fn"]


@dataclass(frozen=True)
class Evidence:
    """One case whose votes are all in. A disputed one has no label, and so neither `good` nor a cell."""

    pk: int
    id: str
    group: str
    metadata: dict[str, Any]
    votes: dict[str, Answers]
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


def gather(version: JudgeVersion, cases: QuerySet[Case]) -> list[Evidence]:
    cases = revealed(cases)
    rubric = version.rubric_version.rubric
    # The cases are read first: one that closes meanwhile is then left out, not counted with no votes.
    rows = list(
        cases.order_by("pk").values_list("pk", "external_id", "group_key", "metadata", "label", "settled_by")
    )
    votes: dict[int, dict[str, Answers]] = defaultdict(dict)
    for case_id, voter, answers in Vote.objects.filter(case__in=cases).values_list(
        "case", "voter__name", "answers"
    ):
        votes[case_id][voter] = answers
    verdicts = current_verdicts(version, cases)
    return [
        Evidence(
            pk=pk,
            id=external_id,
            group=group,
            metadata=metadata,
            votes=votes[pk],
            label=label,
            settled_by=settled_by,
            good=None if label is None else rubric.accepts(label),
            verdict=verdicts.get(pk),
            accepted=version.accepts(verdicts[pk]) if pk in verdicts else None,
        )
        for pk, external_id, group, metadata, label, settled_by in rows
    ]
