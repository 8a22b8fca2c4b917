"""Judges and their versions, which get the same review as on the pages, and the connections they may name."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from judging.access import version_or_404
from judging.checklist.consent import Consent, Stopped
from judging.checklist.edit_review import Step
from judging.checklist.trials import latest_runs, start_trials
from judging.checklist.wording import advice_reason, reason
from judging.judges.versions import add_judge, find_version, judge_file
from judging.models import Connection, JudgeVersion
from judging.urls import VERSION
from jurat.api.errors import ErrorSerializer, error_body
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from labeling.models import Role
from labeling.models.people import REPORT_READERS

JUDGE_HELP = "A name for its latest version, or NAME@2"


class ByJudge(Paging):
    judge = serializers.CharField(required=False, help_text="A name for all its versions, or NAME@2")


class JudgeSerializer(serializers.Serializer[Any]):
    file = serializers.CharField(trim_whitespace=False, help_text="The judge file's text")
    confirm = serializers.BooleanField(default=False, help_text="Confirms a change of rule")
    override = serializers.CharField(default=None, allow_null=True, help_text="Why the review is overridden")
    accepted_only = serializers.BooleanField(
        default=False, help_text="Leaves out the changes that are refused"
    )


class VersionSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    version = serializers.IntegerField(source="number")
    gate = serializers.DictField(allow_null=True, help_text="How each change of the checklist fared")
    file = serializers.CharField(source="source", help_text="As it was written")
    connection = serializers.CharField(source="definition.connection", allow_null=True)
    model = serializers.CharField(source="definition.model", allow_null=True)
    rubric_version = serializers.IntegerField(source="rubric_version.number")
    outdated = serializers.BooleanField(source="is_outdated", help_text="The rubric has changed its meaning")
    created_at = serializers.DateTimeField()


class ConnectionSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    provider = serializers.ChoiceField(Connection.Provider.values)


class StoppedSerializer(ErrorSerializer):
    steps = serializers.ListField(child=serializers.DictField(), required=False)


@operation("List the judges' versions", roles=REPORT_READERS, query=ByJudge, reply=paged(VersionSerializer))
def list_judges(call: ApiRequest) -> Page[JudgeVersion]:
    """The latest first."""
    return call.page(versions_asked(call).select_related("rubric_version").order_by("-pk"))


@operation(
    "Add a judge, or its next version",
    roles=[Role.OWNER],
    body=JudgeSerializer,
    reply={201: VersionSerializer, 200: VersionSerializer, 202: StoppedSerializer, 409: StoppedSerializer},
)
def add_version(call: ApiRequest) -> tuple[object, int]:
    """200 means that the latest version says the same. 202 means that new checklist items are being
    judged: send the same request again.
    """
    me, sent = call.me, call.sent
    try:
        file = judge_file(sent.pop("file"))
        version, created = add_judge(project=me.project, file=file, actor=me, consent=Consent(**sent))
    except Stopped as stopped:
        review, detail, is_waiting = stopped.review.shown_to(me), [str(stopped)], False
        if review.lacks_answers and review.draft.kind.is_called:
            # Told once why the last run stopped, a script that polls would otherwise wait for ever.
            detail += {run.why_stopped for run in latest_runs(review.draft) if run.why_stopped}
            is_waiting = review.needs_answers and not detail[1:]
            if start_trials(review.draft, actor=me) and not is_waiting:
                detail.append("The calls that failed are being made again. Send the request again.")
        body = error_body("waiting" if is_waiting else "conflict", "\n".join(detail))
        return body | {"steps": [_step(step) for step in review.steps]}, 202 if is_waiting else 409
    return version, 201 if created else 200


@operation("Read a judge's version", roles=REPORT_READERS, reply=VersionSerializer)
def read_judge(call: ApiRequest, name: str, number: int) -> JudgeVersion:
    return version_or_404(call.me, name, number)


@operation("List the connections", roles=[Role.OWNER], query=Paging, reply=paged(ConnectionSerializer))
def list_connections(call: ApiRequest) -> Page[Connection]:
    """Those that a judge may name. Only the operator adds one."""
    return call.page(Connection.objects.order_by("pk"))


def versions_asked(call: ApiRequest) -> QuerySet[JudgeVersion]:
    """Those that the filter `judge` lets through."""
    versions = call.project.judgeversions.all()
    if "judge" not in call.query:
        return versions
    found = find_version(call.project, call.query["judge"])
    return versions.filter(pk=found.pk) if "@" in call.query["judge"] else versions.filter(name=found.name)


def _step(step: Step) -> dict[str, Any]:
    return step.as_record() | {
        "reason": reason(step),
        "advice": step.figures and {"kind": step.figures.advice, "reason": advice_reason(step.figures)},
        "changed": [
            {"case": one.case.id, "good": one.case.good, "before": one.before, "after": one.after}
            for one in step.moved
        ],
        "good_answers_failed": [case.id for case in step.fails_good],
    }


urlpatterns = [
    route(f"{PROJECT}/judges/", "judges", get=list_judges, post=add_version),
    route(f"{PROJECT}/judges/{VERSION}/", "judge", get=read_judge),
    route(f"{PROJECT}/connections/", "connections", get=list_connections),
]
