"""Importing cases. It is here, and not beside their list, because a file of cases may bring verdicts."""

from rest_framework import serializers

from judging.combined import import_file
from labeling.api.base import PROJECT, Call, route
from labeling.api.bodies import table_of
from labeling.api.bulk import ColumnMap, table_operation, with_status
from labeling.api.cases import list_cases
from labeling.files.layout import Layout
from labeling.imports.base import Imported


class SheetColumns(ColumnMap):
    judge = serializers.CharField(default="", help_text="A name for the file's one judge")
    threshold = serializers.CharField(default="", help_text="From which its score accepts")


@table_operation("Import cases", query=SheetColumns)
def import_cases(call: Call) -> tuple[Imported, int]:
    """All rows are stored, or none. A row that is already there adds nothing.

    Another tool's file brings its votes and verdicts. So does a sheet, with `map` for vote, label or verdict.
    """
    asked = call.query
    layout = Layout.typed(asked["map"], asked["word"], judge=asked["judge"], threshold=asked["threshold"])
    file = table_of(call.request, "cases")
    return with_status(import_file(project=call.project, file=file, layout=layout, actor=call.me))


urlpatterns = [route(f"{PROJECT}/cases/", "cases", get=list_cases, post=import_cases)]
