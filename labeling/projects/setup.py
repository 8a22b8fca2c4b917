"""Making a project, and changing how it collects its labels."""

import re
from collections.abc import Sequence
from pathlib import Path

from django.db import IntegrityError, transaction
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.errors import Refused
from common.files.source_file import TextFile
from common.text import is_storable, quoted
from labeling.labels.refresh_status import ask_for_usual_votes, lock_case_rows
from labeling.models import Case, CaseSet, Participant, Project, Role, RubricVersion, User
from labeling.projects.backlog import (
    catch_up,
    for_cases,
    long_change,
)
from labeling.projects.event_log import record_event
from labeling.projects.members import grant_roles, hold_project_as
from labeling.rubrics.definition import Rubric

MAX_VOTES_PER_CASE = 20


@transaction.atomic
def create_project(
    *,
    slug: str,
    rubric: TextFile,
    name: str = "",
    votes_per_case: int = 2,
    shown_fields: Sequence[str] = (),
    owner: User | None = None,
) -> Project:
    """With no owner named, the operator's account becomes the first, if there is one."""
    check_slug(slug)
    _check_settings(name, votes_per_case, shown_fields)
    questions = Rubric.parse(rubric).questions

    try:
        project = Project.objects.create(
            slug=slug, name=name or slug, votes_per_case=votes_per_case, shown_fields=list(shown_fields)
        )
    except IntegrityError:
        raise Refused(
            _("There is already a project %(slug)s.") % {"slug": quoted(slug)}, "slug_taken"
        ) from None
    RubricVersion.objects.create(
        project=project,
        number=1,
        source=rubric.open().read(),
        meanings=dict.fromkeys(questions, 1),
        meaning_since=1,
    )
    CaseSet.objects.create(project=project, is_calibration=True)
    maker = Participant.objects.create(project=project, user=owner, name=owner.username) if owner else None
    record_event(project, "project.created", actor=maker, votes_per_case=votes_per_case)
    for user in [owner] if owner else User.objects.filter(is_operator=True):
        grant_roles(project=project, user=user, roles=[Role.OWNER], actor=maker)
    return project


def check_slug(slug: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", slug):
        raise Refused(_("A project's slug is up to 64 letters, digits, hyphens and underscores."), "bad_slug")


def free_slug(name: str) -> str:
    """The name in Latin letters, with a number if another project has that slug."""
    if not name.isascii():
        from anyascii import anyascii

        name = anyascii(name)
    stem = slugify(name)[:56] or "project"
    taken = set(Project.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    slug, number = stem, 1
    while slug in taken:
        number += 1
        slug = f"{stem}-{number}"
    return slug


def rubric_template(name: str) -> TextFile:
    return TextFile.read(Path(__file__).parents[1] / "rubrics" / "starters" / f"{name}.yaml")


def may_create_projects(user: User) -> bool:
    return user.is_operator or user.participations.filter(is_owner=True).exists()


def find_project(slug: str) -> Project:
    """It waits for a large change to the project to be written in full."""
    project = find_project_at_once(slug)
    catch_up(project)
    return project


def find_project_at_once(slug: str) -> Project:
    project = Project.objects.filter(slug=slug).first() if is_storable(slug) else None
    if project is None:
        raise Refused(
            _("There is no project %(slug)s. Make it with `jurat project create`.") % {"slug": quoted(slug)},
            "no_such_project",
        )
    return project


def change_settings(
    *, owner: Participant, name: str, votes_per_case: int, by_consensus: bool, shown_fields: Sequence[str]
) -> None:
    """A new number of votes applies to the cases that are still short of theirs. No finished case reopens."""
    project = owner.project
    with long_change(project):
        hold_project_as(owner, Role.OWNER)
        _check_settings(name, votes_per_case, shown_fields)
        experts = project.participants.filter(is_expert=True).count()
        if votes_per_case > max(project.votes_per_case, experts):
            raise Refused(
                _("Invite more experts first: the project has %(count)d, and each votes once on a case.")
                % {"count": experts},
                "too_few_experts",
            )

        wanted = {
            "name": name or project.slug,
            "votes_per_case": votes_per_case,
            "by_consensus": by_consensus,
            "shown_fields": list(shown_fields),
        }
        changed = {field: value for field, value in wanted.items() if getattr(project, field) != value}
        if not changed:
            return
        Project.objects.filter(pk=project.pk).update(**changed)
        project.refresh_from_db()
        record_event(project, "settings.changed", actor=owner, **changed)
        if "votes_per_case" in changed:
            short = project.asked_cases.filter(Case.SHORT_OF_VOTES, status__in=Case.UNSETTLED)
            keys = short.values_list("pk", flat=True)
            lock_case_rows(keys.all())
            for_cases(project, ask_for_usual_votes, keys.all())


def _check_settings(name: str, votes_per_case: int, shown_fields: Sequence[str]) -> None:
    if len(name) > 200 or not is_storable("".join([name, *shown_fields])):
        raise Refused(_("A project's name is up to 200 characters of text."), "bad_name")
    if not 1 <= votes_per_case <= MAX_VOTES_PER_CASE:
        raise Refused(
            ngettext(
                "Ask for between 1 and %(count)d vote per case.",
                "Ask for between 1 and %(count)d votes per case.",
                MAX_VOTES_PER_CASE,
            )
            % {"count": MAX_VOTES_PER_CASE},
            "bad_vote_count",
        )
