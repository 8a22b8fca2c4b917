"""A project's people, its imported voters, and the links that invite more."""

from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse
from rest_framework import serializers

from accounts import invitations
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from jurat.api.resources.projects import ProjectSerializer
from labeling.models import Invitation, Participant, Role
from labeling.projects.members import set_roles
from labeling.projects.voter_links import imported_voters, link_voter, unlink_voter


class RolesSerializer(serializers.Serializer[Any]):
    roles = serializers.ListField(child=serializers.ChoiceField(Role.values), allow_empty=False)


class MemberSerializer(RolesSerializer):
    id = serializers.IntegerField()
    name = serializers.CharField()


class VoterSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    member = serializers.IntegerField(
        source="link.person_id", allow_null=True, help_text="Whom they are linked to"
    )
    by_name = serializers.BooleanField(
        source="link.by_name", allow_null=True, help_text="Version 0.1.0 made the link, as the names matched"
    )


class VoterLinkSerializer(serializers.Serializer[Any]):
    member = serializers.IntegerField(help_text="A member's id")


class NewInvitationSerializer(RolesSerializer):
    name = serializers.CharField(
        required=False, allow_blank=True, max_length=invitations.MAX_NAME, help_text="Whom it is for"
    )
    voter = serializers.IntegerField(
        source="voter_id",
        required=False,
        allow_null=True,
        help_text="The id of an imported voter, to whom it links whoever accepts",
    )


class InvitationSerializer(NewInvitationSerializer):
    id = serializers.IntegerField()
    expires_at = serializers.DateTimeField()


class SecretSerializer(serializers.Serializer[Any]):
    secret = serializers.CharField(help_text="The last part of an invitation's link")


class LinkSerializer(InvitationSerializer, SecretSerializer):
    link = serializers.CharField(help_text="For a browser, where a newcomer also makes an account")


@operation("List the members", roles=[Role.OWNER], query=Paging, reply=paged(MemberSerializer))
def list_members(call: ApiRequest) -> Page[Participant]:
    accounts = call.project.participants.filter(user__isnull=False).order_by("pk")
    return call.page([person for person in accounts if person.roles])


@operation("Set a member's roles", roles=[Role.OWNER], body=RolesSerializer, reply=MemberSerializer)
def change_roles(call: ApiRequest, member_id: int) -> Participant:
    person = _person_or_404(call, member_id)
    set_roles(person=person, roles=_roles(call), actor=call.me)
    return person


@operation("Remove a member", roles=[Role.OWNER], reply={204: None})
def remove_member(call: ApiRequest, member_id: int) -> None:
    """Their votes stay, and the case that they hold is freed."""
    set_roles(person=_person_or_404(call, member_id), roles=[], actor=call.me)


@operation("List the imported voters", roles=[Role.OWNER], query=Paging, reply=paged(VoterSerializer))
def list_voters(call: ApiRequest) -> Page[Participant]:
    return call.page(imported_voters(call.project))


@operation(
    "Link a member to an imported voter", roles=[Role.OWNER], body=VoterLinkSerializer, reply=VoterSerializer
)
def link(call: ApiRequest, voter_id: int) -> Participant:
    """The voter's votes then count as the member's, who is not handed those cases. A name links nobody."""
    voter, person = _voter_or_404(call, voter_id), _person_or_404(call, call.sent["member"])
    link_voter(voter=voter, person=person, owner=call.me)
    return _voter_or_404(call, voter_id)


@operation("Undo a link to an imported voter", roles=[Role.OWNER], reply={204: None})
def unlink(call: ApiRequest, voter_id: int) -> None:
    unlink_voter(voter=_voter_or_404(call, voter_id), owner=call.me)


@operation("List the open invitations", roles=[Role.OWNER], query=Paging, reply=paged(InvitationSerializer))
def list_invitations(call: ApiRequest) -> Page[Invitation]:
    return call.page(invitations.open_invitations().filter(project=call.project).order_by("pk"))


@operation("Invite someone", roles=[Role.OWNER], body=NewInvitationSerializer, reply={201: LinkSerializer})
def invite(call: ApiRequest) -> dict[str, Any]:
    """The link works for one person, for seven days, and is not shown again."""
    voter = None
    if (voter_id := call.sent.get("voter_id")) is not None:
        voter = _voter_or_404(call, voter_id)
    secret = invitations.invite(
        owner=call.me, roles=_roles(call), name=call.sent.get("name", ""), voter=voter
    )
    link = call.request.build_absolute_uri(reverse("join", args=[secret]))
    return vars(_invitation_or_404(secret)) | {"secret": secret, "link": link}


@operation("Withdraw an invitation", roles=[Role.OWNER], reply={204: None})
def withdraw_invitation(call: ApiRequest, invitation_id: int) -> None:
    invitation = get_object_or_404(call.project.invitations, pk=invitation_id)
    invitations.withdraw(invitation=invitation, owner=call.me)


@operation("Accept an invitation", body=SecretSerializer, reply=ProjectSerializer)
def accept_invitation(call: ApiRequest) -> Participant:
    return invitations.accept(invitation=_invitation_or_404(call.sent["secret"]), user=call.user)


def _roles(call: ApiRequest) -> list[Role]:
    return [Role(role) for role in call.sent["roles"]]


def _person_or_404(call: ApiRequest, member_id: int) -> Participant:
    return get_object_or_404(call.project.participants, pk=member_id, user__isnull=False)


def _voter_or_404(call: ApiRequest, voter_id: int) -> Participant:
    return get_object_or_404(imported_voters(call.project), pk=voter_id)


def _invitation_or_404(secret: str) -> Invitation:
    if (invitation := invitations.find_invitation(secret)) is None:
        raise Http404
    return invitation


urlpatterns = [
    route(f"{PROJECT}/members/", "members", get=list_members),
    route(f"{PROJECT}/members/<int:member_id>/", "member", put=change_roles, delete=remove_member),
    route(f"{PROJECT}/voters/", "voters", get=list_voters),
    route(f"{PROJECT}/voters/<int:voter_id>/link/", "voter_link", put=link, delete=unlink),
    route(f"{PROJECT}/invitations/", "invitations", get=list_invitations, post=invite),
    route(f"{PROJECT}/invitations/<int:invitation_id>/", "invitation", delete=withdraw_invitation),
    route("join/", "join", post=accept_invitation),
]
