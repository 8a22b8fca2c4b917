"""Two ways on from a judge that fails: combine it with others, or improve its prompt."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from common.background import wake
from common.errors import Refused
from judging.access import version_or_404
from judging.models import JudgeVersion
from judging.runs.lifecycle import connection_of
from judging.runs.split_first import coming_split
from judging.views.runs import RunForm
from judging.views.split_offer import offer_to_split
from judging.wording import split_in_words
from labeling.access import member_or_404
from labeling.cases.showing import shown_to
from labeling.models import Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.rubrics.versions import diff_lines
from labeling.views.access import project_page
from reports.calibration.case_summaries import describe_cases
from reports.combining import wording as combining
from reports.combining.finding import contenders_in, find_combination, limits_for, save_combination
from reports.improving import wording as improving
from reports.improving.lifecycle import (
    can_improve,
    end_improvement,
    latest_improvement,
    outcome_of,
    save_improvement,
    start_improvement,
)
from reports.improving.search import ROUNDS
from reports.tasks import improve as improve_in_background

CASES_SHOWN = 20


class BudgetsForm(forms.Form):
    """Typed as percentages."""

    false_accept = forms.DecimalField(label=_("Bad answers let through, %"), min_value=0.01, max_value=100)
    false_reject = forms.DecimalField(label=_("Good answers rejected, %"), min_value=0.01, max_value=100)
    deferred = forms.DecimalField(label=_("Left to people, %"), min_value=0, max_value=100)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(*REPORT_READERS)
def combine(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    if request.method == "POST":
        member_or_404(request.user, project.slug, Role.OWNER)
    if offer := offer_to_split(request, me, contenders_in(project)):
        return offer
    initial = {name: f"{share * 100:g}" for name, share in vars(limits_for(project)).items()}
    form = BudgetsForm(initial | request.GET.dict(), label_suffix="")
    context: dict[str, Any] = {"me": me, "form": form, "name": request.POST.get("name", "combined")}
    if not form.is_valid():
        return render(request, "reports/combine.html", context, status=422)
    try:
        shares = {name: float(share / 100) for name, share in form.cleaned_data.items()}
        found = find_combination(project, limits_for(project, **shares))
        context |= {"found": found, "chart": combining.frontier_chart(found), "rows": combining.rows(found)}
        context |= {"headline": combining.headline(found), "rule": combining.rule_in_words(found)}
        context |= {"advice": combining.advice(found), "notes": combining.notes(found)}
        if request.method == "POST":
            if request.POST.get("rule") != found.fingerprint:
                raise Refused(
                    gettext("The judges or the labels have changed meanwhile. Look again."), "changed"
                )
            saved = save_combination(project=project, combined=found, name=context["name"], actor=me)
            messages.success(request, gettext("Added %(judge)s.") % {"judge": saved})
            return redirect("reports:report", project.slug, saved.name, saved.number)
    except Refused as refusal:
        context["refusal"] = str(refusal)
    return render(request, "reports/combine.html", context, status=422 if request.method == "POST" else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def improve(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    if not can_improve(version):
        raise Http404
    if request.method == "POST":
        try:
            return redirect(_act(request, me, version))
        except Refused as refusal:
            messages.error(request, str(refusal))
            return redirect(request.path)
    last = latest_improvement(version)
    context: dict[str, Any] = {"me": me, "version": version, "improvement": last, "rounds": ROUNDS}
    try:
        connection = connection_of(version)
        context["has_price"] = connection and version.definition.model in connection.prices
    except Refused as refusal:
        context["refusal"] = str(refusal)
    if not last or last.ended_at:
        context["placed"] = coming_split(me.project)
    if last and not last.ended_at:
        context["progress"] = improving.progress(last)
    elif last:
        outcome = outcome_of(last)
        context |= {"headline": improving.headline(last, outcome), "notes": improving.notes(last, outcome)}
        if outcome and last.candidate:
            context |= {"gain": outcome.gain, "diff": diff_lines(version.source, last.candidate.source)}
            for kind in ("fixed", "broke"):
                cases = shown_to(me, getattr(outcome.gain, kind)[:CASES_SHOWN])
                context[kind] = list(describe_cases(cases, me.project.rubric))
    return render(request, "reports/improve.html", context)


def _act(request: HttpRequest, me: Participant, version: JudgeVersion) -> str:
    """The page to go on to."""
    last = latest_improvement(version)
    if last and "stop" in request.POST:
        end_improvement(last, gettext_noop("It was stopped."))
    elif last and "save" in request.POST:
        saved = save_improvement(improvement=last, actor=me)
        messages.success(
            request,
            gettext("Added %(judge)s. Run it: what it has judged already is not paid twice.")
            % {"judge": saved},
        )
        return reverse("judging:version", args=[me.project.slug, saved.name, saved.number])
    else:
        cap = RunForm.read(request.POST).cleaned_data["spending_cap"]
        started, placed = start_improvement(version=version, spending_cap=cap, actor=me)
        wake(improve_in_background, started.pk)
        if placed:
            messages.success(request, split_in_words(placed))
    return request.path
