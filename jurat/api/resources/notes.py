"""Notes and tags, as the Notes page gathers them."""

from typing import Any

from rest_framework import serializers

from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from labeling.notes.gathering import Note, Tag, notes_for, search_notes, tags_for
from labeling.notes.sorting import rename_tag
from labeling.notes.tags import TagNames

READERS = [Role.EXPERT, *REPORT_READERS]


class NoteFilters(Paging):
    q = serializers.CharField(default="", help_text="Words that must all be in the note or its tags")
    tag = serializers.CharField(default="")


class NoteSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField(source="author")
    note = serializers.CharField(source="text")
    tags = serializers.ListField(child=serializers.CharField())


class TagSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    cases = serializers.IntegerField()
    earlier_names = serializers.ListField(child=serializers.CharField())


class TagRenameSerializer(serializers.Serializer[Any]):
    old = serializers.CharField()
    new = serializers.CharField(help_text="Another tag's name merges the two. The same as `old` undoes that")
    reason = serializers.CharField(default="", allow_blank=True, help_text="For the project's log")


@operation("List the notes", roles=READERS, query=NoteFilters, reply=paged(NoteSerializer))
def list_notes(call: ApiRequest) -> Page[Note]:
    """Your own and, if you read reports, everyone's on finished dev or unsplit cases. Newest first."""
    tag = TagNames(call.project).current(call.query["tag"])
    return call.page(search_notes(notes_for(call.me), words=call.query["q"], tag=tag))


@operation("Count the tags", roles=READERS, query=Paging, reply=paged(TagSerializer))
def list_tags(call: ApiRequest) -> Page[Tag]:
    """In the notes that you may read, the commonest first."""
    return call.page(tags_for(call.me))


@operation("Rename or merge a tag", roles=[Role.OWNER], body=TagRenameSerializer, reply={204: None})
def rename(call: ApiRequest) -> None:
    """Votes keep their tags as typed."""
    rename_tag(owner=call.me, **call.sent)


urlpatterns = [
    route(f"{PROJECT}/notes/", "notes", get=list_notes),
    route(f"{PROJECT}/tags/", "tags", get=list_tags),
    route(f"{PROJECT}/tags/renames/", "tag_renames", post=rename),
]
