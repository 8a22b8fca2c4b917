"""The same files as the Export page gives."""

import json
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers

from common.files.writing import TableFormat
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from transfer.exports.export import export_table
from transfer.exports.kinds import MAX_NUMBER, Kind
from transfer.views.exports import as_download, copy_as_download, named_or_404

FILES = {(200, one.content_type.partition(";")[0]): OpenApiTypes.BINARY for one in TableFormat}


class TableChoiceSerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(required=False, help_text="For verdicts: a name, or NAME@2")
    evaluation = serializers.IntegerField(
        required=False, min_value=1, max_value=MAX_NUMBER, help_text="In place of the calibration set"
    )


class SpendingSerializer(serializers.Serializer[Any]):
    spend_test_cases = serializers.BooleanField(help_text="Must be true")


@operation("Export a table", roles=REPORT_READERS, query=TableChoiceSerializer, reply=FILES)
def export_a_table(call: ApiRequest, table: str, extension: str) -> HttpResponseBase:
    """`table` is cases, votes, labels, rulings, verdicts or reviews, and `extension` is jsonl, csv or xlsx.

    The header `Jurat-Withheld` is a JSON list of sentences that say what is left out.
    """
    return _send(call, table, extension, **call.query)


@operation("Export an exam's verdicts", roles=[Role.OWNER], body=SpendingSerializer, reply=FILES)
def export_exam_verdicts(call: ApiRequest, number: int, extension: str) -> HttpResponseBase:
    """This spends the exam's test cases. `extension` is jsonl, csv or xlsx."""
    get_object_or_404(call.project.exams, number=number)
    return _send(call, Kind.VERDICTS, extension, exam=number, **call.sent)


@operation("Export all tables", roles=[Role.OWNER], reply={(200, "application/zip"): OpenApiTypes.BINARY})
def export_copy(call: ApiRequest, extension: str) -> HttpResponseBase:
    """A zip, with the rubric, judges and manifests. `extension` is jsonl, csv or xlsx.

    Its README.txt says what is left out. It spends no test case.
    """
    return copy_as_download(call.me, extension)


def _send(call: ApiRequest, table: str, extension: str, **choice: Any) -> HttpResponseBase:
    export = export_table(project=call.project, reader=call.me, **named_or_404(table, extension), **choice)
    response = as_download(export)
    response["Jurat-Withheld"] = json.dumps(export.withheld)
    return response


urlpatterns = [
    route(f"{PROJECT}/exports/<slug:table>.<slug:extension>", "export", get=export_a_table),
    route(f"{PROJECT}/exports/copy/<slug:extension>.zip", "export_copy", get=export_copy),
    route(
        f"{PROJECT}/exports/exams/<int:number>/verdicts.<slug:extension>",
        "export_exam",
        post=export_exam_verdicts,
    ),
]
