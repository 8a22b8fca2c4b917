"""What the endpoints that take a table share."""

from collections.abc import Callable
from typing import Any

from rest_framework import serializers

from common.files.sheets.layout import Layout
from jurat.api import bodies
from jurat.api.operations import ApiRequest, Operation, Shape, operation
from labeling.imports.importer import Imported
from labeling.models import Role
from transfer.imports.tables import import_table

FILE = {"type": "string", "format": "binary"}
TABLE = dict.fromkeys(bodies.TABLE_SUFFIXES, FILE) | {
    bodies.JSON: {"type": "array", "items": {"type": "object"}},
    bodies.MULTIPART: {"type": "object", "properties": {"file": FILE}, "required": ["file"]},
}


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


def table_operation(summary: str, *, query: Shape = ColumnMap) -> Callable[[Callable[..., Any]], Operation]:
    return operation(
        summary,
        roles=[Role.OWNER],
        query=query,
        body=TABLE,
        reply={201: ImportedSerializer, 200: ImportedSerializer},
        limit=bodies.MAX_BULK_BYTES,
    )


def import_body(call: ApiRequest, kind: str, layout: Layout) -> tuple[Imported, int]:
    file = bodies.table_of(call.request, kind)
    imported = import_table(project=call.project, kind=kind, file=file, layout=layout, actor=call.me)
    return imported, 201 if any(part.added for part in (imported, *imported.beside.values())) else 200
