"""Reading the rubric and its versions, and editing it beside a preview of the labeling screen."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from common.errors import Refused
from common.text import read_whole_number
from labeling.models import Participant, Role
from labeling.rubrics.definition import Rubric
from labeling.rubrics.versions import changes_between, diff_lines, revise_rubric, rubric_file
from labeling.views.access import project_page
from labeling.views.ballot_form import questions_of
from labeling.voting.ballots import Ballot


@require_safe
@project_page(*Role)
def current(request: HttpRequest, me: Participant) -> HttpResponse:
    context = {
        "me": me,
        "rubric": me.project.rubric,
        "versions": me.project.rubricversions.order_by("-number"),
    }
    return render(request, "labeling/rubric.html", context)


@require_safe
@project_page(*Role)
def version(request: HttpRequest, me: Participant, number: int) -> HttpResponse:
    shown = get_object_or_404(me.project.rubricversions, number=number)
    before = me.project.rubricversions.filter(number=number - 1).first()
    context = {
        "me": me,
        "version": shown,
        "diff": diff_lines(before.source, shown.source) if before else None,
        "asked_again": sorted(
            {shown.rubric.topic_of(name) for name, since in shown.meanings.items() if since == number}
        ),
    }
    return render(request, "labeling/rubric_version.html", context)


@require_POST
@project_page(Role.OWNER)
def preview(request: HttpRequest, me: Participant) -> HttpResponse:
    return render(request, "labeling/_rubric_preview.html", _preview(me, _posted_source(request)))


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def edit(request: HttpRequest, me: Participant) -> HttpResponse:
    """Two steps: write it, then say from the diff what kind of change it is."""
    project, form = me.project, request.POST
    source = _posted_source(request) if "source" in form else project.rubric_version.source
    replaces = read_whole_number(form.get("replaces", "")) or project.rubric_version.number
    context = _preview(me, source) | {"source": source, "replaces": replaces}
    step = form.get("step")
    if step not in ("review", "save") or context.get("problems"):
        return render(
            request, "labeling/rubric_edit.html", context, status=422 if context.get("problems") else 200
        )

    if step == "save":
        try:
            saved = revise_rubric(
                owner=me,
                file=rubric_file(source),
                replaces=replaces,
                reason=form.get("reason", ""),
                new_meaning=form.getlist("new_meaning"),
            )
        except Refused as refusal:
            context["error"] = str(refusal)
        else:
            messages.success(request, _("The rubric is now at version %d.") % saved.number)
            return redirect("labeling:rubric_version", project.slug, saved.number)
    elif replaces != project.rubric_version.number:
        context["error"] = _(
            "Someone changed the rubric while you were editing. Check that you undo none of that."
        )
    context |= {
        "replaces": project.rubric_version.number,
        "diff": diff_lines(project.rubric_version.source, source),
        "changes": changes_between(project.rubric, context["rubric"]),
        "is_in_use": project.votes.exists() or project.rulings.exists(),
        "reason": form.get("reason", ""),
        "new_meaning": form.getlist("new_meaning"),
    }
    return render(request, "labeling/rubric_review.html", context, status=422 if "error" in context else 200)


def _posted_source(request: HttpRequest) -> str:
    # A browser sends every line break of a text area as CR LF.
    return request.POST.get("source", "").replace("\r\n", "\n")


def _preview(me: Participant, source: str) -> dict[str, Any]:
    """On a made-up case: a real one could be one that this owner has yet to vote on."""
    try:
        rubric = Rubric.parse(rubric_file(source))
        changes_between(me.project.rubric, rubric)
    except Refused as refusal:
        return {"me": me, "problems": str(refusal).splitlines()}
    ballot = Ballot(rubric, candidate_first=False if rubric.is_pairwise else None)
    content = {"input": _("The case's input is shown here.")} | dict.fromkeys(
        rubric.answer_fields, _("And an answer here.")
    )
    return {
        "me": me,
        "rubric": rubric,
        "case": ballot.shown_content(content),
        "questions": questions_of(ballot),
    }
