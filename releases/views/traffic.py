"""Sending a watch a file of traffic from its page."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.errors import Refused
from common.files.uploaded import uploaded_table
from common.language.formats import numeral
from labeling.models import Participant, Role
from labeling.views.access import project_page
from releases.access import watch_or_404
from releases.watches.tables import send_table

PROBLEMS_SHOWN = 5


@require_POST
@project_page(Role.OWNER)
def send(request: HttpRequest, me: Participant, watch_name: str) -> HttpResponse:
    watch = watch_or_404(me, watch_name)
    try:
        if "file" not in request.FILES:
            raise Refused(_("Choose a file."))
        received = send_table(watch=watch, file=uploaded_table(request.FILES.getlist("file")[0]))
    except Refused as refusal:
        problems = str(refusal).splitlines()[:PROBLEMS_SHOWN]
        messages.error(request, " ".join([_("Nothing was taken in."), *problems]))
    else:
        counts = {"added": numeral(received.added), "unchanged": numeral(received.unchanged)}
        summary = _("New cases: %(added)s. Received before: %(unchanged)s.") % counts
        messages.success(request, " ".join([summary, *received.notes]))
    return redirect("releases:watch", me.project.slug, watch.name)
