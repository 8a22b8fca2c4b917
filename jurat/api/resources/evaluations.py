"""Posting a batch of answers, and reading what came of it."""

import json
from dataclasses import asdict
from typing import Any

from rest_framework import serializers

from common.files.source_file import TextFile
from common.files.uploaded import uploaded_table
from judging.judges.versions import find_version
from judging.models import Run
from judging.runs.progress import progress_of
from jurat.api.bodies import JSON, MAX_BULK_BYTES, MULTIPART
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, paged
from jurat.api.resources.cases import ReasonSerializer
from jurat.api.resources.judges import JUDGE_HELP, ByJudge, versions_asked
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from releases.access import evaluation_or_404
from releases.decisions.record import state_of
from releases.evaluations.lifecycle import (
    Batch,
    cancel_evaluation,
    find_evaluation,
    is_concluded,
    start_evaluation,
)
from releases.evaluations.trend import Release, releases_of
from releases.models import Evaluation
from releases.report.build import evaluation_report
from releases.report.findings import cancellation_of, note_findings_seen
from releases.review.audits import usual_audit_size

EVALUATION = f"{PROJECT}/evaluations/<int:number>"


class OptionsSerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(help_text=JUDGE_HELP)
    name = serializers.CharField(default="", allow_blank=True)
    baseline = serializers.IntegerField(
        default=None, allow_null=True, help_text="An earlier evaluation's number"
    )
    audit_size = serializers.IntegerField(required=False)
    seed = serializers.IntegerField(default=None, allow_null=True)
    spending_cap = serializers.FloatField(default=None, allow_null=True)
    spend_test_cases = serializers.BooleanField(default=False)


class BatchSerializer(OptionsSerializer):
    cases = serializers.ListField(
        child=serializers.DictField(), allow_empty=False, help_text="Rows, as in a file"
    )
    verdicts = serializers.ListField(
        child=serializers.DictField(), default=list, help_text="For an imported judge"
    )


class BatchFilesSerializer(OptionsSerializer):
    cases = serializers.FileField()
    verdicts = serializers.FileField(default=None)


class ListedEvaluationSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField(source="evaluation.number")
    name = serializers.CharField(source="evaluation.name")
    judge = serializers.CharField(source="evaluation.version")
    pass_rate = serializers.SerializerMethodField(help_text="The judge's own, once it has finished")
    decision = serializers.CharField(source="decision.choice", allow_null=True, help_text="The latest")
    cancelled = serializers.BooleanField(source="is_cancelled")
    created_at = serializers.DateTimeField(source="evaluation.created_at")

    def get_pass_rate(self, release: Release) -> dict[str, Any] | None:
        return asdict(release.pass_rate) if release.pass_rate else None


class EvaluationStateSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    state = serializers.ChoiceField(["running", "stopped", "judged", "cancelled"])
    decision = serializers.CharField(allow_null=True, help_text="The latest: ship or hold")
    cancelled = serializers.DictField(allow_null=True, help_text="Its author, at and reason")
    run = serializers.IntegerField(allow_null=True)


class EvaluationSerializer(EvaluationStateSerializer):
    progress = serializers.DictField(allow_null=True, help_text="done, total and message, until it is judged")
    report = serializers.DictField(allow_null=True)
    seen = serializers.CharField(allow_null=True, help_text="To send with a decision")
    notes = serializers.ListField(child=serializers.CharField(), required=False)


@operation(
    "List the evaluations", roles=REPORT_READERS, query=ByJudge, reply=paged(ListedEvaluationSerializer)
)
def list_evaluations(call: ApiRequest) -> Page[Release]:
    """The latest first."""
    evaluations = call.project.evaluations.filter(version__in=versions_asked(call)).order_by("-number")
    page = call.page(evaluations.values_list("number", flat=True))
    return page.showing(releases_of(call.project, page.results)[::-1])


