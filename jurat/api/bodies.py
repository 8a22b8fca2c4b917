"""Reading a request's body, within its limit, so that what was written stays as written."""

import json
import shutil
from io import BytesIO
from typing import Any

from django.core.files.uploadedfile import TemporaryUploadedFile
from rest_framework.exceptions import ParseError, UnsupportedMediaType, ValidationError
from rest_framework.request import Request

from common.files.source_file import MAX_TABLE_BYTES, TextFile
from common.files.uploaded import uploaded_table
from common.text import listed
from jurat.api.errors import LengthRequired, TooLarge

MAX_BODY_BYTES = 10 * 1024**2
MAX_BULK_BYTES = MAX_TABLE_BYTES
# Rows inside a JSON object are all read into memory, where a file is not.
MAX_BATCH_BYTES = 100 * 1024**2

JSON = "application/json"
MULTIPART = "multipart/form-data"
TABLE_SUFFIXES = {
    JSON: "json",
    "application/jsonl": "jsonl",
    "application/x-ndjson": "jsonl",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "application/zip": "zip",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
}


def check_size(request: Request, limit: int) -> None:
    """From the headers alone, before any of the body is read."""
    length = request.META.get("CONTENT_LENGTH") or ""
    if not length and "Transfer-Encoding" in request.headers:
        # Django would take such a body for an empty one.
        raise LengthRequired("Send the body whole, with a Content-Length header.")
    if length.isdecimal() and float(length) > limit:
        raise TooLarge(f"The body is larger than the limit of {limit // 1024**2} MB.")


def media_type(request: Request) -> str:
    return request._request.content_type or ""


def json_of(request: Request) -> Any:
    check_size(request, MAX_BATCH_BYTES)
    if not (body := _bytes_of(request)):
        return {}
    if media_type(request) != JSON:
        raise _unsupported(request, [JSON])
    try:
        return json.loads(body, parse_float=_as_written, parse_constant=_no_constant)
    except RecursionError:
        raise ParseError("The JSON is nested too deeply.") from None
    except ValueError as error:
        raise ParseError(f"The body is not valid JSON: {error}.") from None


def table_of(request: Request, name: str) -> TextFile:
    """The body itself, or its part `file`. The importers get the bytes as they came."""
    kind = media_type(request)
    if kind == MULTIPART:
        uploads = request.FILES.getlist("file")
        if len(uploads) != 1 or len(request.data) > 1:
            raise ValidationError({"file": ["Send one file, in a part of this name, and no other part."]})
        return uploaded_table(uploads[0])
    if kind not in TABLE_SUFFIXES:
        raise _unsupported(request, [*TABLE_SUFFIXES, MULTIPART])
    upload = TemporaryUploadedFile(f"{name}.{TABLE_SUFFIXES[kind]}", kind, 0, None)
    # Django closes a request's files when it ends, which removes this one.
    request._request.FILES.appendlist("file", upload)
    shutil.copyfileobj(request.stream or BytesIO(), upload)
    upload.flush()
    return uploaded_table(upload)


def _bytes_of(request: Request) -> bytes:
    return bytes(request.stream.read()) if request.stream else b""


def _as_written(text: str) -> float | str:
    """An id or an answer of 3.10 is not 3.1. A field that wants a number reads the text as one."""
    return float(text) if repr(float(text)) == text else text


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON value")


def _unsupported(request: Request, known: list[str]) -> UnsupportedMediaType:
    return UnsupportedMediaType(media_type(request), f"Set Content-Type to one of: {listed(known)}.")
