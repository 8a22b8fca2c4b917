"""Posting a batch of answers, and reading what came of it."""

import json
from dataclasses import asdict
from typing import Any

from rest_framework import serializers

from judging.runs import progress_of
from judging.versions import find_version
from labeling.api.base import PROJECT, Call, operation, route
from labeling.api.bodies import MAX_BULK_BYTES
from labeling.files.text import TextFile
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from releases.audits import usual_audit_size
from releases.evaluations import Batch, find_evaluation, is_concluded, start_evaluation
from releases.models import Evaluation
from releases.reporting import evaluation_report
from releases.views.access import evaluation_or_404


class BatchSerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(help_text="A name, or NAME@2")
    cases = serializers.ListField(
        child=serializers.DictField(), allow_empty=False, help_text="Rows, as in a file"
    )
    verdicts = serializers.ListField(
        child=serializers.DictField(), default=list, help_text="For an imported judge"
    )
    name = serializers.CharField(default="", allow_blank=True)
    baseline = serializers.IntegerField(
        default=None, allow_null=True, help_text="An earlier evaluation's number"
    )
    audit_size = serializers.IntegerField(required=False)
    seed = serializers.IntegerField(default=None, allow_null=True)
    spending_cap = serializers.FloatField(default=None, allow_null=True)
    spend_test_cases = serializers.BooleanField(default=False)


class EvaluationSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    state = serializers.ChoiceField(["running", "stopped", "judged"])
    progress = serializers.DictField(allow_null=True, help_text="done, total and message, until it is judged")
    report = serializers.DictField(allow_null=True)
    decision = serializers.CharField(allow_null=True, help_text="The latest: ship or hold")
    notes = serializers.ListField(child=serializers.CharField(), required=False)


@operation(
    "Evaluate a batch of answers",
    roles=[Role.OWNER],
    body=BatchSerializer,
    reply={201: EvaluationSerializer},
    limit=MAX_BULK_BYTES,
    lenient=True,
)
def evaluate(call: Call) -> dict[str, Any]:
    me, sent, project = call.me, call.sent, call.project
    batch = Batch(
        cases=_as_file("cases", sent["cases"]),
        verdicts=_as_file("verdicts", sent["verdicts"]) if sent["verdicts"] else None,
        baseline=None if sent["baseline"] is None else find_evaluation(project, sent["baseline"]),
        audit_size=sent.get("audit_size", usual_audit_size(project)),
        **{key: sent[key] for key in ("name", "seed", "spend_test_cases")},
    )
    version = find_version(project, sent["judge"])
    started, notes = start_evaluation(
        version=version, batch=batch, spending_cap=sent["spending_cap"], actor=me
    )
    return _described(started) | {"notes": notes}


@operation("Read an evaluation", roles=REPORT_READERS, reply=EvaluationSerializer, lenient=True)
def read_evaluation(call: Call, number: int) -> dict[str, Any]:
    return _described(evaluation_or_404(call.me, number))


def _as_file(name: str, rows: list[dict[str, Any]]) -> TextFile:
    """A row to a line, so that a message's line number is the row's."""
    return TextFile(f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())


def _described(shown: Evaluation) -> dict[str, Any]:
    reply = {"number": shown.number, "state": "judged", "progress": None, "report": None, "decision": None}
    if not is_concluded(shown) and (run := shown.run):
        progress = progress_of(run)
        state = "stopped" if run.state == run.State.STOPPED else "running"
        return reply | {
            "state": state,
            "progress": {"done": progress.done, "total": progress.total, "message": run.message},
        }
    decision = shown.decisions.order_by("pk").values_list("choice", flat=True).last()
    return reply | {"report": asdict(evaluation_report(shown)), "decision": decision}


urlpatterns = [
    route(f"{PROJECT}/evaluations/", "evaluations", post=evaluate),
    route(f"{PROJECT}/evaluations/<int:number>/", "evaluation", get=read_evaluation),
]
