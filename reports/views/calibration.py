from collections.abc import Iterable

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from judging.views import version_or_404
from labeling.ballots import Ballot
from labeling.batches import batches
from labeling.models import Participant
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from labeling.views.answers import questions_of
from labeling.views.cases import whole_case
from labeling.visibility import record_sightings, revealed, tuning_cases
from labeling.words import is_storable
from reports.calibration import describe_cases, project_report
from reports.data import CaseSummary
from reports.evidence import gather
from reports.formats import render_report
from reports.slices import cases_where

PAGE_SIZE = 25
FALSE_ACCEPTS_SHOWN = 8
CONTENT_TYPES = {"json": "application/json", "html": "text/html; charset=utf-8"}

SELECTIONS = {
    "fp": (_("False accepts"), _("The judge accepted these, and people reject them.")),
    "fn": (_("False rejects"), _("The judge rejected these, and people accept them.")),
    "tp": (_("Rightly accepted"), _("The judge and people both accept these.")),
    "tn": (_("Rightly rejected"), _("The judge and people both reject these.")),
    "unscored": (_("Unscored"), _("These have a label, and no usable verdict.")),
}


@require_safe
@project_page(*REPORT_READERS)
def report(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    data = project_report(version)
    _record_listed(me, data.false_accepts[:FALSE_ACCEPTS_SHOWN])
    context = {
        "me": me,
        "version": version,
        "report": data,
        "false_accepts": data.false_accepts[:FALSE_ACCEPTS_SHOWN],
    }
    return render(request, "reports/report.html", context)


@require_safe
@project_page(*REPORT_READERS)
def download(request: HttpRequest, me: Participant, name: str, number: int, extension: str) -> HttpResponse:
    if extension not in CONTENT_TYPES:
        raise Http404
    data = project_report(version_or_404(me, name, number))
    _record_listed(me, data.false_accepts)
    body = render_report(data, extension)
    disposition = content_disposition_header(True, f"{me.project.slug}-{name}-{number}.{extension}")
    return HttpResponse(body, CONTENT_TYPES[extension], headers={"Content-Disposition": str(disposition)})


@require_safe
@project_page(*REPORT_READERS)
def cases(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    selection = request.GET.get("show", "fp")
    if selection not in SELECTIONS:
        raise Http404
    where = {request.GET["field"]: request.GET.get("value", "")} if "field" in request.GET else {}
    labelled = [
        case for case in gather(me.project, tuning_cases(me.project), version) if case.label is not None
    ]
    found = [case for case in cases_where(labelled, where) if (case.cell or "unscored") == selection]
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    record_sightings(me, [case.pk for case in page])
    context = {
        "me": me,
        "version": version,
        "selections": SELECTIONS,
        "selection": selection,
        "title": SELECTIONS[selection][0],
        "meaning": SELECTIONS[selection][1],
        "where": where,
        "page": page,
        "summaries": describe_cases(list(page), me.project.rubric),
    }
    return render(request, "reports/cases.html", context)


@require_safe
@project_page(*REPORT_READERS)
def case(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    """The case's own id is a query parameter, because it may hold any character."""
    version = version_or_404(me, name, number)
    external_id = request.GET.get("id", "")
    if not is_storable(external_id):
        raise Http404
    # A disputed case stays closed too: a verdict would sway an adjudicator who also reads reports.
    visible = revealed(tuning_cases(me.project)).filter(label__isnull=False, external_id=external_id)
    stored = get_object_or_404(visible)
    context = whole_case(me, stored) | {
        "version": version,
        "evidence": gather(me.project, me.project.cases.filter(pk=stored.pk), version)[0],
        "ruling": stored.rulings.order_by("pk").last()
        if stored.settled_by != stored.SettledBy.VOTES
        else None,
        "judged": questions_of(Ballot(version.questions)),
    }
    return render(request, "reports/case.html", context)


def _record_listed(me: Participant, summaries: Iterable[CaseSummary]) -> None:
    """A listed case shows its label."""
    for batch in batches(summary.case for summary in summaries):
        record_sightings(me, me.project.cases.filter(external_id__in=batch).values_list("pk", flat=True))
