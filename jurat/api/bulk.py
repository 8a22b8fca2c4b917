"""What the endpoints that take a table share."""

from collections.abc import Callable
from typing import Any

from django.urls import reverse
from rest_framework import serializers
from rest_framework.response import Response

from common.errors import BadFile, Refused, UnknownWords
from common.files.sheets.layout import Layout
from judging.models import Upload
from judging.runs.heartbeats import live_workers
from jurat.api import bodies
from jurat.api.errors import CODES, ErrorSerializer, error_body
from jurat.api.operations import ApiRequest, Operation, Shape, operation
from labeling.imports.importer import Imported
from labeling.models import Role
from transfer.imports.tables import import_table
from transfer.imports.uploads import keep_for_import
from transfer.tasks import start_import

FILE = {"type": "string", "format": "binary"}
TABLE = dict.fromkeys(bodies.TABLE_SUFFIXES, FILE) | {
    bodies.JSON: {"type": "array", "items": {"type": "object"}},
    bodies.MULTIPART: {"type": "object", "properties": {"file": FILE}, "required": ["file"]},
}
# A smaller file is in before a caller would first ask after it.
MIN_BACKGROUND_BYTES = 1024**2
RESPOND_ASYNC = "respond-async"

ImportReply = tuple[Imported, int] | Response


class ColumnMap(serializers.Serializer[Any]):
    map = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="FIELD=COLUMN, where the names differ"
    )
    word = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="WORD=MEANING, such as Oui=accept"
    )


class CountsSerializer(serializers.Serializer[Any]):
    added = serializers.IntegerField()
    unchanged = serializers.IntegerField(help_text="Rows that were already there")


class ImportedSerializer(CountsSerializer):
    beside = serializers.DictField(
        child=CountsSerializer(), help_text="The votes, labels and verdicts that a file of cases also held"
    )
    judges = serializers.ListField(child=serializers.CharField(), help_text="Those that gave its verdicts")
    notes = serializers.ListField(child=serializers.CharField(), help_text="What was guessed or passed over")


class UploadSerializer(serializers.Serializer[Any]):
    """An import in the background, as the header `Prefer: respond-async` asks for."""

    id = serializers.IntegerField()
    state = serializers.CharField(
        help_text="`running`, `done` or `failed`. One that waits on the Import page is a `draft`"
    )
    line = serializers.IntegerField(help_text="How far the import has come")
    lines = serializers.IntegerField(allow_null=True, help_text="Unknown for a workbook, or JSON on one line")
    result = ImportedSerializer(allow_null=True, help_text="Once it is done")
    error = ErrorSerializer(allow_null=True, help_text="Why it failed, and stored nothing")


def upload_status(upload: Upload) -> dict[str, Any]:
    status = {"id": upload.pk, "line": upload.line, "lines": upload.lines, "result": None, "error": None}
    if upload.state == Upload.State.RUNNING:
        return status | {"state": "running"}
    if upload.state == Upload.State.DONE:
        return status | {"state": "done", "result": upload.outcome}
    if not upload.problems:
        return status | {"state": "draft"}
    cause, detail = (upload.outcome or {}).get("cause", Refused.code), "\n".join(upload.problems)
    if cause in (BadFile.code, UnknownWords.code):
        error = error_body(BadFile.code, detail, upload.problems)
    elif cause in CODES.values():
        error = error_body(cause, detail)
    else:
        error = error_body(Refused.code, detail) | {"cause": cause}
    return status | {"state": "failed", "error": error}


def table_operation(summary: str, *, query: Shape = ColumnMap) -> Callable[[Callable[..., Any]], Operation]:
    return operation(
        summary,
        roles=[Role.OWNER],
        query=query,
        body=TABLE,
        reply={201: ImportedSerializer, 200: ImportedSerializer, 202: UploadSerializer},
        limit=bodies.MAX_BULK_BYTES,
    )


def import_body(call: ApiRequest, kind: str, layout: Layout) -> ImportReply:
    file = bodies.table_of(call.request, kind)
    is_asked = RESPOND_ASYNC in call.request.headers.get("Prefer", "").lower()
    if is_asked and file.size >= MIN_BACKGROUND_BYTES and live_workers().exists():
        upload = keep_for_import(owner=call.me, kind=kind, file=file, layout=layout)
        start_import(upload, at_once=False)
        upload.refresh_from_db()
        address = reverse("api:upload", args=[call.project.slug, upload.pk])
        headers = {"Location": address, "Preference-Applied": RESPOND_ASYNC}
        return Response(UploadSerializer(upload_status(upload)).data, 202, headers=headers)
    imported = import_table(project=call.project, kind=kind, file=file, layout=layout, actor=call.me)
    return imported, 201 if any(part.added for part in (imported, *imported.beside.values())) else 200
