"""What the endpoints that take a table share."""

from collections.abc import Callable
from typing import Any

from rest_framework import serializers

from common.files.sheets.layout import Layout
from jurat.api import bodies
from jurat.api.operations import Call, Operation, Shape, operation
from labeling.imports.importer import Imported
from labeling.imports.votes_and_labels import CaseTableImporter
from labeling.models import Role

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


def import_table(call: Call, importer: type[CaseTableImporter[Any]]) -> tuple[Imported, int]:
    file = bodies.table_of(call.request, importer.kind)
    layout = Layout.of_table(call.query["map"], call.query["word"])
    return with_status(importer(call.project, file, layout.fields, layout.words).run(actor=call.me))


def with_status(imported: Imported) -> tuple[Imported, int]:
    return imported, 201 if any(part.added for part in (imported, *imported.beside.values())) else 200
