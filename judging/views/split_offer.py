"""The offer to split, which stands before a page that would be the first to show verdicts on some cases."""

from collections.abc import Iterable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from judging.models import JudgeVersion
from judging.runs.split_first import coming_split, split_unsplit_cases
from judging.verdicts.showings import cases_spent_by_showing, record_showing
from judging.wording import split_in_words
from labeling.access import member_or_404
from labeling.models import Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from labeling.visibility import cases_with_open_verdicts


def offer_to_split(
    request: HttpRequest,
    me: Participant,
    versions: Iterable[JudgeVersion],
    *,
    source: str = "",
    status: int = 200,
) -> HttpResponse | None:
    """None if showing these versions' verdicts spends nothing. `source` is a judge file to post again."""
    versions = list(versions)
    if not (at_stake := cases_spent_by_showing(versions, cases_with_open_verdicts(me.project)).count()):
        return None
    context = {
        "me": me,
        "versions": versions,
        "at_stake": at_stake,
        "placed": coming_split(me.project),
        "source": source,
    }
    response = render(request, "judging/offer.html", context, status=status)
    # A part of a page has no room for it.
    response["HX-Refresh"] = "true"
    return response


@require_POST
@project_page(*REPORT_READERS)
def answer_offer(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    if request.POST.get("choice") == "show":
        named = request.POST.getlist("judge")
        versions = [one for one in JudgeVersion.with_trials.filter(project=project) if str(one.pk) in named]
        record_showing(versions, cases_with_open_verdicts(project))
    else:
        member_or_404(request.user, project.slug, Role.OWNER)
        if placed := split_unsplit_cases(project=project, actor=me):
            messages.success(request, split_in_words(placed))
    page = request.POST.get("next", "")
    if not (page.startswith("/") and url_has_allowed_host_and_scheme(page, allowed_hosts=None)):
        page = reverse("reports:judges", args=[project.slug])
    return HttpResponseRedirect(page, preserve_request="source" in request.POST)
