"""Who did what, and when."""

from typing import Any

from rest_framework import serializers

from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from labeling.models import Role
from labeling.projects.event_log import ACTIONS
from labeling.projects.log_reading import log_rows, readable_events


class LogFilters(Paging):
    action = serializers.ChoiceField(list(ACTIONS), required=False)


class EventSerializer(serializers.Serializer[Any]):
    created_at = serializers.DateTimeField(source="when")
    who = serializers.CharField(allow_null=True, help_text="Null for the operator")
    action = serializers.ChoiceField(list(ACTIONS))
    what = serializers.CharField(help_text="The same in words")
    case = serializers.CharField(allow_null=True, help_text="Its id, once it is settled")


@operation("Read the log", roles=[Role.OWNER], query=LogFilters, reply=paged(EventSerializer))
def list_events(call: ApiRequest) -> Page[dict[str, Any]]:
    """Newest first. It never says what a vote was."""
    events = readable_events(call.project)
    if "action" in call.query:
        events = events.filter(action=call.query["action"])
    page = call.page(events)
    return page.showing(log_rows(call.me, page.results))


urlpatterns = [route(f"{PROJECT}/log/", "log", get=list_events)]
