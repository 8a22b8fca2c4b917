"""Spans as OpenTelemetry's JSON has them, and a watch's wait for the last of them."""

import json
from datetime import timedelta

from django.db.models import F

from common.files.traces.otlp import spans_in
from releases.watches.spans import take_spans
from releases.watches.traces import QUIET, close_quiet_traces
from tests.releases.watching import afresh


def pairs(attributes):
    return [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]


def chat(asked, answer):
    def said(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "small",
        "gen_ai.input.messages": said("user", asked),
        "gen_ai.output.messages": said("assistant", answer),
    }


def span(trace, number, attributes=None):
    """Number 1 is the root."""
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": "" if number == 1 else f"{1:016x}",
        "startTimeUnixNano": str(number),
        "attributes": pairs(attributes or {}),
    }


def export(*spans):
    resource = {"attributes": pairs({"service.name": "shop", "deployment.environment.name": "live"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def send_spans(watch, *spans):
    take_spans(watch, spans_in(export(*spans)))


def fall_quiet(watch, waited=QUIET, uptime=timedelta(days=1)):
    watch.traces.update(last_span_at=F("last_span_at") - waited)
    close_quiet_traces(afresh(watch), uptime)
