"""Joining a project by a link, which its owner sends by whatever means they like."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.users import find_or_create_user, find_user, hold_accounts
from common.errors import Conflict, Refused
from common.text import digest, is_storable
from labeling.models import Invitation, Participant, Role, User
from labeling.projects.backlog import (
    long_change,
)
from labeling.projects.event_log import record_event
from labeling.projects.members import grant_roles, hold_project_as
from labeling.projects.voter_links import link_voter, require_unlinked

LIFETIME = timedelta(days=7)
MAX_NAME = 100


@transaction.atomic
def invite(
    *, owner: Participant, roles: Collection[Role], name: str = "", voter: Participant | None = None
) -> str:
    """The link's secret, which cannot be read again. Whoever uses it is linked to the imported `voter`."""
    hold_project_as(owner, Role.OWNER)
    if not roles:
        raise Refused(_("Choose at least one role."), "no_role")
    if len(name) > MAX_NAME or not is_storable(name):
        raise Refused(
            ngettext(
                "An invitation's name is up to %(count)d character of text.",
                "An invitation's name is up to %(count)d characters of text.",
                MAX_NAME,
            )
            % {"count": MAX_NAME},
            "bad_name",
        )
    if voter:
        require_unlinked(owner.project, voter)
    secret = secrets.token_urlsafe(24)
    invitation = Invitation.objects.create(
        project=owner.project,
        secret_digest=digest(secret),
        name=name,
        roles=[role for role in Role if role in roles],
        invited_by=owner,
        voter=voter,
        expires_at=timezone.now() + LIFETIME,
    )
    record_event(owner.project, "invitation.made", actor=owner, roles=invitation.roles)
    return secret


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def find_invitation(secret: str) -> Invitation | None:
    return open_invitations().filter(secret_digest=digest(secret)).first()


@transaction.atomic
def withdraw(*, invitation: Invitation, owner: Participant) -> None:
    hold_project_as(owner, Role.OWNER)
    if not owner.project.invitations.filter(pk=invitation.pk).delete()[0]:
        raise Conflict(_("That link has already been used or withdrawn."), "link_used")
    record_event(owner.project, "invitation.withdrawn", actor=owner, roles=invitation.roles)


@transaction.atomic
def withdraw_all_from(user: User) -> None:
    """Someone who had this account for a while may have kept a link, to come back by."""
    made = open_invitations().filter(invited_by__user=user, project__hidden_at=None)
    for invitation in made.order_by("project", "pk"):
        with suppress(Conflict):
            withdraw(invitation=invitation, owner=invitation.invited_by)


def accept(*, invitation: Invitation, user: User) -> Participant:
    with long_change(invitation.project):
        invitation.project.hold()
        # Read again, as its voter may have been linked to someone else meanwhile.
        current = open_invitations().filter(pk=invitation.pk).first()
        if current is None:
            raise Refused(_("This link has been used, or has expired."), "link_used")
        current.delete()
        roles = [Role(role) for role in invitation.roles]
        person = grant_roles(project=invitation.project, user=user, roles=roles, actor=invitation.invited_by)
        if current.voter:
            link_voter(voter=current.voter, person=person, owner=invitation.invited_by)
        return person


def accept_as_newcomer(*, invitation: Invitation, name: str, password: str) -> User:
    with long_change(invitation.project):
        hold_accounts()
        if find_user(name):
            raise Refused(_("That name is taken. If it is yours, sign in first."), "name_taken")
        user = find_or_create_user(name)
        user.set_password(password)
        user.save()
        accept(invitation=invitation, user=user)
        return user
