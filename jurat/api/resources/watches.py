"""Setting a frozen judge on live traffic, and asking whether it is still fine."""

from typing import Any

from rest_framework import serializers

from judging.judges.versions import find_version
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from jurat.api.resources.judges import JUDGE_HELP
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from releases.access import watch_or_404
from releases.models import Watch
from releases.watches.lifecycle import Settings, add_watch, change_watch, restart_watch
from releases.watches.report import State, watch_report

WATCH = f"{PROJECT}/watches/<slug:watch_name>"


class WatchSettingsSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(required=False)
    sample = serializers.FloatField(required=False, help_text="The share of the traffic to judge")
    audit = serializers.IntegerField(required=False, help_text="Cases a week")
    daily_cap = serializers.FloatField(required=False)
    reviews = serializers.IntegerField(required=False, help_text="The most that may wait for the reviewers")


class NewWatchSerializer(WatchSettingsSerializer):
    name = serializers.CharField()
    judge = serializers.CharField(help_text=JUDGE_HELP)
    escape_rate = serializers.FloatField(help_text="The limit, such as 0.05")


class RestartSerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(required=False, help_text=JUDGE_HELP)
    escape_rate = serializers.FloatField(required=False)
    reason = serializers.CharField(default="", allow_blank=True)


class ListedWatchSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    received = serializers.IntegerField()


class WatchSerializer(ListedWatchSerializer):
    judge = serializers.CharField()
    state = serializers.ChoiceField([state.value for state in State])
    alarm = serializers.DictField(allow_null=True, help_text="Null until it sounds; then at, audited and bad")
    judged = serializers.IntegerField()
    audited = serializers.IntegerField()
    audits_waiting = serializers.IntegerField()
    last_received_at = serializers.CharField(allow_null=True)
    started_at = serializers.CharField()
    escape_limit = serializers.FloatField()
    sample = serializers.FloatField()
    audit = serializers.IntegerField()
    daily_cap = serializers.FloatField(allow_null=True, help_text="Null where the judge's model has no price")
    reviews = serializers.IntegerField()
    stale = serializers.ListField(child=serializers.CharField(), help_text="Why its manifest is, if it is")
    trouble = serializers.CharField(allow_blank=True, help_text="Why the judge has stopped. For owners")
    canaries = serializers.DictField(allow_null=True)
    figures = serializers.DictField()
    traces = serializers.DictField(help_text="In the inbox: waiting, no_message, unreadable and late")


@operation("List the watches", roles=REPORT_READERS, query=Paging, reply=paged(ListedWatchSerializer))
def list_watches(call: ApiRequest) -> Page[Watch]:
    return call.page(call.project.watches.order_by("name"))


@operation("Add a watch", roles=[Role.OWNER], body=NewWatchSerializer, reply={201: WatchSerializer})
def create_watch(call: ApiRequest) -> dict[str, Any]:
    version, limit = find_version(call.project, call.sent.pop("judge")), call.sent.pop("escape_rate")
    return _described(
        call, add_watch(version=version, limit=limit, settings=Settings(**call.sent), actor=call.me)
    )


@operation("Read a watch", roles=REPORT_READERS, reply=WatchSerializer)
def read_watch(call: ApiRequest, watch_name: str) -> dict[str, Any]:
    return _described(call, watch_or_404(call.me, watch_name))


@operation(
    "Change a watch's settings", roles=[Role.OWNER], body=WatchSettingsSerializer, reply=WatchSerializer
)
def update_watch(call: ApiRequest, watch_name: str) -> dict[str, Any]:
    watch = watch_or_404(call.me, watch_name)
    change_watch(watch=watch, settings=Settings(**call.sent), actor=call.me)
    return _described(call, watch)


@operation("Restart a watch", roles=[Role.OWNER], body=RestartSerializer, reply=WatchSerializer)
def start_watch_afresh(call: ApiRequest, watch_name: str) -> dict[str, Any]:
    """This ends its alarm. It needs a reason, unless the judge is newly frozen and the limit the same."""
    watch, sent = watch_or_404(call.me, watch_name), call.sent
    version = find_version(call.project, sent["judge"]) if "judge" in sent else None
    restart_watch(
        watch=watch, version=version, limit=sent.get("escape_rate"), reason=sent["reason"], actor=call.me
    )
    return _described(call, watch)


def _described(call: ApiRequest, watch: Watch) -> dict[str, Any]:
    return watch_report(watch, with_trouble=call.me.is_owner).as_dict()


urlpatterns = [
    route(f"{PROJECT}/watches/", "watches", get=list_watches, post=create_watch),
    route(f"{WATCH}/", "watch", get=read_watch, patch=update_watch),
    route(f"{WATCH}/restart/", "restart_watch", post=start_watch_afresh),
]
