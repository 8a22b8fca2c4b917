"""Votes, labels and rulings: importing them, and reading those on finished cases."""

from typing import Any, TypeVar

from django.db.models import QuerySet
from rest_framework import serializers

from common.files.sheets.layout import Layout
from jurat.api.bulk import ImportReply, import_body, table_operation
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from jurat.api.resources.assignments import StepField
from labeling.models import Ruling, Vote, person_behind
from labeling.models.people import REPORT_READERS
from labeling.visibility import finished_cases
from labeling.voting.ballots import CANDIDATE_SHOWN_AS

Said = TypeVar("Said", Vote, Ruling)


class ByCase(Paging):
    case = serializers.CharField(required=False, help_text="A case's own id")


class VoteFilters(ByCase):
    annotator = serializers.CharField(required=False)


class SaidSerializer(serializers.Serializer[Any]):
    case = serializers.CharField(source="case.external_id")
    answers = serializers.DictField(child=serializers.CharField())
    step = StepField(source="wrong_steps")
    rubric_version = serializers.IntegerField(source="rubric_version.number")
    imported = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField()

    def get_imported(self, row: Vote | Ruling) -> bool:
        return row.imported_id is not None


class StoredVoteSerializer(SaidSerializer):
    annotator = serializers.CharField(source="voter.counted_as.name")
    note = serializers.CharField()
    tags = serializers.ListField(child=serializers.CharField(), help_text="As typed, before any rename")
    evidence = serializers.ListField(child=serializers.DictField())
    revision = serializers.IntegerField(help_text="Above 1 for an amendment")
    blind = serializers.BooleanField(help_text="Its author had not seen others' answers")
    candidate_shown_as = serializers.SerializerMethodField(
        help_text="In a pair, A or B, as a note may call it"
    )

    def get_candidate_shown_as(self, vote: Vote) -> str | None:
        return CANDIDATE_SHOWN_AS[vote.assignment.candidate_first] if vote.assignment else None


class StoredRulingSerializer(SaidSerializer):
    adjudicator = serializers.CharField(source="adjudicator.counted_as.name", allow_null=True)
    excluded = serializers.BooleanField()
    cause = serializers.CharField()
    bulk_rule = serializers.CharField()
    reason = serializers.CharField()


@operation("List the votes", roles=REPORT_READERS, query=VoteFilters, reply=paged(StoredVoteSerializer))
def list_votes(call: ApiRequest) -> Page[Vote]:
    """Every vote with its author, oldest first. Those on a case show once it is settled or excluded."""
    votes = Vote.objects.select_related("voter__link__person", "assignment")
    if "annotator" in call.query:
        votes = votes.alias(name=person_behind("voter", "name")).filter(name=call.query["annotator"])
    return _on_finished_cases(call, votes)


@table_operation("Import votes")
def import_votes(call: ApiRequest) -> ImportReply:
    """Each row has `case`, `annotator` and a column for each criterion."""
    return import_body(call, "votes", Layout.typed(call.query["map"], call.query["word"], is_sheet=False))


@table_operation("Import labels")
def import_labels(call: ApiRequest) -> ImportReply:
    """Each row has `case` and a column for each criterion. A label settles its case whatever the votes."""
    return import_body(call, "labels", Layout.typed(call.query["map"], call.query["word"], is_sheet=False))


@operation("List the rulings", roles=REPORT_READERS, query=ByCase, reply=paged(StoredRulingSerializer))
def list_rulings(call: ApiRequest) -> Page[Ruling]:
    """With the imported labels, oldest first. The last on a case supersedes those before it."""
    return _on_finished_cases(call, Ruling.objects.select_related("adjudicator__link__person"))


def _on_finished_cases(call: ApiRequest, rows: QuerySet[Said]) -> Page[Said]:
    cases = finished_cases(call.me)
    if "case" in call.query:
        cases = cases.filter(external_id=call.query["case"])
    rows = rows.filter(case__in=cases).select_related("case", "rubric_version").order_by("pk")
    return call.page_of_cases(rows.defer("case__content"), key=lambda row: row.case_id)


urlpatterns = [
    route(f"{PROJECT}/votes/", "votes", get=list_votes, post=import_votes),
    route(f"{PROJECT}/labels/", "labels", post=import_labels),
    route(f"{PROJECT}/rulings/", "rulings", get=list_rulings),
]
