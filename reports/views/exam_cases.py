"""An exam's single cases. Every page here goes through `opened_cases`, or else asks to open them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from common.errors import Refused
from labeling.models import Participant
from labeling.splits.locks import latest_lock
from labeling.views.access import View, project_page
from reports.access import exam_or_404
from reports.calibration.scored_cases import ScoredCase
from reports.exams.false_accepts import (
    READERS,
    has_opened,
    latest_readings,
    open_exam,
    opened_cases,
    record_reading,
)
from reports.exams.seen_cases import ids_in
from reports.exams.spent_cases import use_of, way_to_fresh_cases
from reports.models import Exam, Reading
from reports.views.selections import judged_case, listing


def _behind_opening(view: Callable[[HttpRequest, Participant, Exam, list[ScoredCase]], HttpResponse]) -> View:
    @wraps(view)
    def page(request: HttpRequest, me: Participant, exam_number: int) -> HttpResponse:
        exam = exam_or_404(me, exam_number)
        if has_opened(exam, me):
            return view(request, me, exam, opened_cases(exam, me))
        lock = latest_lock(me.project) or exam.lock
        context = {
            "me": me,
            "version": exam.version,
            "exam": exam,
            "is_spent": bool(use_of(lock).wear) or ids_in(lock).isdisjoint(ids_in(exam.lock)),
            "way_to_fresh": way_to_fresh_cases(lock),
            "to_review": request.resolver_match and request.resolver_match.url_name == "review",
        }
        return render(request, "reports/open_exam.html", context)

    return project_page(*READERS)(page)


@require_POST
@project_page(*READERS)
def open_cases(request: HttpRequest, me: Participant, exam_number: int) -> HttpResponse:
    open_exam(exam=exam_or_404(me, exam_number), reader=me)
    return redirect(
        "reports:review" if "review" in request.POST else "reports:exam_cases", me.project.slug, exam_number
    )


@require_safe
@_behind_opening
def cases(request: HttpRequest, me: Participant, exam: Exam, opened: list[ScoredCase]) -> HttpResponse:
    context = {"me": me, "version": exam.version, "exam": exam, "case_url": _review_url(exam)}
    return render(
        request,
        "reports/cases.html",
        context | listing(request, me, opened, exam.version, exam.lock.rubric_version),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@_behind_opening
def review(request: HttpRequest, me: Participant, exam: Exam, opened: list[ScoredCase]) -> HttpResponse:
    """The case that is asked for by its id, or else the next false accept that nobody has read."""
    readings = latest_readings(exam)
    unread = [case for case in opened if case.cell == "fp" and case.pk not in readings]
    wanted = [case for case in opened if case.id == request.GET["id"]] if "id" in request.GET else unread
    if not wanted:
        if "id" in request.GET:
            raise Http404
        if len(readings) < len(exam.false_accepts):
            messages.info(
                request, _("The other false accepts can be read once their labels are settled again.")
            )
        return redirect("reports:exam", me.project.slug, exam.number)

    case, last = wanted[0], readings.get(wanted[0].pk)
    form: dict[str, Any] = {key: request.POST.get(key, getattr(last, key, "")) for key in ("cause", "note")}
    if request.method == "POST":
        try:
            if "id" not in request.GET:
                raise Refused(_("Say which case this is about."), "no_such_case")
            record_reading(exam=exam, case_id=case.pk, reader=me, **form)
        except Refused as refusal:
            form["error"] = str(refusal)
        else:
            return redirect(_review_url(exam))
    context = {
        "exam": exam,
        "form": form,
        "causes": Reading.Cause.choices,
        "unread": len(unread),
        "reading": last,
    }
    return render(
        request,
        "reports/case.html",
        judged_case(me, exam.version, case) | context,
        status=422 if "error" in form else 200,
    )


def _review_url(exam: Exam) -> str:
    return reverse("reports:review", args=[exam.project.slug, exam.number])
