"""The calibration set: the cases that the caller may browse."""

from dataclasses import replace
from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from common.files.sheets.layout import Layout
from jurat.api.bulk import ColumnMap, ImportReply, import_body, table_operation
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from labeling.cases.browsing import STATES, Search, find_cases, state_of
from labeling.cases.images import with_image_data
from labeling.cases.mending import restore_cases, withdraw_cases
from labeling.cases.metadata import SliceKey, slice_key
from labeling.cases.showing import shown_to
from labeling.labels.doubts import DOUBTERS, doubt_label
from labeling.models import Case, Role
from labeling.models.people import REPORT_READERS
from labeling.visibility import browsable
from releases.mendable import keys_named
from transfer.erasure.erase_case import erase_named


class CaseFilters(Paging):
    id = serializers.CharField(required=False, help_text="The case's own id")
    state = serializers.ChoiceField(list(STATES), required=False)
    split = serializers.ChoiceField(Case.Split.values, required=False)
    q = serializers.CharField(required=False, help_text="Words in the id, text or metadata")
    slice = serializers.CharField(required=False, help_text="FIELD=VALUE, of the metadata")

    def validate_slice(self, typed: str) -> SliceKey:
        name, equals, value = typed.partition("=")
        if not equals:
            raise serializers.ValidationError("Write it as FIELD=VALUE.")
        return slice_key(name, value)


class CaseSerializer(serializers.Serializer[Any]):
    key = serializers.IntegerField(source="pk", help_text="Names the case in addresses")
    id = serializers.CharField(source="external_id", help_text="As its file gave it")
    content = serializers.DictField(
        help_text="input, context, reference, and the answer, answers or conversation"
    )
    metadata = serializers.DictField()
    group = serializers.CharField()
    split = serializers.CharField(help_text="dev, test or reserve, or empty")
    state = serializers.ChoiceField(list(STATES))
    label = serializers.DictField(child=serializers.CharField(), allow_null=True)  # type: ignore[assignment]
    settled_by = serializers.CharField(help_text="unanimous, ruled or imported, or empty")


class ReasonSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField()


@operation("List the cases", roles=REPORT_READERS, query=CaseFilters, reply=paged(CaseSerializer))
def list_cases(call: ApiRequest) -> Page[dict[str, Any]]:
    """If you are also an expert, the cases that still take votes are left out."""
    asked, cases = call.query, browsable(call.me).order_by("pk")
    search = Search(
        words=asked.get("q", ""),
        state=asked.get("state", ""),
        split=asked.get("split", ""),
        part=asked.get("slice"),
        case_id=asked.get("id", ""),
    )
    page = call.page(find_cases(call.me, search))
    return page.showing(_shown(call, list(cases.filter(pk__in=page.results))))


@operation("Read a case", roles=REPORT_READERS, reply=CaseSerializer)
def read_case(call: ApiRequest, key: int) -> dict[str, Any]:
    return _shown(call, [get_object_or_404(browsable(call.me), pk=key)])[0]


@operation("Doubt a test label", roles=DOUBTERS, body=ReasonSerializer, reply={204: None})
def doubt(call: ApiRequest, key: int) -> None:
    """The case goes back to the experts for fresh votes, and then needs a new lock."""
    doubt_label(case=get_object_or_404(call.project.cases, pk=key), actor=call.me, **call.sent)


class NamedCases(ReasonSerializer):
    ids = serializers.ListField(child=serializers.CharField(), allow_empty=False)
    evaluation = serializers.IntegerField(required=False, help_text="Its number, if the cases are its own")
    watch = serializers.CharField(required=False, help_text="Its name, likewise")


class ErasedCase(ReasonSerializer):
    id = serializers.CharField()
    confirm = serializers.CharField(help_text="The id again")
    evaluation = serializers.IntegerField(required=False, help_text="Its number, if the case is its own")
    watch = serializers.CharField(required=False, help_text="Its name, likewise")


class Mended(serializers.Serializer[Any]):
    cases = serializers.IntegerField(help_text="Without those that were so already")


class ErasureNotes(serializers.Serializer[Any]):
    notes = serializers.ListField(child=serializers.CharField(), help_text="Where the text may still be")


@operation("Withdraw cases", roles=[Role.OWNER], body=NamedCases, reply=Mended)
def withdraw_named_cases(call: ApiRequest) -> dict[str, int]:
    """They leave queues, figures and exports. A mistake in an exam or an evaluation still counts."""
    keys, reason = _keys(call, call.sent["ids"]), call.sent["reason"]
    return {"cases": withdraw_cases(project=call.project, case_ids=keys, reason=reason, actor=call.me)}


@operation("Restore withdrawn cases", roles=[Role.OWNER], body=NamedCases, reply=Mended)
def restore_named_cases(call: ApiRequest) -> dict[str, int]:
    keys, reason = _keys(call, call.sent["ids"]), call.sent["reason"]
    return {"cases": restore_cases(project=call.project, case_ids=keys, reason=reason, actor=call.me)}


@operation("Erase a case's text for good", roles=[Role.OWNER], body=ErasedCase, reply=ErasureNotes)
def erase_named_case(call: ApiRequest) -> dict[str, list[str]]:
    sent = call.sent
    erased = erase_named(
        project=call.project,
        case_id=sent["id"],
        evaluation=sent.get("evaluation"),
        watch=sent.get("watch"),
        confirm=sent["confirm"],
        reason=sent["reason"],
        actor=call.me,
    )
    return {"notes": list(erased.notes())}


def _keys(call: ApiRequest, ids: list[str]) -> list[int]:
    return keys_named(call.project, ids, evaluation=call.sent.get("evaluation"), watch=call.sent.get("watch"))


def _shown(call: ApiRequest, cases: list[Case]) -> list[dict[str, Any]]:
    rubric = call.project.rubric
    return [
        vars(case)
        | {
            "pk": case.pk,
            "content": with_image_data(call.project.pk, case.content),
            "state": state_of(rubric, case.status, case.label),
        }
        for case in shown_to(call.me, cases)
    ]


class SheetColumns(ColumnMap):
    judge = serializers.CharField(default="", help_text="A name for the file's one judge")
    threshold = serializers.CharField(default="", help_text="From which its score accepts")
    lower_is_better = serializers.BooleanField(default=False, help_text="It accepts up to the threshold")
    correct = serializers.BooleanField(default=False, help_text="Rows that differ correct the stored cases")


@table_operation("Import cases", query=SheetColumns)
def import_cases(call: ApiRequest) -> ImportReply:
    """All rows are stored, or none. A row that is already there adds nothing.

    Another tool's file brings its votes and verdicts. So does a sheet, with `map` for vote, label or verdict.
    """
    asked = call.query
    layout = Layout.typed(
        asked["map"],
        asked["word"],
        judge=asked["judge"],
        threshold=asked["threshold"],
        lower_is_better=asked["lower_is_better"],
    )
    return import_body(call, "cases", replace(layout, corrects=asked["correct"]))


urlpatterns = [
    route(f"{PROJECT}/cases/", "cases", get=list_cases, post=import_cases),
    route(f"{PROJECT}/cases/withdraw/", "withdraw_cases", post=withdraw_named_cases),
    route(f"{PROJECT}/cases/restore/", "restore_cases", post=restore_named_cases),
    route(f"{PROJECT}/cases/erase/", "erase_case", post=erase_named_case),
    route(f"{PROJECT}/cases/<int:key>/", "case", get=read_case),
    route(f"{PROJECT}/cases/<int:key>/doubt/", "doubt", post=doubt),
]
