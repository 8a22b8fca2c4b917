from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from judging.models import JudgeVersion, Run
from judging.runs import active_run, cases_to_judge, progress_of, start_run, stop_run
from judging.versions import verdicts_of
from labeling.errors import Refused
from labeling.models import Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from labeling.visibility import is_split, tuning_cases


def version_or_404(me: Participant, name: str, number: int) -> JudgeVersion:
    return get_object_or_404(me.project.judgeversions, name=name, number=number)


@require_safe
@project_page(*REPORT_READERS)
def judges(request: HttpRequest, me: Participant) -> HttpResponse:
    cases = tuning_cases(me.project)
    rows = [
        {"version": version, "has_verdicts": verdicts_of(version).filter(case__in=cases).exists()}
        | (
            {"run": active_run(version), "left": cases_to_judge(version).count()}
            if version.definition.connection
            else {}
        )
        for version in me.project.judgeversions.order_by("name", "-number")
    ]
    context = {"me": me, "rows": rows, "is_split": is_split(me.project), "case_count": cases.count()}
    return render(request, "judging/judges.html", context)


@require_POST
@project_page(Role.OWNER)
def start(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    try:
        run = start_run(version=version_or_404(me, name, number), actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        if run:
            return redirect("judging:run", me.project.slug, run.pk)
        messages.info(request, _("Every case already has a verdict from this version."))
    return redirect("judging:judges", me.project.slug)


@require_safe
@project_page(Role.OWNER)
def follow(request: HttpRequest, me: Participant, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, version__project=me.project, pk=run_id)
    return render(request, "judging/run.html", {"me": me, "run": run, "progress": progress_of(run)})


@require_POST
@project_page(Role.OWNER)
def stop(request: HttpRequest, me: Participant, run_id: int) -> HttpResponse:
    stop_run(run=get_object_or_404(Run, version__project=me.project, pk=run_id), actor=me)
    return redirect("judging:run", me.project.slug, run_id)
