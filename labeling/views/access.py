from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from common.errors import StuckChange
from common.slow_pages import is_opening_a_page
from labeling.access import member_at_once, must_wait, visiting
from labeling.models import Participant, Role
from labeling.projects.backlog import (
    catch_up,
    do_next_chore,
    percent_done,
)

View = Callable[..., HttpResponse]


def project_page(*roles: Role) -> Callable[[View], View]:
    """Gives the view the signed-in participant in place of the project's slug."""

    def decorate(view: View) -> View:
        @wraps(view)
        def page(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponse:
            me = member_at_once(request.user, slug, *roles)
            try:
                if must_wait(request, me):
                    if is_opening_a_page(request):
                        return _progress(request, me)
                    catch_up(me.project)
                with visiting(request, me):
                    return view(request, me, **arguments)
            except StuckChange as stuck:
                return render(request, "labeling/stuck_change.html", {"cause": stuck}, status=503)

        return page

    return decorate


def _progress(request: HttpRequest, me: Participant) -> HttpResponse:
    # So that it gets there even with no worker running.
    do_next_chore(me.project)
    response = render(
        request, "labeling/backlog.html", {"me": me, "percent": percent_done(me.project)}, status=202
    )
    response["Refresh"] = "1"
    add_never_cache_headers(response)
    return response
