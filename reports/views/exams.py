"""Taking an exam, its report, the ledger, and the manifest."""

from pathlib import Path
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from common.errors import Refused
from common.language.english import in_english
from judging.access import version_or_404
from judging.models import JudgeVersion
from judging.runs.lifecycle import estimate_plan
from judging.runs.progress import progress_of
from judging.views.runs import RunForm
from labeling.access import member_or_404
from labeling.models import Case, Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.projects.backlog import left_to_the_sweep
from labeling.splits.locks import latest_lock
from labeling.views.access import project_page
from reports.access import exam_or_404
from reports.calibration.build import project_report
from reports.canaries.checks import canary_state
from reports.canaries.exporting import export_canaries
from reports.canaries.file import beside
from reports.canaries.wording import too_few_rejected
from reports.exams.fresh_lock import lock_fresh_cases
from reports.exams.seen_cases import used_cases
from reports.exams.sittings import (
    NoLock,
    calls_left,
    exam_plan,
    exam_report,
    lock_to_sit,
    open_sittings,
    reason_given_before,
    sittings_under_way,
    start_exam,
)
from reports.exams.spent_cases import (
    corrections_since,
    cost_of_exam,
    state_in_words,
    use_of,
    way_to_fresh_cases,
)
from reports.manifests.conditions import exam_to_freeze
from reports.manifests.freezing import (
    begin_freezing,
    checks_for_freezing,
    is_being_frozen,
    offer_for,
    unwatched,
    why_not_made,
)
from reports.manifests.provisional import proved_by, why_not_provisional
from reports.manifests.staleness import staleness_by_exam
from reports.models import Exam, Manifest
from reports.views.calibration import CONTENT_TYPES, as_download
from reports.views.next_actions import next_actions
from stats.budgets import Outcome


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(*REPORT_READERS)
def sit(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version, slug = version_or_404(me, name, number), me.project.slug
    context: dict[str, Any] = {"me": me, "version": version, "reason": request.POST.get("reason", "")}
    if request.method == "POST":
        member_or_404(request.user, slug, Role.OWNER)
        try:
            limits = {
                key: RunForm.read(request.POST).cleaned_data[key] for key in ("concurrency", "spending_cap")
            }
            sitting = start_exam(
                version=version,
                override_reason=context["reason"],
                close="close" in request.POST,
                actor=me,
                **limits,
            )
        except Refused as refusal:
            context["error"] = str(refusal)
        else:
            if sitting.run and sitting.run.is_running:
                return redirect("judging:run", slug, sitting.run.pk)
    if exam := version.exams.filter(lock=latest_lock(me.project)).first():
        return redirect("reports:exam", slug, exam.number)
    context |= _before_the_exam(version) | {"earlier": version.exams.order_by("-number")}
    return render(request, "reports/sit.html", context, status=422 if "error" in context else 200)


@require_safe
@project_page(*REPORT_READERS)
def exam(request: HttpRequest, me: Participant, exam_number: int) -> HttpResponse:
    shown = exam_or_404(me, exam_number)
    making = _making_canaries(shown)
    if "HX-Request" in request.headers:
        if making:
            return render(request, "reports/_making_canaries.html", {"me": me, "making": making})
        return HttpResponse(headers={"HX-Refresh": "true"})
    context: dict[str, Any] = {
        "me": me,
        "version": shown.version,
        "exam": shown,
        "report": exam_report(shown),
    }
    if me.is_owner:
        context["actions"] = next_actions(context["report"], shown.version)
    if shown.lock == latest_lock(me.project):
        context["state"] = state_in_words(use_of(shown.lock))
    context["corrected_since"] = len(corrections_since(shown.lock))
    if frozen := Manifest.objects.filter(exam=shown).first():
        # Like the report's reasons for being stale, which may include its sentence.
        with in_english():
            context |= {"manifest": frozen, "canaries": canary_state(frozen)}
        context["unwatched"] = [too_few_rejected(judge) for judge in unwatched(frozen)]
    elif making:
        context["making"] = making
    else:
        try:
            context["can_freeze"] = exam_to_freeze(shown.version, provisional=True) == shown
        except Refused as refusal:
            context["obstacle"] = str(refusal)
        if context.get("can_freeze") and me.is_owner:
            context |= {"offer": offer_for(shown), "not_made": why_not_made(shown)}
        if shown.outcome == Outcome.NOT_ENOUGH_EVIDENCE and not why_not_provisional(context["report"]):
            context["would_prove"] = proved_by(context["report"])
    return render(request, "reports/exam.html", context)


@require_safe
@project_page(*REPORT_READERS)
def download(request: HttpRequest, me: Participant, exam_number: int, extension: str) -> HttpResponse:
    if extension not in CONTENT_TYPES:
        raise Http404
    return as_download(
        exam_report(exam_or_404(me, exam_number)), f"{me.project.slug}-exam-{exam_number}", extension
    )


@require_POST
@project_page(Role.OWNER)
def take_freeze(request: HttpRequest, me: Participant, exam_number: int) -> HttpResponse:
    version = exam_or_404(me, exam_number).version
    try:
        taken = begin_freezing(
            version=version,
            provisional="provisional" in request.POST,
            # The tick, if there is one, comes after a hidden "no".
            canaries=request.POST.get("canaries") != "no",
            actor=me,
        )
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("reports:exam", me.project.slug, exam_number)
    return redirect("reports:exam", me.project.slug, taken.number)


@require_safe
@project_page(*REPORT_READERS)
def manifest(request: HttpRequest, me: Participant, exam_number: int) -> HttpResponse:
    frozen = get_object_or_404(me.project.manifests, exam__number=exam_number)
    return _as_attachment(frozen.text, _file_name(frozen))


@require_safe
@project_page(*REPORT_READERS)
def canaries(request: HttpRequest, me: Participant, exam_number: int) -> HttpResponse:
    frozen = get_object_or_404(me.project.manifests, exam__number=exam_number)
    try:
        return _as_attachment(export_canaries(manifest=frozen, reader=me), beside(_file_name(frozen)))
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("reports:exam", me.project.slug, exam_number)


@require_safe
@project_page(*REPORT_READERS)
def ledger(request: HttpRequest, me: Participant) -> HttpResponse:
    project, lock = me.project, latest_lock(me.project)
    exams = project.exams.select_related("version", "manifest").order_by("-number")
    listed = list(exams.prefetch_related("readings", "project__participants", "version__exams"))
    with in_english():
        stale = staleness_by_exam(project, listed)
    context: dict[str, Any] = {
        "me": me,
        "lock": lock,
        "rows": [(one, exam_report(one, stale.get(one.pk, []))) for one in listed],
        "unfinished": open_sittings(project).select_related("version", "lock", "run").order_by("-pk"),
    }
    if lock:
        use = use_of(lock)
        context |= {
            "use": use,
            "state": state_in_words(use),
            "way_to_fresh": way_to_fresh_cases(lock),
            "used": len(used_cases(project)) if me.is_owner else 0,
            "reserve": project.cases.filter(split=Case.Split.RESERVE).count(),
        }
    return render(request, "reports/ledger.html", context)


@require_POST
@project_page(Role.OWNER)
def renew(request: HttpRequest, me: Participant) -> HttpResponse:
    try:
        with left_to_the_sweep():
            lock = lock_fresh_cases(project=me.project, use_reserve="reserve" in request.POST, actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, _("Lock %(number)d holds the fresh test cases.") % {"number": lock.number})
    return redirect("reports:ledger", me.project.slug)


def _before_the_exam(version: JudgeVersion) -> dict[str, Any]:
    try:
        lock = lock_to_sit(version)
        estimate = estimate_plan(exam_plan(version, lock)) if version.kind.can_run else None
    except Refused as refusal:
        return {"refusal": str(refusal), "needs_lock": isinstance(refusal, NoLock)}
    use = use_of(lock, version)
    is_open = open_sittings(version.project).filter(version=version, lock=lock).exists()
    return {
        "lock": lock,
        "estimate": estimate,
        "calls_left": calls_left(version, lock) if is_open else None,
        "wear": use.wear,
        "earlier_reason": reason_given_before(version, lock, use.wear),
        "cost": cost_of_exam(use),
        "way_to_fresh": way_to_fresh_cases(lock),
        "under_way": sittings_under_way(version.project).exclude(run=None).first(),
        "report": project_report(version),
    }


def _making_canaries(shown: Exam) -> dict[str, Any] | None:
    if not is_being_frozen(shown):
        return None
    each = {check.run: progress_of(check.run) for check in checks_for_freezing(shown)}
    return {
        "done": sum(one.done for one in each.values()),
        "total": sum(one.total for one in each.values()),
        "running": {run: progress for run, progress in each.items() if run.is_running},
    }


def _file_name(frozen: Manifest) -> Path:
    version = frozen.exam.version
    return Path(f"{version.name}-{version.number}.manifest.json")


def _as_attachment(text: str, name: Path) -> HttpResponse:
    disposition = content_disposition_header(True, str(name))
    return HttpResponse(text, "application/json", headers={"Content-Disposition": str(disposition)})
