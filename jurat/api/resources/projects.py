"""Projects, their settings and the pilot round."""

from typing import Any

from django.core.exceptions import PermissionDenied
from rest_framework import serializers

from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from labeling.models import Participant, Role
from labeling.projects.pilot import end_pilot, start_pilot
from labeling.projects.setup import MAX_VOTES_PER_CASE, change_settings, create_project, may_create_projects
from labeling.rubrics.versions import rubric_file


class ProjectSerializer(serializers.Serializer[Any]):
    slug = serializers.CharField(source="project.slug")
    name = serializers.CharField(source="project.name")
    votes_per_case = serializers.IntegerField(source="project.votes_per_case")
    by_consensus = serializers.BooleanField(source="project.by_consensus")
    shown_fields = serializers.ListField(child=serializers.CharField(), source="project.shown_fields")
    piloting = serializers.BooleanField(source="project.piloting")
    roles = serializers.ListField(child=serializers.ChoiceField(Role.values), help_text="Yours")


class SettingsSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(required=False)
    votes_per_case = serializers.IntegerField(required=False, min_value=1, max_value=MAX_VOTES_PER_CASE)
    shown_fields = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Metadata that experts and adjudicators see"
    )


class NewProjectSerializer(SettingsSerializer):
    slug = serializers.CharField(help_text="Up to 64 letters, digits, hyphens and underscores")
    rubric = serializers.CharField(trim_whitespace=False, help_text="The rubric file's text")


class ChangedSettingsSerializer(SettingsSerializer):
    by_consensus = serializers.BooleanField(required=False, help_text="Voters may settle their own disputes")


class PilotSerializer(serializers.Serializer[Any]):
    size = serializers.IntegerField(min_value=1, help_text="In cases")


@operation("List your projects", query=Paging, reply=paged(ProjectSerializer))
def list_projects(call: ApiRequest) -> Page[Participant]:
    mine = call.user.participations.select_related("project").order_by("project")
    return call.page([me for me in mine if me.roles])


@operation("Make a project", body=NewProjectSerializer, reply={201: ProjectSerializer})
def make_project(call: ApiRequest) -> Participant:
    """For the operator, and for owners of other projects. You become its owner."""
    if not may_create_projects(call.user):
        raise PermissionDenied("Projects are made by the operator, and by the owners of other projects.")
    project = create_project(rubric=rubric_file(call.sent.pop("rubric")), owner=call.user, **call.sent)
    return project.participants.get(user=call.user)


@operation("Read a project", roles=list(Role), reply=ProjectSerializer)
def read_project(call: ApiRequest) -> Participant:
    return call.me


@operation("Change its settings", roles=[Role.OWNER], body=ChangedSettingsSerializer, reply=ProjectSerializer)
def change_project(call: ApiRequest) -> Participant:
    """A setting that is left out stays as it is."""
    change_settings(owner=call.me, **ChangedSettingsSerializer(call.project).data | call.sent)
    return call.me


@operation("Start a pilot round", roles=[Role.OWNER], body=PilotSerializer, reply={204: None})
def begin_pilot(call: ApiRequest) -> None:
    """Until it ends, experts are handed only its cases."""
    start_pilot(owner=call.me, **call.sent)


@operation("End the pilot round", roles=[Role.OWNER], reply={204: None})
def finish_pilot(call: ApiRequest) -> None:
    end_pilot(owner=call.me)


urlpatterns = [
    route("projects/", "projects", get=list_projects, post=make_project),
    route(f"{PROJECT}/", "project", get=read_project, patch=change_project),
    route(f"{PROJECT}/pilot/", "pilot", post=begin_pilot, delete=finish_pilot),
]
