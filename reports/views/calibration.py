from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from common.errors import Refused
from common.slow_pages import slow_page
from common.text import is_storable
from judging.access import version_or_404
from judging.judges.versions import add_with_threshold
from judging.views.split_offer import offer_to_split
from labeling.cases.showing import shown_to
from labeling.labels.doubts import DOUBTERS
from labeling.models import Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from labeling.visibility import cases_with_open_verdicts, tuning_cases
from reports.calibration.build import project_report
from reports.calibration.schema import Report
from reports.calibration.scored_cases import gather
from reports.render.formats import render_report
from reports.views.next_actions import next_actions
from reports.views.selections import judged_case, listing
from stats.scores import Costs

MISTAKES_SHOWN = 4
CONTENT_TYPES = {"json": "application/json", "html": "text/html; charset=utf-8"}


class CostsForm(forms.Form):
    false_accept = forms.FloatField(label=_("A false accept costs"), min_value=1e-9, max_value=1e12)
    false_reject = forms.FloatField(label=_("A false reject costs"), min_value=1e-9, max_value=1e12)
    bad_share = forms.FloatField(label=_("Bad answers, %"), min_value=0.001, max_value=99.999)

    @property
    def costs(self) -> Costs | None:
        if not self.is_valid():
            return None
        return Costs(**self.cleaned_data | {"bad_share": self.cleaned_data["bad_share"] / 100})


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def report(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    if offer := offer_to_split(request, me, [version]):
        return offer
    declared = version.definition.costs
    initial = declared.model_dump() | {"bad_share": round(declared.bad_share * 100, 9)} if declared else {}
    form = CostsForm(request.GET if "bad_share" in request.GET else None, initial=initial, label_suffix="")
    data = project_report(version, costs=form.costs, reader=me, listed=MISTAKES_SHOWN)
    context = {
        "me": me,
        "version": version,
        "report": data,
        "first_few": f":{MISTAKES_SHOWN}",
        "actions": next_actions(data, version) if me.is_owner else [],
        "costs_form": form,
    }
    return render(request, "reports/report.html", context)


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def download(request: HttpRequest, me: Participant, name: str, number: int, extension: str) -> HttpResponse:
    if extension not in CONTENT_TYPES:
        raise Http404
    version = version_or_404(me, name, number)
    if offer := offer_to_split(request, me, [version], status=409):
        return offer
    data = project_report(version, costs=CostsForm(request.GET).costs, reader=me)
    return as_download(data, f"{me.project.slug}-{name}-{number}", extension)


def as_download(data: Report, stem: str, extension: str) -> HttpResponse:
    headers = {"Content-Disposition": str(content_disposition_header(True, f"{stem}.{extension}"))}
    return HttpResponse(render_report(data, extension), CONTENT_TYPES[extension], headers=headers)


@require_POST
@project_page(Role.OWNER)
def adopt_threshold(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    try:
        version = add_with_threshold(version=version, threshold=request.POST.get("threshold", ""), actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(
            request,
            gettext("%(judge)s has the new threshold, and counts the same scores.") % {"judge": version},
        )
    return redirect("reports:report", me.project.slug, version.name, version.number)


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def cases(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    if offer := offer_to_split(request, me, [version]):
        return offer
    context = {
        "me": me,
        "version": version,
        "case_url": reverse("reports:case", args=[me.project.slug, name, number]),
    } | listing(
        request, me, gather(me.project, tuning_cases(me.project), version), version, me.project.rubric_version
    )
    return render(request, "reports/cases.html", context)


@require_safe
@project_page(*REPORT_READERS)
def case(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    """The case's own id is a query parameter, because it may hold any character."""
    version = version_or_404(me, name, number)
    external_id = request.GET.get("id", "")
    if not is_storable(external_id):
        raise Http404
    visible = cases_with_open_verdicts(me.project).filter(external_id=external_id)
    get_object_or_404(visible)
    if offer := offer_to_split(request, me, [version]):
        return offer
    judged = gather(me.project, cases_with_open_verdicts(me.project), version)
    if (shown := next((one for one in judged if one.id == external_id), None)) is None:
        # An example, which is no part of this version's figures.
        return redirect("labeling:case", me.project.slug, visible.get().pk)
    context = judged_case(me, version, shown) | {"may_doubt": me.has_any(*DOUBTERS)}
    if shown.is_mistake:
        mistakes = [one for cell in ("fp", "fn") for one in judged if one.cell == cell]
        at = mistakes.index(shown)
        context |= {"place": at + 1, "mistakes": len(mistakes)}
        neighbours = {"previous": mistakes[max(at - 1, 0) : at], "following": mistakes[at + 1 : at + 2]}
        context |= {name: shown_to(me, found) for name, found in neighbours.items()}
    return render(request, "reports/case.html", context)
