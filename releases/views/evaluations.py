"""Uploading a batch of answers, reading its results, and the history of releases."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from common.errors import Refused
from common.language.english import in_english
from common.language.formats import numeral
from common.slow_pages import slow_page
from common.text import read_number
from judging.models import JudgeVersion
from judging.runs.progress import progress_of
from labeling.models import Case, Participant, Project, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from labeling.views.fields import TableField
from labeling.voting.queue import cases_left_for
from releases.access import concluded_or_404, evaluation_or_404
from releases.evaluations.lifecycle import (
    MAX_NAME_CHARACTERS,
    Batch,
    SpendsTestCases,
    cancel_evaluation,
    is_concluded,
    start_evaluation,
)
from releases.evaluations.trend import releases_of, trend_chart
from releases.models import Evaluation
from releases.report.build import evaluation_report, report_with_first_few
from releases.report.findings import cancellation_of, note_findings_seen
from releases.report.formats import RENDERERS
from releases.report.schema import EvaluationReport
from releases.review.audits import PRECISIONS, end_audit, usual_audit_size
from releases.review.triage import waiting_for
from releases.watches.lifecycle import starts_in_force
from reports.manifests.staleness import staleness_by_exam

CASES_SHOWN = 8
RELEASES_SHOWN = 30
CONTENT_TYPES = {"json": "application/json", "html": "text/html; charset=utf-8"}


class BatchForm(forms.Form):
    name = forms.CharField(label=_("The release’s name"), max_length=MAX_NAME_CHARACTERS, required=False)
    judge = forms.TypedChoiceField(label=_("Judge"), coerce=int)
    cases = TableField(label=_("The answers"))
    verdicts = TableField(label=_("Its verdicts, if the judge’s are imported"), required=False)
    baseline = forms.TypedChoiceField(label=_("Compare with"), coerce=int, required=False, empty_value=None)
    audit_size = forms.IntegerField(label=_("Cases to audit"), min_value=0)
    spending_cap = forms.FloatField(label=_("Spending cap"), required=False)
    spend_test_cases = forms.BooleanField(required=False)

    def __init__(self, project: Project, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, initial={"audit_size": usual_audit_size(project)}, label_suffix="")
        frozen = list(project.exams.exclude(manifest=None).order_by("manifest"))
        stale = staleness_by_exam(project, frozen)
        is_stale = {exam.version_id: bool(stale[exam.pk]) for exam in frozen}
        titles = {
            False: _("%(judge)s (frozen)"),
            True: _("%(judge)s (stale)"),
            None: _("%(judge)s (uncalibrated)"),
        }
        self.versions: dict[int, JudgeVersion] = {
            one.pk: one for one in project.judgeversions.order_by("-pk")
        }
        standing = project.evaluations.filter(cancellation=None).order_by("-number")
        self.earlier = {one.number: one for one in standing[:RELEASES_SHOWN]}
        judges = sorted(self.versions.values(), key=lambda one: is_stale.get(one.pk, True))
        choices = {
            "judge": [(one.pk, titles[is_stale.get(one.pk)] % {"judge": one}) for one in judges],
            "baseline": [
                ("", _("No earlier release")),
                *((n, f"{n}. {one.name}") for n, one in self.earlier.items()),
            ],
        }
        for name, options in choices.items():
            self.fields[name].choices = options  # type: ignore[attr-defined]

    @property
    def batch(self) -> Batch:
        typed = {
            key: self.cleaned_data[key]
            for key in ("cases", "verdicts", "name", "audit_size", "spend_test_cases")
        }
        return Batch(**typed, baseline=self.earlier.get(self.cleaned_data["baseline"]))


@require_safe
@project_page(*REPORT_READERS)
def history(request: HttpRequest, me: Participant) -> HttpResponse:
    page = Paginator(me.project.evaluations.order_by("-number"), RELEASES_SHOWN).get_page(
        request.GET.get("page")
    )
    releases = releases_of(me.project, [one.number for one in page])
    context = {"me": me, "page": page, "releases": releases[::-1], "chart": trend_chart(me.project, releases)}
    context["watch_starts"] = starts_in_force(me.project)
    return render(request, "releases/history.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def upload(request: HttpRequest, me: Participant) -> HttpResponse:
    form = BatchForm(me.project, *([request.POST, request.FILES] if request.method == "POST" else []))
    form.initial.update({key: request.GET[key] for key in ("name", "audit_size") if key in request.GET})
    may_spend = False
    if form.is_valid():
        version, cap = form.versions[form.cleaned_data["judge"]], form.cleaned_data["spending_cap"]
        try:
            started, notes = start_evaluation(version=version, batch=form.batch, spending_cap=cap, actor=me)
        except Refused as refusal:
            may_spend = isinstance(refusal, SpendsTestCases)
            for problem in str(refusal).splitlines():
                form.add_error(None, problem)
        else:
            for note in notes:
                messages.warning(request, note)
            return redirect("releases:evaluation", me.project.slug, started.number)
    kinds = [version.kind for version in form.versions.values()]
    context = {
        "me": me,
        "form": form,
        "may_spend": may_spend or "spend_test_cases" in request.POST,
        "any_imported": any(one.is_imported for one in kinds),
        "any_called": any(one.can_run and one.has_opinion for one in kinds),
    }
    return render(request, "releases/upload.html", context, status=422 if form.errors else 200)


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def evaluation(request: HttpRequest, me: Participant, evaluation_number: int) -> HttpResponse:
    shown = evaluation_or_404(me, evaluation_number)
    context: dict[str, Any] = {"me": me, "evaluation": shown, "cancelled": cancellation_of(shown)}
    if not is_concluded(shown) and (shown.run or context["cancelled"]):
        context |= {"run": shown.run, "progress": shown.run and progress_of(shown.run)}
        return render(request, "releases/judging.html", context)
    if "HX-Request" in request.headers:
        return HttpResponse(headers={"HX-Refresh": "true"})
    wanted = read_number(request.GET.get("precision", ""))
    precisions = [wanted / 100] if wanted and 0 < wanted < 100 else PRECISIONS
    report, newly_failing = report_with_first_few(shown, CASES_SHOWN, precisions)
    listed = shown.cases.filter(external_id__in=[case.id for case in report.cases])
    reviews = me.project.reviews.filter(case__in=listed).order_by("pk")
    context |= {
        "report": report,
        "failing_count": newly_failing,
        "first_few": f":{CASES_SHOWN}",
        "reviews": {
            review.case_name: review for review in reviews.annotate(case_name=F("case__external_id"))
        },
        "to_review": waiting_for(me, shown).count(),
        "to_label": me.is_expert and cases_left_for(me).filter(case_set=shown.case_set_id).exists(),
        "still_asked": shown.audit_cases.filter(case__status__in=Case.UNSETTLED).count(),
        "latest": shown.decisions.order_by("pk").last(),
    }
    note_findings_seen(me, shown, (report.findings or [])[:CASES_SHOWN])
    return render(request, "releases/evaluation.html", context)


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def download(request: HttpRequest, me: Participant, evaluation_number: int, extension: str) -> HttpResponse:
    shown = concluded_or_404(me, evaluation_number)
    return report_file(me, shown, lambda: evaluation_report(shown), extension)


def report_file(
    me: Participant, shown: Evaluation, build: Callable[[], EvaluationReport], extension: str
) -> HttpResponse:
    """The HTML is for people, and is in the reader's language. The JSON is for scripts."""
    if extension not in CONTENT_TYPES:
        raise Http404
    with in_english() if extension == "json" else nullcontext():
        report = build()
    note_findings_seen(me, shown, report.findings or [])
    name = (
        f"{me.project.slug}-evaluation-{shown.number}{'-decision' if report.as_decided else ''}.{extension}"
    )
    headers = {"Content-Disposition": str(content_disposition_header(True, name))}
    return HttpResponse(RENDERERS[extension](report), CONTENT_TYPES[extension], headers=headers)


@require_POST
@project_page(Role.OWNER)
def cancel(request: HttpRequest, me: Participant, evaluation_number: int) -> HttpResponse:
    chosen = evaluation_or_404(me, evaluation_number)
    try:
        cancel_evaluation(evaluation=chosen, reason=request.POST.get("reason", ""), actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("releases:evaluation", me.project.slug, evaluation_number)


@require_POST
@project_page(Role.OWNER)
def call_off_audit(request: HttpRequest, me: Participant, evaluation_number: int) -> HttpResponse:
    if waiting := end_audit(evaluation=concluded_or_404(me, evaluation_number), actor=me):
        text = ngettext(
            "The audit ends once the %(count)s case that people have begun is settled.",
            "The audit ends once the %(count)s cases that people have begun are settled.",
            waiting,
        )
        messages.warning(request, text % {"count": numeral(waiting)})
    else:
        messages.success(request, gettext("The audit has ended."))
    return redirect("releases:evaluation", me.project.slug, evaluation_number)
