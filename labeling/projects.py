"""Making projects, and giving people roles in them."""

import re
from collections.abc import Iterable, Sequence

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from labeling.audit import record_event
from labeling.errors import Refused
from labeling.files.text import TextFile
from labeling.models import CaseSet, Participant, Project, Role, RubricVersion, User
from labeling.rubric import Rubric
from labeling.words import is_storable, quoted

MAX_VOTES_PER_CASE = 20


@transaction.atomic
def create_project(
    *, slug: str, rubric: TextFile, name: str = "", votes_per_case: int = 2, shown_fields: Sequence[str] = ()
) -> Project:
    """The operator's account, if there is one, becomes its first owner."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", slug):
        raise Refused(_("A project's slug is up to 64 letters, digits, hyphens and underscores."))
    if len(name) > 200 or not is_storable("".join([name, *shown_fields])):
        raise Refused(_("A project's name is up to 200 characters of text."))
    if not 1 <= votes_per_case <= MAX_VOTES_PER_CASE:
        raise Refused(_("Ask for between 1 and %d votes per case.") % MAX_VOTES_PER_CASE)
    Rubric.parse(rubric)

    try:
        project = Project.objects.create(
            slug=slug, name=name or slug, votes_per_case=votes_per_case, shown_fields=list(shown_fields)
        )
    except IntegrityError:
        raise Refused(_("There is already a project %s.") % quoted(slug)) from None
    RubricVersion.objects.create(project=project, number=1, source=rubric.open().read())
    CaseSet.objects.create(project=project, is_calibration=True)
    record_event(project, "project.created", votes_per_case=votes_per_case)
    for operator in User.objects.filter(is_operator=True):
        grant_roles(project=project, user=operator, roles=[Role.OWNER])
    return project


def find_project(slug: str) -> Project:
    project = Project.objects.filter(slug=slug).first() if is_storable(slug) else None
    if project is None:
        raise Refused(_("There is no project %s. Make it with `jurat project create`.") % quoted(slug))
    return project


@transaction.atomic
def grant_roles(*, project: Project, user: User, roles: Iterable[Role]) -> Participant:
    """An imported voter of the same name is the same person, who must not vote on a case again."""
    project.hold()
    participant = (
        project.participants.filter(user=user).first()
        or participants_by_name(project).get(user.username.casefold())
        or Participant(project=project, name=user.username)
    )
    participant.user = user
    for role in roles:
        setattr(participant, f"is_{role.value}", True)
    participant.save()
    record_event(project, "roles.granted", participant=participant.pk, roles=participant.roles)
    return participant


def participants_by_name(project: Project) -> dict[str, Participant]:
    return {participant.name.casefold(): participant for participant in project.participants.all()}


def require_role(participant: Participant, role: Role) -> None:
    if not participant.has_any(role):
        raise Refused(_("This needs the %s role.") % role.value)
