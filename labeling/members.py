"""Who holds which roles in a project."""

from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from labeling.audit import record_event
from labeling.errors import Refused
from labeling.models import Assignment, Case, Participant, Project, Role, User
from labeling.settling import settle_again


@transaction.atomic
def grant_roles(
    *, project: Project, user: User, roles: Iterable[Role], actor: Participant | None = None
) -> Participant:
    """An imported voter of the same name is the same person, who must not vote on a case again."""
    project.hold()
    person = (
        project.participants.filter(user=user).first()
        or participants_by_name(project).get(user.username.casefold())
        or Participant.objects.create(project=project, name=user.username)
    )
    Participant.objects.filter(pk=person.pk).update(user=user)
    set_roles(person=person, roles={*person.roles, *roles}, actor=actor)
    return person


@transaction.atomic
def set_roles(*, person: Participant, roles: Collection[Role], actor: Participant | None = None) -> None:
    """With no roles, the person is removed. Their leases are freed, and their votes stay."""
    project = person.project
    project.hold()
    person.hold()
    if set(roles) == set(person.roles):
        return
    if person.is_owner and Role.OWNER not in roles:
        if project.participants.filter(is_owner=True).count() == 1:
            raise Refused(_("A project needs an owner. Make someone else one first."))
        # Otherwise a link that they kept would let them back in.
        project.invitations.filter(invited_by=person).delete()

    was_expert = person.is_expert
    for role in Role:
        setattr(person, f"is_{role.value}", role in roles)
    person.was_expert |= person.is_expert
    person.save()
    record_event(project, "roles.changed", actor=actor, participant=person.pk, roles=person.roles)
    if was_expert != person.is_expert:
        person.assignments.filter(state=Assignment.State.HELD).update(state=Assignment.State.LOST)
        settle_again(
            project, project.asked_cases.filter(Q(status=Case.Status.OPEN) | Q(dispute=Case.Dispute.STRANDED))
        )


def participants_by_name(project: Project) -> dict[str, Participant]:
    return {participant.name.casefold(): participant for participant in project.participants.all()}


def hold_project_as(person: Participant, role: Role) -> None:
    """The role may have been taken away since the request began, so it is read again."""
    person.project.hold()
    person.hold()
    require_role(person, role)


def require_role(participant: Participant, role: Role) -> None:
    if not participant.has_any(role):
        raise Refused(_("This needs the %s role.") % role.value)
