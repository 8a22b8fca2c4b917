"""What an archive holds. A table's columns are its model's fields, and its rows are numbered from 1.

Those numbers stand in for primary keys, which mean nothing on another server. They keep the rows' order,
on which much depends: the latest ruling counts, and an exam counts the verdicts up to a given one.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from django.apps import apps
from django.db.models import Field, Model

from common.batches import BATCH_SIZE
from judging.models import Call, Consultation, Exchange, JudgeVersion, Run, Showing, Verdict
from labeling import models as labeling
from labeling.models import Case, Participant
from labeling.projects.event_log import ROWS_IN_DETAIL
from releases import models as releases
from reports import models as reports
from transfer.project_rows import references


class Numbering(Protocol):
    """From primary keys to row numbers, or back."""

    def of(self, model: type[Model], value: int) -> int:
        """0 stands for a row that is no longer there."""

    def up_to(self, model: type[Model], value: int) -> int:
        """For a mark that stands after some rows and before the rest. 0 is before them all."""


Renumber = Callable[[Any, Numbering], Any]


@dataclass(frozen=True)
class Table:
    """`keys_inside` has the columns that hold primary keys without being foreign keys.

    `by_name` has those that point to something of the server's, and the field that names it.
    """

    name: str
    model: type[Model]
    left_out: tuple[str, ...] = ()
    keys_inside: Mapping[str, Renumber] = field(default_factory=dict)
    by_name: Mapping[str, str] = field(default_factory=dict)
    batch_size: int = BATCH_SIZE

    @cached_property
    def fields(self) -> dict[str, "Field[Any, Any]"]:
        passed_over = ("id", "project", *self.left_out)
        return {one.name: one for one in self.model._meta.concrete_fields if one.name not in passed_over}

    @cached_property
    def targets(self) -> dict[str, type[Model]]:
        keys = self.fields.keys() - self.by_name.keys()
        return {name: target for name, target in references(self.model).items() if name in keys}

    def renumbered(self, row: dict[str, Any], numbering: Numbering) -> dict[str, Any]:
        for name, target in self.targets.items():
            if row.get(name) is not None:
                row[name] = numbering.of(target, row[name])
        for name, renumber in self.keys_inside.items():
            if row.get(name) is not None:
                row[name] = renumber(row[name], numbering)
        return row


def _list_of(model: type[Model]) -> Renumber:
    return lambda keys, numbering: [numbering.of(model, key) for key in keys]


def _last_verdict(mark: int, numbering: Numbering) -> int:
    return numbering.up_to(Verdict, mark)


def _in_detail(detail: dict[str, Any], numbering: Numbering) -> dict[str, Any]:
    return {
        name: numbering.of(apps.get_model(ROWS_IN_DETAIL[name]), value) if name in ROWS_IN_DETAIL else value
        for name, value in detail.items()
    }


def _in_findings(findings: list[dict[str, Any]], numbering: Numbering) -> list[dict[str, Any]]:
    return [one | {"case": numbering.of(Case, one["case"])} if one.get("case") else one for one in findings]


def _in_report(text: str, numbering: Numbering) -> str:
    report = json.loads(text)
    for part in (report, *report["criteria"].values()):
        for pair in part["humans"]["pairs"]:
            pair |= {side: str(numbering.of(Participant, int(pair[side]))) for side in "ab"}
    return json.dumps(report, indent=2) + "\n"


PROJECT = Table("project", labeling.Project, left_out=("hidden_at",))
PARTICIPANTS = Table("participants", Participant, by_name={"user": "username"})
RUNS = Table(
    "runs",
    Run,
    left_out=("connection",),
    keys_inside={"after_verdict": _last_verdict, "last_verdict": _last_verdict},
)
CONSULTATIONS = Table(
    "consultations",
    Consultation,
    keys_inside={"cases": _list_of(Case), "findings": _in_findings},
    by_name={"connection": "name"},
)

# Each comes after those that it points to, but for a run's last verdict.
TABLES = (
    PROJECT,
    PARTICIPANTS,
    Table("voter_links", labeling.VoterLink),
    Table("rubric_versions", labeling.RubricVersion),
    Table("imports", labeling.Import),
    Table("images", labeling.Image, batch_size=10),
    Table("case_sets", labeling.CaseSet),
    Table("cases", Case),
    Table("mends", labeling.Mend),
    Table("assignments", labeling.Assignment),
    Table("votes", labeling.Vote),
    Table("tag_renames", labeling.TagRename),
    Table("remarks", labeling.Remark),
    Table("sightings", labeling.Sighting),
    Table("proposals", labeling.Proposal),
    Table("rulings", labeling.Ruling),
    Table("splits", labeling.Split),
    Table("split_undos", labeling.SplitUndo),
    Table("locks", labeling.Lock),
    Table("judge_versions", JudgeVersion),
    RUNS,
    Table("calls", Call),
    # The cache's key is made from the project's primary key. Kept, it could answer for another project.
    Table("exchanges", Exchange, left_out=("key",)),
    Table("verdicts", Verdict, keys_inside={"exchange_ids": _list_of(Exchange)}),
    Table("showings", Showing),
    CONSULTATIONS,
    Table("improvements", reports.Improvement, keys_inside={"checked": _list_of(Case)}),
    Table("sittings", reports.Sitting),
    Table(
        "exams",
        reports.Exam,
        keys_inside={
            "stored_report": _in_report,
            "after_verdict": _last_verdict,
            "last_verdict": _last_verdict,
            "false_accepts": _list_of(Case),
        },
    ),
    Table("openings", reports.Opening),
    Table("readings", reports.Reading),
    Table("manifests", reports.Manifest),
    Table("canaries", reports.Canary),
    Table("canary_checks", reports.CanaryCheck),
    Table("canary_results", reports.CanaryResult, keys_inside={"last_verdict": _last_verdict}),
    Table("policy_versions", releases.PolicyVersion),
    Table("evaluations", releases.Evaluation),
    Table("conclusions", releases.Conclusion, keys_inside={"last_verdict": _last_verdict}),
    Table("cancellations", releases.Cancellation),
    Table("audit_cases", releases.AuditCase),
    # An inbox is no part of the project, and stays behind.
    Table("watches", releases.Watch, left_out=("sampled_up_to",)),
    Table("watch_starts", releases.WatchStart),
    Table("rounds", releases.Round),
    Table("watched_cases", releases.WatchedCase),
    Table("watch_audits", releases.WatchAudit),
    Table("alarms", releases.Alarm, keys_inside={"last_verdict": _last_verdict}),
    Table("reviews", releases.Review),
    Table("review_tasks", releases.ReviewTask),
    Table("release_decisions", releases.ReleaseDecision),
    Table("past_cases", releases.PastCase),
    Table("events", labeling.Event, keys_inside={"detail": _in_detail}),
)
