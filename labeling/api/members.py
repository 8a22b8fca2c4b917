"""A project's people, and the links that invite more."""

from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse
from rest_framework import serializers

from labeling import invitations
from labeling.api.base import PROJECT, Call, operation, route
from labeling.api.paging import Page, Paging, paged
from labeling.api.projects import ProjectSerializer
from labeling.members import set_roles
from labeling.models import Invitation, Participant, Role


class RolesSerializer(serializers.Serializer[Any]):
    roles = serializers.ListField(child=serializers.ChoiceField(Role.values), allow_empty=False)


class MemberSerializer(RolesSerializer):
    id = serializers.IntegerField()
    name = serializers.CharField()


class InvitationSerializer(RolesSerializer):
    id = serializers.IntegerField()
    expires_at = serializers.DateTimeField()


class SecretSerializer(serializers.Serializer[Any]):
    secret = serializers.CharField(help_text="The last part of an invitation's link")


class LinkSerializer(InvitationSerializer, SecretSerializer):
    link = serializers.CharField(help_text="For a browser, where a newcomer also makes an account")


@operation("List the members", roles=[Role.OWNER], query=Paging, reply=paged(MemberSerializer))
def list_members(call: Call) -> Page[Participant]:
    accounts = call.project.participants.filter(user__isnull=False).order_by("pk")
    return call.page([person for person in accounts if person.roles])


@operation("Set a member's roles", roles=[Role.OWNER], body=RolesSerializer, reply=MemberSerializer)
def change_roles(call: Call, member_id: int) -> Participant:
    person = _person_or_404(call, member_id)
    set_roles(person=person, roles=_roles(call), actor=call.me)
    return person


@operation("Remove a member", roles=[Role.OWNER], reply={204: None})
def remove_member(call: Call, member_id: int) -> None:
    """Their votes stay, and the case that they hold is freed."""
    set_roles(person=_person_or_404(call, member_id), roles=[], actor=call.me)


@operation("List the open invitations", roles=[Role.OWNER], query=Paging, reply=paged(InvitationSerializer))
def list_invitations(call: Call) -> Page[Invitation]:
    return call.page(invitations.open_invitations().filter(project=call.project).order_by("pk"))


@operation("Invite someone", roles=[Role.OWNER], body=RolesSerializer, reply={201: LinkSerializer})
def invite(call: Call) -> dict[str, Any]:
    """The link works for one person, for seven days, and is not shown again."""
    secret = invitations.invite(owner=call.me, roles=_roles(call))
    link = call.request.build_absolute_uri(reverse("join", args=[secret]))
    return vars(_invitation_or_404(secret)) | {"secret": secret, "link": link}


@operation("Withdraw an invitation", roles=[Role.OWNER], reply={204: None})
def withdraw_invitation(call: Call, invitation_id: int) -> None:
    invitation = get_object_or_404(call.project.invitations, pk=invitation_id)
    invitations.withdraw(invitation=invitation, owner=call.me)


@operation("Accept an invitation", body=SecretSerializer, reply=ProjectSerializer)
def accept_invitation(call: Call) -> Participant:
    return invitations.accept(invitation=_invitation_or_404(call.sent["secret"]), user=call.user)


def _roles(call: Call) -> list[Role]:
    return [Role(role) for role in call.sent["roles"]]


def _person_or_404(call: Call, member_id: int) -> Participant:
    return get_object_or_404(call.project.participants, pk=member_id, user__isnull=False)


def _invitation_or_404(secret: str) -> Invitation:
    if (invitation := invitations.find_invitation(secret)) is None:
        raise Http404
    return invitation


urlpatterns = [
    route(f"{PROJECT}/members/", "members", get=list_members),
    route(f"{PROJECT}/members/<int:member_id>/", "member", put=change_roles, delete=remove_member),
    route(f"{PROJECT}/invitations/", "invitations", get=list_invitations, post=invite),
    route(f"{PROJECT}/invitations/<int:invitation_id>/", "invitation", delete=withdraw_invitation),
    route("join/", "join", post=accept_invitation),
]
