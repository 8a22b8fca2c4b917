"""Starting, following, stopping and resuming runs."""

from dataclasses import replace
from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from judging.judges.versions import find_version, follow_source
from judging.models import Run
from judging.runs.lifecycle import resume_run, stop_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.runs.split_first import forecast_run, launch_run
from judging.views.runs import STARTED_HERE
from judging.wording import advice_on
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, paged
from jurat.api.resources.judges import JUDGE_HELP, ByJudge, versions_asked
from labeling.models import Role


class RunFilters(ByJudge):
    state = serializers.ChoiceField(Run.State.values, required=False)
    purpose = serializers.ChoiceField(Run.Purpose.values, required=False)


class PlanSerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(help_text=JUDGE_HELP)
    purpose = serializers.ChoiceField([one.value for one in STARTED_HERE], default=Run.Purpose.DEV.value)
    size = serializers.IntegerField(
        required=False,
        help_text="The repeats of a dev run, the cases of a trial, or the probed of each class",
    )
    all = serializers.BooleanField(
        default=False,
        help_text="Split nothing first. Before a split it judges every case, and none is then a fresh test",
    )


class CapSerializer(serializers.Serializer[Any]):
    spending_cap = serializers.FloatField(required=False, help_text="For the whole run")


class LimitsSerializer(CapSerializer):
    concurrency = serializers.IntegerField(required=False)


class NewRunSerializer(PlanSerializer, LimitsSerializer):
    pass


class RunSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    judge = serializers.CharField(source="version")
    purpose = serializers.ChoiceField(Run.Purpose.values)
    state = serializers.ChoiceField(Run.State.values)
    message = serializers.CharField(
        source="why_stopped", help_text="Why it stopped, unless a person stopped it"
    )
    stop_cause = serializers.ChoiceField(Run.Stop.values, allow_blank=True, help_text="The same, as a code")
    concurrency = serializers.IntegerField()
    spending_cap = serializers.FloatField(allow_null=True)
    spent = serializers.FloatField()
    created_at = serializers.DateTimeField()


class ProgressSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField()
    done = serializers.IntegerField()
    under_way = serializers.IntegerField()
    unscored = serializers.DictField(source="faults", child=serializers.IntegerField(), help_text="By cause")
    unscored_causes = serializers.DictField(
        source="causes", child=serializers.IntegerField(), help_text="The same, by the codes of a report"
    )
    requests = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    minutes_left = serializers.IntegerField(allow_null=True)
    waited_seconds = serializers.IntegerField(help_text="Of the oldest call under way, from 10 on")


class RunStatusSerializer(RunSerializer):
    progress = ProgressSerializer()
    advice = serializers.ListField(child=serializers.CharField())


class PlacedSerializer(serializers.Serializer[Any]):
    dev = serializers.IntegerField()
    test = serializers.IntegerField()
    reserve = serializers.IntegerField()


class StartedRunSerializer(RunStatusSerializer):
    split = PlacedSerializer(allow_null=True, help_text="Where the cases that had no split went")


class EstimateSerializer(serializers.Serializer[Any]):
    split = PlacedSerializer(allow_null=True, help_text="Where the cases that have no split would go")
    cases = serializers.IntegerField()
    requests = serializers.IntegerField()
    cached = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="Null where the operator gave no price")


@operation("List the runs", roles=[Role.OWNER], query=RunFilters, reply=paged(RunSerializer))
def list_runs(call: ApiRequest) -> Page[Run]:
    """The latest first."""
    runs = (
        Run.objects.filter(version__in=versions_asked(call), parent=None)
        .select_related("version")
        .order_by("-pk")
    )
    runs = runs.exclude(purpose__in=Run.UNLISTED)
    return call.page(
        runs.filter(**{name: call.query[name] for name in ("state", "purpose") if name in call.query})
    )


@operation(
    "Start a run", roles=[Role.OWNER], body=NewRunSerializer, reply={202: StartedRunSerializer, 204: None}
)
def begin_run(call: ApiRequest) -> tuple[dict[str, Any] | None, int]:
    """On dev, after splitting the cases that have no split. It joins a like run that is under way.

    204 means that this version has already given all of those verdicts.
    """
    limits = {name: call.sent.get(name) for name in ("concurrency", "spending_cap")}
    plan = _plan(call, call.sent)
    plan = replace(plan, version=follow_source(plan.version, actor=call.me))
    launch = launch_run(plan, all_cases=call.sent["all"], actor=call.me, **limits)
    if launch.run is None:
        return None, 204
    return _status(launch.run) | {"split": launch.placed}, 202


@operation("Estimate a run", roles=[Role.OWNER], query=PlanSerializer, reply=EstimateSerializer)
def estimate_run(call: ApiRequest) -> dict[str, Any]:
    """It splits nothing."""
    forecast = forecast_run(_plan(call, call.query), all_cases=call.query["all"])
    return vars(forecast.estimate) | {"split": forecast.placed}


@operation("Follow a run", roles=[Role.OWNER], reply=RunStatusSerializer)
def read_run(call: ApiRequest, run_id: int) -> dict[str, Any]:
    return _status(_run_or_404(call, run_id))


@operation("Stop a run", roles=[Role.OWNER], reply=RunStatusSerializer)
def stop(call: ApiRequest, run_id: int) -> dict[str, Any]:
    """Its verdicts stay, and calls under way still store theirs."""
    stop_run(run=_run_or_404(call, run_id), actor=call.me)
    return _status(_run_or_404(call, run_id))


@operation("Resume a run", roles=[Role.OWNER], body=CapSerializer, reply=RunStatusSerializer)
def resume(call: ApiRequest, run_id: int) -> dict[str, Any]:
    return _status(resume_run(run=_run_or_404(call, run_id), actor=call.me, **call.sent))


def _plan(call: ApiRequest, asked: dict[str, Any]) -> Plan:
    return Plan(find_version(call.project, asked["judge"]), Run.Purpose(asked["purpose"]), asked.get("size"))


def _run_or_404(call: ApiRequest, run_id: int) -> Run:
    return get_object_or_404(Run, version__project=call.project, parent=None, pk=run_id)


def _status(run: Run) -> dict[str, Any]:
    progress = progress_of(run)
    return vars(run) | {
        "why_stopped": run.why_stopped,
        "version": run.version,
        "progress": progress,
        "advice": advice_on(run, progress),
    }


RUN = f"{PROJECT}/runs/<int:run_id>"
urlpatterns = [
    route(f"{PROJECT}/runs/", "runs", get=list_runs, post=begin_run),
    route(f"{PROJECT}/runs/estimate/", "estimate", get=estimate_run),
    route(f"{RUN}/", "run", get=read_run),
    route(f"{RUN}/stop/", "stop", post=stop),
    route(f"{RUN}/resume/", "resume", post=resume),
]