@operation(
    "Evaluate a batch of answers",
    roles=[Role.OWNER],
    body={JSON: BatchSerializer, MULTIPART: BatchFilesSerializer},
    reply={201: EvaluationSerializer},
    limit=MAX_BULK_BYTES,
)
def evaluate(call: ApiRequest) -> dict[str, Any]:
    """As JSON of up to 100 MB, or as a form whose `cases` and `verdicts` are files."""
    project, sent = call.project, call.sent
    batch = Batch(
        cases=_as_file("cases", sent["cases"]),
        verdicts=_as_file("verdicts", sent["verdicts"]) if sent["verdicts"] else None,
        baseline=None if sent["baseline"] is None else find_evaluation(project, sent["baseline"]),
        audit_size=sent.get("audit_size", usual_audit_size(project)),
        **{key: sent[key] for key in ("name", "seed", "spend_test_cases")},
    )
    version = find_version(project, sent["judge"])
    started, notes = start_evaluation(
        version=version, batch=batch, spending_cap=sent["spending_cap"], actor=call.me
    )
    return _described(call, started) | {"notes": notes}


@operation("Read an evaluation", roles=REPORT_READERS, reply=EvaluationSerializer)
def read_evaluation(call: ApiRequest, number: int) -> dict[str, Any]:
    """Its `report` comes once `state` is `judged`, and has every case. To wait for that, poll `state/`."""
    return _described(call, evaluation_or_404(call.me, number))


@operation("Read an evaluation's state", roles=REPORT_READERS, reply=EvaluationStateSerializer)
def read_evaluation_state(call: ApiRequest, number: int) -> dict[str, Any]:
    """For polling: it costs the same at any size."""
    return _state(evaluation_or_404(call.me, number))


@operation("Cancel an evaluation", roles=[Role.OWNER], body=ReasonSerializer, reply=EvaluationSerializer)
def cancel(call: ApiRequest, number: int) -> dict[str, Any]:
    """Its run, audit and review stop. What they found counts wherever those answers return."""
    chosen = evaluation_or_404(call.me, number)
    cancel_evaluation(evaluation=chosen, actor=call.me, **call.sent)
    return _described(call, chosen)


def _as_file(name: str, table: Any) -> TextFile:
    if not isinstance(table, list):
        return uploaded_table(table)
    # A row to a line, so that a message's line number is the row's.
    return TextFile(f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in table).encode())


def _state(shown: Evaluation) -> dict[str, Any]:
    if cancelled := cancellation_of(shown):
        state = "cancelled"
    elif is_concluded(shown):
        state = "judged"
    elif shown.run and shown.run.state == Run.State.STOPPED:
        state = "stopped"
    else:
        state = "running"
    return {
        "number": shown.number,
        "state": state,
        "decision": shown.decisions.order_by("pk").values_list("choice", flat=True).last(),
        "cancelled": asdict(cancelled) if cancelled else None,
        "run": shown.run_id,
    }


def _described(call: ApiRequest, shown: Evaluation) -> dict[str, Any]:
    reply = _state(shown)
    if reply["state"] in ("running", "stopped") and (run := shown.run):
        progress = progress_of(run)
        # An endpoint's message may quote a case, or name the endpoint.
        message = run.why_stopped if call.me.is_owner else ""
        return reply | {"progress": {"done": progress.done, "total": progress.total, "message": message}}
    if reply["state"] == "running" or not is_concluded(shown):
        return reply
    report = evaluation_report(shown)
    note_findings_seen(call.me, shown, report.findings or [])
    return reply | {"report": asdict(report), "seen": state_of(report)}


urlpatterns = [
    route(f"{PROJECT}/evaluations/", "evaluations", get=list_evaluations, post=evaluate),
    route(f"{EVALUATION}/", "evaluation", get=read_evaluation),
    route(f"{EVALUATION}/state/", "evaluation_state", get=read_evaluation_state),
    route(f"{EVALUATION}/cancel/", "cancel_evaluation", post=cancel),
]
