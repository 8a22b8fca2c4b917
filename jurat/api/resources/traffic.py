"""Sending a watch its traffic, as rows or as OpenTelemetry's spans."""

import logging
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.response import Response

from common.files.sheets.layout import read_pairs
from jurat.api import bodies, otlp
from jurat.api.bulk import FILE, TABLE, CountsSerializer
from jurat.api.errors import CODES, error_body
from jurat.api.operations import ApiRequest, Endpoint, operation, route
from jurat.api.resources.watches import WATCH
from labeling.imports.importer import Imported
from labeling.models import Role
from releases.access import watch_or_404
from releases.watches.inbox import admitted
from releases.watches.spans import take_spans
from releases.watches.tables import MAX_TRAFFIC_BYTES, send_table

logger = logging.getLogger(__name__)

# A product should not have to hold a token that can delete the project.
SENDERS = (Role.OWNER, Role.REVIEWER)
RETRY_SECONDS = 2


class TrafficColumns(serializers.Serializer[Any]):
    map = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="FIELD=COLUMN, where the names differ"
    )


class ReceivedSerializer(CountsSerializer):
    notes = serializers.ListField(child=serializers.CharField(), help_text="What was guessed or passed over")


@operation(
    "Send cases to a watch",
    roles=SENDERS,
    query=TrafficColumns,
    body=TABLE,
    reply={201: ReceivedSerializer, 200: ReceivedSerializer},
    limit=MAX_TRAFFIC_BYTES,
)
def send_watch_cases(call: ApiRequest, watch_name: str) -> tuple[Imported, int]:
    """One bad row refuses them all. An id that was received before is not counted again.

    After a 429 or a 503, wait as Retry-After says, and send the same again.
    """
    watch, mapping = watch_or_404(call.me, watch_name), dict(read_pairs(call.query["map"], "FIELD=COLUMN"))
    received = send_table(watch=watch, file=bodies.table_of(call.request, "cases"), mapping=mapping)
    return received, 201 if received.added else 200


@operation(
    "Send spans to a watch",
    roles=SENDERS,
    body={otlp.PROTOBUF: FILE, bodies.JSON: {"type": "object"}},
    reply={200: {"type": "object"}, "4XX": {"type": "object", "properties": {"message": {"type": "string"}}}},
    limit=None,
)
def send_watch_spans(call: ApiRequest, watch_name: str) -> HttpResponse:
    """OTLP over HTTP. Each trace becomes one case. Replies, and errors too, are in that protocol's form."""
    watch, body = watch_or_404(call.me, watch_name), otlp.body_of(call.request)
    with admitted(watch):
        rejected = take_spans(watch, otlp.spans_of(call.request, body))
    return otlp.export_reply(call.request, rejected)


class TrafficEndpoint(Endpoint):
    def handle_exception(self, exc: Exception) -> Any:
        """After a 500 a sender drops its batch, though the database may only have been busy or away."""
        if isinstance(exc, OperationalError | InterfaceError):
            logger.error("The database did not take a watch's traffic", exc_info=exc)
        elif (response := super().handle_exception(exc)).status_code != 500:
            return response
        body = error_body(CODES[503], "The server cannot store this just now. Send it again.")
        return Response(body, 503, headers={"Retry-After": str(RETRY_SECONDS)})


class OtlpEndpoint(TrafficEndpoint):
    def handle_exception(self, exc: Exception) -> Any:
        usual = super().handle_exception(exc)
        response = otlp.error_reply(self.request, usual.data["detail"], usual.status_code)
        for header in ("Retry-After", "WWW-Authenticate"):
            if header in usual:
                response[header] = usual[header]
        return response


urlpatterns = [
    route(f"{WATCH}/cases/", "watch_cases", TrafficEndpoint, post=send_watch_cases),
    route(f"{WATCH}/otlp/v1/traces", "watch_traces", OtlpEndpoint, post=send_watch_spans),
]
