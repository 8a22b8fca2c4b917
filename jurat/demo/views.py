"""What only the demo serves: signing in with one click, and a release to upload."""

from ipaddress import ip_address

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from jurat.demo import history
from jurat.demo.samples import AGENT_SLUG, LIVE_SLUG, ORDERS_SLUG, PAIRS_SLUG, SLUG, sample
from labeling.models import User

RELEASE = {"name": "Warmer and surer", "audit_size": 10}
RELEASE_FILES = ("release.jsonl", "release-verdicts.csv")


@login_not_required
@require_POST
def sign_in_as(request: HttpRequest, name: str) -> HttpResponse:
    if not (settings.JURAT_DEMO and ip_address(request.META["REMOTE_ADDR"]).is_loopback):
        raise Http404
    login(request, get_object_or_404(User, username=name))
    if "release" in request.POST:
        return redirect(reverse("releases:upload", args=[PAIRS_SLUG], query=RELEASE))
    if "watch" in request.POST:
        return redirect("releases:watch", LIVE_SLUG, history.NAME)
    if "agent" in request.POST:
        return redirect("labeling:label", AGENT_SLUG)
    if "orders" in request.POST:
        return redirect("reports:report", ORDERS_SLUG, "word-overlap", 1)
    return redirect("project:overview", SLUG)


@require_safe
def sample_file(request: HttpRequest, name: str) -> HttpResponse:
    """What the demo's owner uploads as a release."""
    if not (settings.JURAT_DEMO and name in RELEASE_FILES):
        raise Http404
    headers = {"Content-Disposition": str(content_disposition_header(True, name))}
    return HttpResponse(sample(f"pairs/{name}").binary(), "text/plain; charset=utf-8", headers=headers)
