"""The rubric's versions."""

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from labeling.models import Role, RubricVersion
from labeling.rubrics.renames import Renames
from labeling.rubrics.versions import restore_rubric, revise_rubric, rubric_file


class RubricSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    file = serializers.CharField(source="source", help_text="As it was written")
    criteria = serializers.SerializerMethodField(help_text="Each question, with its labels")
    reason = serializers.CharField()
    meaning_since = serializers.IntegerField(help_text="Versions that share it accept alike")
    restores = serializers.IntegerField(allow_null=True, help_text="The earlier version that it goes back to")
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
    renamed = serializers.DictField(
        child=serializers.CharField(),
        default=dict,
        help_text="Criteria that keep their votes: old name to new",
    )
    renamed_labels = serializers.DictField(
        child=serializers.DictField(child=serializers.CharField()),
        default=dict,
        help_text="By a criterion's new name: old label to new",
    )


class RestorationSerializer(serializers.Serializer[Any]):
    replaces = serializers.IntegerField(help_text="The number of the current version")
    reason = serializers.CharField()


@operation("List the rubric's versions", roles=list(Role), query=Paging, reply=paged(RubricSerializer))
def list_rubrics(call: ApiRequest) -> Page[RubricVersion]:
    """The current one first."""
    return call.page(call.project.rubricversions.order_by("-number"))


@operation("Revise the rubric", roles=[Role.OWNER], body=RevisionSerializer, reply={201: RubricSerializer})
def revise(call: ApiRequest) -> RubricVersion:
    """A clarification keeps the votes. 409 means that someone else has revised it since."""
    renames = Renames(call.sent.pop("renamed"), call.sent.pop("renamed_labels"))
    return revise_rubric(owner=call.me, file=rubric_file(call.sent.pop("file")), renames=renames, **call.sent)


@operation(
    "Go back to a version", roles=[Role.OWNER], body=RestorationSerializer, reply={201: RubricSerializer}
)
def restore(call: ApiRequest, number: int) -> RubricVersion:
    """It is saved as a new version, under which the votes that were given under that one count again."""
    earlier = get_object_or_404(call.project.rubricversions, number=number)
    return restore_rubric(owner=call.me, number=earlier.number, **call.sent)


@operation("Read a version of the rubric", roles=list(Role), reply=RubricSerializer)
def read_rubric(call: ApiRequest, number: int) -> RubricVersion:
    return get_object_or_404(call.project.rubricversions, number=number)


urlpatterns = [
    route(f"{PROJECT}/rubrics/", "rubrics", get=list_rubrics, post=revise),
    route(f"{PROJECT}/rubrics/<int:number>/", "rubric", get=read_rubric),
    route(f"{PROJECT}/rubrics/<int:number>/restore/", "rubric_restore", post=restore),
]
