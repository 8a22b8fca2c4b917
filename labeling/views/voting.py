from collections.abc import Mapping

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from labeling.errors import Conflict, Refused
from labeling.models import Assignment, Participant, Role
from labeling.queue import count_reserved, next_assignment, submit_vote
from labeling.views.access import project_page
from labeling.views.answers import posted_answers, questions_of
from labeling.visibility import blind_view


@require_GET
@never_cache
@project_page(Role.EXPERT)
def label(request: HttpRequest, me: Participant) -> HttpResponse:
    return _workbench(request, me, next_assignment(me))


@require_POST
@project_page(Role.EXPERT)
def vote(request: HttpRequest, me: Participant, assignment_id: int) -> HttpResponse:
    assignment = get_object_or_404(me.assignments, pk=assignment_id)
    answers, note = posted_answers(me.project.rubric, request.POST), request.POST.get("note", "")
    try:
        submit_vote(assignment=assignment, answers=answers, note=note)
    except Conflict as conflict:
        messages.warning(request, str(conflict))
    except Refused as refusal:
        return _workbench(request, me, assignment, answers=answers, note=note, error=str(refusal))
    if "HX-Request" not in request.headers:
        return redirect("labeling:label", me.project.slug)
    return _workbench(request, me, next_assignment(me))


def _workbench(
    request: HttpRequest,
    me: Participant,
    assignment: Assignment | None,
    *,
    answers: Mapping[str, str] | None = None,
    note: str = "",
    error: str = "",
) -> HttpResponse:
    # The template gets the blind view and no model, so it has nothing else to leak.
    context = {
        "me": me,
        "assignment_id": assignment and assignment.pk,
        "case": assignment and blind_view(assignment.case, me.project),
        "reserved": 0 if assignment else count_reserved(me),
        "votes_cast": me.votes.count(),
        "questions": questions_of(me.project.rubric, answers),
        "note": note,
        "error": error,
    }
    template = "labeling/_workbench.html" if "HX-Request" in request.headers else "labeling/label.html"
    return render(request, template, context, status=422 if error else 200)
