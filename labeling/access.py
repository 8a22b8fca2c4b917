"""Finding the member behind a request, for pages and the API alike."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.utils.translation import gettext as _

from common.db.prepared import Given, prepared
from labeling.display.names import role_names
from labeling.models import Participant, Role, User
from labeling.projects.backlog import (
    catch_up,
    has_backlog,
)
from labeling.voting.sightings import record_counts_seen

# These show one case at a time, as `lock_case_row` gave it. So they go on during a large change.
VOTING = frozenset(
    {
        "labeling:label",
        "labeling:vote",
        "labeling:pass",
        "labeling:image",
        "labeling:tag_suggestions",
        "api:next",
    }
)
# What these send is the same however others have voted. Any other route is taken to show counts.
WITHOUT_COUNTS = frozenset(
    {
        *("labeling:label", "labeling:vote", "labeling:pass", "labeling:amend", "api:next"),
        *("labeling:image", "labeling:tag_suggestions"),
        *("labeling:rubric", "labeling:rubric_version", "labeling:rubric_edit", "labeling:rubric_preview"),
        *("labeling:settings", "accounts:people", "accounts:roles", "accounts:withdraw"),
        *("transfer:import", "transfer:upload", "transfer:cancel_upload"),
        *("api:project", "api:rubric", "api:rubrics", "api:members", "api:member"),
        *("api:invitations", "api:invitation", "api:watch_cases", "api:watch_traces"),
    }
)


def signed_in(user: User | AnonymousUser) -> User:
    if not isinstance(user, User):
        raise PermissionDenied
    return user


def member_or_404(user: User | AnonymousUser, slug: str, *roles: Role) -> Participant:
    """It waits for a large change to the project to be written in full."""
    me = member_at_once(user, slug, *roles)
    catch_up(me.project)
    return me


def must_wait(request: HttpRequest, me: Participant) -> bool:
    """Deleting a project does not wait either, so that it works where a change is stuck."""
    route = request.resolver_match.view_name if request.resolver_match else ""
    return route not in VOTING and route != "transfer:delete" and has_backlog(me.project)


def member_at_once(user: User | AnonymousUser, slug: str, *roles: Role) -> Participant:
    """An outsider cannot tell a project that exists from one that does not."""
    if not (found := _member(slug=slug, user=signed_in(user).pk)):
        raise Http404
    me = found[0]
    if not me.has_any(*roles):
        raise PermissionDenied(
            _("This needs one of these roles in the project: %(roles)s.") % {"roles": role_names(roles)}
        )
    return me


@contextmanager
def visiting(request: HttpRequest, me: Participant) -> Iterator[None]:
    """Records afterwards, so as to cover every vote that went into the reply. Even a 404 can tell."""
    try:
        yield
    finally:
        if not (request.resolver_match and request.resolver_match.view_name in WITHOUT_COUNTS):
            record_counts_seen(me)


@prepared
def _member(slug: Given, user: Given) -> QuerySet[Participant]:
    return Participant.objects.select_related("project").filter(project__slug=slug, user=user)
