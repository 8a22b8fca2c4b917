from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from labeling.models import Participant, Role, User
from labeling.prepared import Given, prepared
from labeling.words import listed

View = Callable[..., HttpResponse]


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


def project_page(*roles: Role) -> Callable[[View], View]:
    """Gives the view the signed-in participant in place of the project's slug."""

    def decorate(view: View) -> View:
        @wraps(view)
        def page(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponse:
            return view(request, member_or_404(request.user, slug, *roles), **arguments)

        return page

    return decorate


@prepared
def _member(slug: Given, user: Given) -> QuerySet[Participant]:
    return Participant.objects.select_related("project").filter(project__slug=slug, user=user)
