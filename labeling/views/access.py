from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from labeling.models import Participant, Role, User
from labeling.prepared import Given, prepared
from labeling.visibility import record_counts_seen
from labeling.words import listed

View = Callable[..., HttpResponse]

# What these send is the same however others have voted. Any other route is taken to show counts.
WITHOUT_COUNTS = frozenset(
    {
        *("labeling:label", "labeling:vote", "labeling:pass", "labeling:amend", "api:next"),
        *("labeling:rubric", "labeling:rubric_version", "labeling:rubric_edit", "labeling:rubric_preview"),
        *("labeling:settings", "labeling:people", "labeling:roles", "labeling:withdraw"),
        *("judging:import", "judging:upload", "judging:cancel_upload"),
        *("api:project", "api:rubric", "api:rubrics", "api:members", "api:member"),
        *("api:invitations", "api:invitation"),
    }
)


def signed_in(user: User | AnonymousUser) -> User:
    if not isinstance(user, User):
        raise PermissionDenied
    return user


def member_or_404(user: User | AnonymousUser, slug: str, *roles: Role) -> Participant:
    """An outsider cannot tell a project that exists from one that does not."""
    if not (found := _member(slug=slug, user=signed_in(user).pk)):
        raise Http404
    me = found[0]
    if not me.has_any(*roles):
        raise PermissionDenied(
            _("This needs one of these roles in the project: %s.") % listed(role.value for role in roles)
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


def project_page(*roles: Role) -> Callable[[View], View]:
    """Gives the view the signed-in participant in place of the project's slug."""

    def decorate(view: View) -> View:
        @wraps(view)
        def page(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponse:
            me = member_or_404(request.user, slug, *roles)
            with visiting(request, me):
                return view(request, me, **arguments)

        return page

    return decorate


@prepared
def _member(slug: Given, user: Given) -> QuerySet[Participant]:
    return Participant.objects.select_related("project").filter(project__slug=slug, user=user)
