"""A judge's verdicts: importing them, and reading those on labelled dev cases."""

from typing import Any

from rest_framework import serializers

from common.files.sheets.layout import Layout
from judging.judges.versions import find_version
from judging.verdicts.results import results_of, verdicts_of
from judging.verdicts.showings import record_showing
from jurat.api.bulk import ColumnMap, ImportReply, import_body, table_operation
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from jurat.api.resources.assignments import StepField
from jurat.api.resources.judges import JUDGE_HELP
from labeling.models.people import REPORT_READERS
from labeling.visibility import cases_with_open_verdicts


class VerdictFilters(Paging):
    judge = serializers.CharField(help_text=JUDGE_HELP)
    case = serializers.CharField(required=False, help_text="A case's own id")


class VerdictColumns(ColumnMap):
    judge = serializers.CharField(help_text="A name that is new adds a judge")
    threshold = serializers.CharField(default="", help_text="From which a new judge's score accepts")
    lower_is_better = serializers.BooleanField(default=False, help_text="A score accepts up to the threshold")


class VerdictSerializer(serializers.Serializer[Any]):
    key = serializers.IntegerField()
    case = serializers.CharField(help_text="The case's own id")
    label = serializers.DictField(child=serializers.CharField(), help_text="People's")  # type: ignore[assignment]
    accepted = serializers.BooleanField(
        source="result.accepted", allow_null=True, help_text="Null is unscored or deferred"
    )
    deferred = serializers.BooleanField(source="result.deferred", help_text="It said to ask a person")
    unscored_cause = serializers.CharField(source="result.unscored_cause")
    answers = serializers.DictField(source="result.answers", child=serializers.CharField())
    score = serializers.FloatField(source="result.score", allow_null=True)
    explanation = serializers.CharField(source="result.explanation")
    step = StepField(source="result.wrong_steps")
    flipped = serializers.BooleanField(
        source="result.flipped", allow_null=True, help_text="The two orders of a pair disagree"
    )


@operation(
    "List a judge's verdicts", roles=REPORT_READERS, query=VerdictFilters, reply=paged(VerdictSerializer)
)
def list_verdicts(call: ApiRequest) -> Page[dict[str, Any]]:
    """One for each labelled dev case that it has judged. Test verdicts show only through an exam.

    Before a split, the cases that it lists can no longer be a fresh test.
    """
    version = find_version(call.project, call.query["judge"])
    cases = cases_with_open_verdicts(call.project).filter(pk__in=verdicts_of(version).values("case"))
    if "case" in call.query:
        cases = cases.filter(external_id=call.query["case"])
    page = call.page_of_cases(
        cases.order_by("pk").values_list("pk", "external_id", "label"), key=lambda row: row[0]
    )
    keys = [key for key, _id, _label in page.results]
    shown = call.project.cases.filter(pk__in=keys)
    record_showing([version], shown)
    results = results_of(version, shown)
    return page.showing(
        [
            {"key": key, "case": case, "label": label, "result": results[key]}
            for key, case, label in page.results
        ]
    )


@table_operation("Import verdicts", query=VerdictColumns)
def add_verdicts(call: ApiRequest) -> ImportReply:
    """Those that a judge gave elsewhere. Each row has `case`, and its answers, `verdict` or `score`."""
    asked = call.query
    layout = Layout.typed(
        asked["map"],
        asked["word"],
        judge=asked["judge"],
        threshold=asked["threshold"],
        lower_is_better=asked["lower_is_better"],
        is_sheet=False,
    )
    return import_body(call, "verdicts", layout)


urlpatterns = [route(f"{PROJECT}/verdicts/", "verdicts", get=list_verdicts, post=add_verdicts)]
