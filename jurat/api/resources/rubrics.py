"""The rubric's versions."""

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from labeling.models import Role, RubricVersion
from labeling.rubrics.versions import revise_rubric, rubric_file


class RubricSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    file = serializers.CharField(source="source", help_text="As it was written")
    criteria = serializers.SerializerMethodField(help_text="Each question, with its labels")
    reason = serializers.CharField()
    meaning_since = serializers.IntegerField(help_text="The last version to change what is accepted")
    created_at = serializers.DateTimeField()

    def get_criteria(self, version: RubricVersion) -> dict[str, list[str]]:
        return {name: list(criterion.choices) for name, criterion in version.rubric.questions.items()}


class RevisionSerializer(serializers.Serializer[Any]):
    file = serializers.CharField(trim_whitespace=False, help_text="The rubric file's text")
    replaces = serializers.IntegerField(help_text="The number of the version that you edited")
    reason = serializers.CharField()
    new_meaning = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="The criteria that need new votes"
    )


@operation("List the rubric's versions", roles=list(Role), query=Paging, reply=paged(RubricSerializer))
def list_rubrics(call: ApiRequest) -> Page[RubricVersion]:
    """The current one first."""
    return call.page(call.project.rubricversions.order_by("-number"))


@operation("Revise the rubric", roles=[Role.OWNER], body=RevisionSerializer, reply={201: RubricSerializer})
def revise(call: ApiRequest) -> RubricVersion:
    """A clarification keeps the votes. 409 means that someone else has revised it since."""
    return revise_rubric(owner=call.me, file=rubric_file(call.sent.pop("file")), **call.sent)


@operation("Read a version of the rubric", roles=list(Role), reply=RubricSerializer)
def read_rubric(call: ApiRequest, number: int) -> RubricVersion:
    return get_object_or_404(call.project.rubricversions, number=number)


urlpatterns = [
    route(f"{PROJECT}/rubrics/", "rubrics", get=list_rubrics, post=revise),
    route(f"{PROJECT}/rubrics/<int:number>/", "rubric", get=read_rubric),
]
