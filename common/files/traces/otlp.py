"""OpenTelemetry's JSON as spans. What their attributes mean is in `conventions`."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from common.files.shapes import an_object, objects, text
from common.files.traces.parts import Record, first_of
from common.text import read_number

# Tempo's older files have the last of each.
SPAN_KEYS = ("resourceSpans", "resource_spans", "batches")
_SCOPE_KEYS = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
LOG_KEYS = ("resourceLogs", "resource_logs")
_ORIGIN = {
    "service": ("service.name",),
    "version": ("service.version",),
    "environment": ("deployment.environment.name", "deployment.environment"),
}
_HEX_ID = re.compile(r"(?:[0-9a-f]{16}){1,2}")


@dataclass
class Event:
    """Of a span, or a log record that names one."""

    name: str
    attributes: Record
    body: Any = None


@dataclass
class OtelSpan:
    trace_id: str
    id: str
    parent: str = ""
    name: str = ""
    start: float = 0
    error: str = ""
    attributes: Record = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    # What its resource says of the program that sent it, under the names of `_ORIGIN`.
    origin: Record = field(default_factory=dict)


def spans_in(request: Record) -> Iterator[OtelSpan]:
    for source in _inside(request, SPAN_KEYS):
        said = _attributes(an_object(source.get("resource"), "resource").get("attributes"))
        origin = {name: value for name, keys in _ORIGIN.items() if (value := first_of(said, *keys))}
        yield from _spans_of(source, origin)


def _spans_of(source: Record, origin: Record) -> Iterator[OtelSpan]:
    for span in _inside(source, _SCOPE_KEYS, ("spans",)):
        status = an_object(span.get("status"), "status")
        has_failed = str(status.get("code")) in ("2", "STATUS_CODE_ERROR")
        yield OtelSpan(
            trace_id=_id(first_of(span, "traceId", "trace_id")),
            id=_id(first_of(span, "spanId", "span_id")),
            parent=_id(first_of(span, "parentSpanId", "parent_span_id")),
            name=text(span.get("name"), "name"),
            start=_time(first_of(span, "startTimeUnixNano", "start_time_unix_nano")),
            error=(text(status.get("message"), "status.message") or "Error") if has_failed else "",
            attributes=_attributes(span.get("attributes")),
            events=[
                Event(text(event.get("name"), "name"), _attributes(event.get("attributes")))
                for event in objects(span.get("events"), "events")
            ],
            origin=origin,
        )


def logs_in(request: Record) -> Iterator[tuple[str, str, Event]]:
    """Each with the ids of its trace and its span."""
    for log in _inside(request, LOG_KEYS, ("scopeLogs", "scope_logs"), ("logRecords", "log_records")):
        attributes = _attributes(log.get("attributes"))
        name = text(first_of(log, "eventName", "event_name") or attributes.get("event.name"), "eventName")
        event = Event(name, attributes, _value(log.get("body")))
        yield _id(first_of(log, "traceId", "trace_id")), _id(first_of(log, "spanId", "span_id")), event


def _inside(record: Record, keys: tuple[str, ...], *deeper: tuple[str, ...]) -> Iterator[Record]:
    for item in objects(first_of(record, *keys), keys[0]):
        yield from _inside(item, *deeper) if deeper else [item]


def _attributes(pairs: Any) -> Record:
    return {text(pair.get("key"), "key"): _value(pair.get("value")) for pair in objects(pairs, "attributes")}


def _value(typed: Any) -> Any:
    if not isinstance(typed, dict):
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    if kind in ("arrayValue", "array_value"):
        return [_value(item) for item in objects(an_object(value, kind).get("values"), kind)]
    if kind in ("kvlistValue", "kvlist_value"):
        return _attributes(an_object(value, kind).get("values"))
    if kind in ("intValue", "int_value") and re.fullmatch(r"-?\d{1,19}", str(value)):
        return int(str(value))
    return value


def _id(written: Any) -> str:
    """The protocol asks for hex, and protobuf's own JSON gives base64."""
    found = text(written, "id")
    if not _HEX_ID.fullmatch(found.lower()):
        with suppress(ValueError):
            if len(raw := base64.b64decode(found, validate=True)) in (8, 16):
                return raw.hex()
        return found
    return found.lower()


def _time(written: Any) -> float:
    """A float would round away the nanoseconds that order two spans."""
    digits = text(written, "startTimeUnixNano")
    return int(digits) if re.fullmatch(r"\d{1,20}", digits) else read_number(digits) or 0
