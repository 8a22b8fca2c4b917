"""OTLP over HTTP: its requests and its replies, in protobuf or in JSON."""

import gzip
import io
import json
import zlib
from typing import Any

from django.http import HttpResponse
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.wrappers_pb2 import StringValue
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from rest_framework.exceptions import ParseError, UnsupportedMediaType
from rest_framework.request import Request

from common.files.traces.otlp import OtelSpan, spans_in
from jurat.api import bodies
from jurat.api.errors import TooLarge

PROTOBUF = "application/x-protobuf"
MAX_EXPORT_BYTES = 64 * 1024**2


def body_of(request: Request) -> bytes:
    """As it was sent, packed or not."""
    if (kind := bodies.media_type(request)) not in (PROTOBUF, bodies.JSON):
        raise UnsupportedMediaType(kind, f"Set Content-Type to one of: {PROTOBUF}, {bodies.JSON}.")
    if _encoding_of(request) not in ("gzip", "identity"):
        raise UnsupportedMediaType(kind, "Compress the body with gzip, or not at all.")
    if "Transfer-Encoding" in request.headers:
        # Node's exporter sends chunks, which Django would take for an empty body.
        return _within_limit(request.META["wsgi.input"])
    bodies.check_size(request, MAX_EXPORT_BYTES)
    return _within_limit(request.stream or io.BytesIO())


def spans_of(request: Request, body: bytes) -> list[OtelSpan]:
    try:
        if _encoding_of(request) == "gzip":
            body = _within_limit(gzip.GzipFile(fileobj=io.BytesIO(body)))
        if bodies.media_type(request) == PROTOBUF:
            export = MessageToDict(ExportTraceServiceRequest.FromString(body))
        else:
            # Protobuf's own parser would take the ids, which are in hex, for base64.
            export = json.loads(body or b"{}")
        if not isinstance(export, dict):
            raise ParseError("Expected an object with resourceSpans.")
        return list(spans_in(export))
    except (OSError, EOFError, zlib.error):
        raise ParseError("The body is not whole gzip.") from None
    except (DecodeError, ValueError, RecursionError):
        raise ParseError(f"The body is no export of traces in {bodies.media_type(request)}.") from None


def export_reply(request: Request, rejected: int) -> HttpResponse:
    reply = ExportTraceServiceResponse()
    if rejected:
        reply.partial_success.rejected_spans = rejected
        reply.partial_success.error_message = "A span needs a trace id of 16 bytes and a span id of 8."
    if bodies.media_type(request) == PROTOBUF:
        return HttpResponse(reply.SerializeToString(), PROTOBUF)
    return HttpResponse(json.dumps(MessageToDict(reply)), bodies.JSON)


def error_reply(request: Request, message: str, status: int) -> HttpResponse:
    """A google.rpc.Status, of which OTLP uses the message alone."""
    if bodies.media_type(request) != PROTOBUF:
        return HttpResponse(json.dumps({"message": message}), bodies.JSON, status)
    # That is its second field, and a StringValue's first. So only the tag differs, and no package is needed.
    return HttpResponse(b"\x12" + StringValue(value=message).SerializeToString()[1:], PROTOBUF, status)


def _encoding_of(request: Request) -> str:
    return request.headers.get("Content-Encoding", "").strip().lower() or "identity"


def _within_limit(stream: Any) -> bytes:
    body = bytearray()
    while chunk := stream.read(1024**2):
        body += chunk
        if len(body) > MAX_EXPORT_BYTES:
            raise TooLarge(f"The body is larger than the limit of {MAX_EXPORT_BYTES // 1024**2} MB.")
    return bytes(body)
