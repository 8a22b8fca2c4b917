from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse

from labeling.access import member_or_404, visiting
from labeling.models import Role

View = Callable[..., HttpResponse]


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
