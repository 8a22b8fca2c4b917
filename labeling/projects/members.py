"""Who holds which roles in a project."""

from collections.abc import Collection, Iterable, Mapping

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from labeling.labels.refresh_status import settle_again
from labeling.models import Assignment, Case, Participant, Project, Role, User, Vote, cast_by
from labeling.projects.backlog import (
    long_change,
)
from labeling.projects.event_log import record_event

# They become part of a stored name, so they are not translated.
MEMBER_MARK = " (member)"
VOTER_MARK = " (imported)"


def grant_roles(
    *, project: Project, user: User, roles: Iterable[Role], actor: Participant | None = None
) -> Participant:
    with long_change(project):
        project.hold()
        person = project.participants.filter(user=user).first()
        if person is None:
            name = member_name(user.username, participants_by_name(project))
            person = Participant.objects.create(project=project, user=user, name=name)
        set_roles(person=person, roles={*person.roles, *roles}, actor=actor)
        return person


def set_roles(*, person: Participant, roles: Collection[Role], actor: Participant | None = None) -> None:
    """With no roles, the person is removed. Their leases are freed, and their votes stay."""
    project = person.project
    with long_change(project):
        project.hold()
        person.hold()
        if set(roles) == set(person.roles):
            return
        if person.is_owner and Role.OWNER not in roles:
            if project.participants.filter(is_owner=True).count() == 1:
                raise Refused(_("A project needs an owner. Make someone else one first."), "last_owner")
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
            settle_again(project, _cases_that_may_turn_on(person))


def _cases_that_may_turn_on(person: Participant) -> QuerySet[Case]:
    """Whether anyone is left to vote on them may have changed, as this expert has come or gone."""
    stranded = Q(status=Case.Status.DISPUTED, dispute=Case.Dispute.STRANDED)
    waiting = Q(status=Case.Status.OPEN)
    if person.is_expert:
        # With linked votes, a newcomer can make the team large enough and yet have no vote left to give.
        waiting &= Q(pk__in=Vote.objects.filter(cast_by(person.pk)).values("case"))
    return person.project.asked_cases.filter(waiting | stranded, status__in=Case.UNSETTLED)


def change_roles(*, owner: Participant, wanted: Mapping[Participant, Collection[Role]]) -> None:
    """Of several people, all or none. Nobody is removed this way, as that deserves a question of its own."""
    with long_change(owner.project):
        hold_project_as(owner, Role.OWNER)
        # New owners first, so that the project can be handed over in one step.
        for person in sorted(wanted, key=lambda person: Role.OWNER not in wanted[person]):
            if not wanted[person]:
                raise Refused(
                    _("Give %(person)s at least one role, or choose Remove.") % {"person": person.name},
                    "no_role",
                )
            set_roles(person=person, roles=wanted[person], actor=owner)


def participants_by_name(project: Project) -> dict[str, Participant]:
    return {participant.name.casefold(): participant for participant in project.participants.all()}


def member_name(username: str, people: Mapping[str, Participant]) -> str:
    """A member and an imported voter of one name are two people. Whoever comes second gets a mark."""
    name = username
    while name.casefold() in people:
        name += MEMBER_MARK
    return name


def voter_name(in_files: str, people: Mapping[str, Participant]) -> str:
    """What the voter of this name is called in the project, or will be. It is never a member's name."""
    name = in_files
    while (namesake := people.get(name.casefold())) and namesake.user_id:
        name += VOTER_MARK
    # The member who had the name may have another by now.
    if name.casefold() not in people and (name + VOTER_MARK).casefold() in people:
        return name + VOTER_MARK
    return name


def hold_project_as(person: Participant, role: Role) -> None:
    """The role may have been taken away since the request began, so it is read again."""
    person.project.hold()
    person.hold()
    require_role(person, role)


def hold_as_owner(project: Project, actor: Participant | None) -> None:
    """No actor is the operator, who needs no role."""
    if actor:
        hold_project_as(actor, Role.OWNER)
    else:
        project.hold()


def require_role(participant: Participant, role: Role) -> None:
    if not participant.has_any(role):
        raise Refused(role_needed(role), "role_needed")


def role_needed(role: Role) -> str:
    return {
        Role.EXPERT: _("This needs the expert role."),
        Role.ADJUDICATOR: _("This needs the adjudicator role."),
        Role.OWNER: _("This needs the owner role."),
        Role.REVIEWER: _("This needs the reviewer role."),
        Role.VIEWER: _("This needs the viewer role."),
    }[role]
