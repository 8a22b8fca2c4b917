"""Starting a run, and following it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from common.errors import Refused
from common.language.punctuation import captioned
from judging.access import version_or_404
from judging.judges.previews import trial_results
from judging.judges.versions import follow_source
from judging.models import JudgeVersion, Run
from judging.runs.lifecycle import resume_run, stop_run
from judging.runs.plans import TRIAL_CASES, Plan
from judging.runs.progress import progress_of
from judging.runs.split_first import forecast_run, launch_run
from judging.views.split_offer import offer_to_split
from judging.wording import advice_on, split_in_words
from labeling.models import Participant, Role
from labeling.views.access import project_page

STARTED_HERE = (Run.Purpose.DEV, Run.Purpose.TRIAL, Run.Purpose.RETRY, Run.Purpose.PROBE)


class RunForm(forms.Form):
    purpose = forms.ChoiceField(
        label=gettext_lazy("Kind of run"),
        choices=[choice for choice in Run.Purpose.choices if choice[0] in STARTED_HERE],
        required=False,
    )
    size = forms.IntegerField(label=gettext_lazy("Repeats"), required=False)
    all = forms.BooleanField(required=False)
    concurrency = forms.IntegerField(label=gettext_lazy("Calls at a time"), required=False)
    spending_cap = forms.FloatField(label=gettext_lazy("Spending cap"), required=False)

    @classmethod
    def read(cls, data: QueryDict) -> "RunForm":
        form = cls(data)
        if not form.is_valid():
            raise Refused(
                " ".join(captioned(form[name].label, errors[0]) for name, errors in form.errors.items()),
                "bad_form",
            )
        return form

    def plan(self, version: JudgeVersion) -> Plan:
        return Plan(
            version, Run.Purpose(self.cleaned_data["purpose"] or Run.Purpose.DEV), self.cleaned_data["size"]
        )


@require_safe
@project_page(Role.OWNER)
def estimate(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    try:
        context: dict[str, object] = vars(forecast_run(RunForm.read(request.GET).plan(version)))
    except Refused as refusal:
        context = {"refusal": str(refusal)}
    return render(request, "judging/_estimate.html", context)


@require_POST
@project_page(Role.OWNER)
def start(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    try:
        form = RunForm.read(request.POST)
        limits = {key: form.cleaned_data[key] for key in ("concurrency", "spending_cap")}
        version = follow_source(version, actor=me)
        plan, number = form.plan(version), version.number
        launch = launch_run(plan, all_cases=form.cleaned_data["all"], actor=me, **limits)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        if launch.placed:
            messages.success(request, split_in_words(launch.placed))
        if launch.run:
            return redirect("judging:run", me.project.slug, launch.run.pk)
        if plan.purpose == Run.Purpose.TRIAL:
            return redirect("judging:trial", me.project.slug, name, number)
        messages.info(request, _("This version has already given all of those verdicts."))
    return redirect("judging:version", me.project.slug, name, number)


@require_safe
@project_page(Role.OWNER)
def follow(request: HttpRequest, me: Participant, run_id: int) -> HttpResponse:
    run = _run_or_404(me, run_id)
    progress = progress_of(run)
    context = {
        "me": me,
        "run": run,
        "version": run.version,
        "progress": progress,
        "at_a_time": run.connection and min(run.concurrency, run.connection.concurrency),
        "advice": advice_on(run, progress),
    }
    if run.purpose == Run.Purpose.TRIAL and not run.is_running:
        context["tried"] = trial_results(run.version, TRIAL_CASES, reader=me)
    return render(request, "judging/run.html", context)


@require_safe
@project_page(Role.OWNER)
def trial(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version = version_or_404(me, name, number)
    if offer := offer_to_split(request, me, [version]):
        return offer
    context = {"me": me, "version": version, "tried": trial_results(version, TRIAL_CASES, reader=me)}
    return render(request, "judging/trial.html", context)


@require_POST
@project_page(Role.OWNER)
def stop(request: HttpRequest, me: Participant, run_id: int) -> HttpResponse:
    stop_run(run=_run_or_404(me, run_id), actor=me)
    return redirect("judging:run", me.project.slug, run_id)


@require_POST
@project_page(Role.OWNER)
def resume(request: HttpRequest, me: Participant, run_id: int) -> HttpResponse:
    run = _run_or_404(me, run_id)
    try:
        resume_run(run=run, spending_cap=RunForm.read(request.POST).cleaned_data["spending_cap"], actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("judging:run", me.project.slug, run_id)


def _run_or_404(me: Participant, run_id: int) -> Run:
    return get_object_or_404(Run, version__project=me.project, parent=None, pk=run_id)
