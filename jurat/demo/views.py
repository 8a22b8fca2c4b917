"""What only the demo serves: buttons that sign a visitor in, and open the right page."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ObjectDoesNotExist
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_POST

from common.errors import Refused
from jurat.demo import story
from jurat.demo.other_projects import PROJECTS
from jurat.demo.samples import ORDERS_SLUG, SLUG
from labeling.models import Project, User

View = Callable[..., HttpResponse]


def _demo_button(view: View) -> View:
    """It may be pressed again after Back. `FormsActOnce` skips an exempt view, which checks its own token."""

    def on_this_machine(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not (settings.JURAT_DEMO and ip_address(request.META["REMOTE_ADDR"]).is_loopback):
            raise Http404
        return view(request, **arguments)

    return login_not_required(csrf_exempt(csrf_protect(require_POST(on_this_machine))))


@_demo_button
def sign_in_as(request: HttpRequest, name: str) -> HttpResponse:
    _sign_in(request, name)
    return redirect("project:overview", SLUG)


@_demo_button
def open_step(request: HttpRequest, number: int) -> HttpResponse:
    if (step := story.STEPS.get(number)) is None:
        raise Http404
    _sign_in(request, step.role.value)
    request.session[story.SESSION_KEY] = number
    return _open(request, ORDERS_SLUG, step.reach)


@_demo_button
def open_project(request: HttpRequest, name: str) -> HttpResponse:
    if name not in PROJECTS:
        raise Http404
    _sign_in(request, "owner")
    return _open(request, name, PROJECTS[name].prepare)


def _sign_in(request: HttpRequest, name: str) -> None:
    secret = request.META.get("CSRF_COOKIE")
    login(request, get_object_or_404(User, username=name))
    if secret:
        # Signing in would outdate the buttons of the pages that Back leads to.
        request.META["CSRF_COOKIE"] = secret


def _open(request: HttpRequest, slug: str, prepare: Callable[[Project], str]) -> HttpResponse:
    try:
        with story.one_at_a_time:
            return redirect(prepare(Project.objects.get(slug=slug, hidden_at=None)))
    except Refused as refusal:
        messages.error(request, str(refusal))
    except ObjectDoesNotExist:
        pass
    messages.error(
        request, _("This project has been changed. Start the demo again to get it back as it was.")
    )
    return redirect("sign_in")
