import json
from typing import Any

from django.contrib import messages
from django.db.models import BigIntegerField, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import replace_url

from common.db.prepared import Given, prepared
from common.errors import Conflict, Refused
from common.text import read_whole_number
from labeling.access import signed_in
from labeling.models import Assignment, Participant, Role
from labeling.notes.tags import TagNames
from labeling.views.access import project_page
from labeling.views.ballot_form import draft_key, posted_answers, posted_evidence, posted_steps, questions_of
from labeling.visibility import blind_view
from labeling.voting.amendments import amend_vote, ballot_to_amend, latest_vote, why_final
from labeling.voting.ballots import Ballot
from labeling.voting.queue import (
    assignment_of,
    count_reserved,
    count_votes_cast,
    next_assignment,
    skip_assignment,
    submit_vote,
)


@require_GET
@never_cache
@project_page(Role.EXPERT)
def label(request: HttpRequest, me: Participant) -> HttpResponse:
    return _next_case(request, me)


@require_POST
@project_page(Role.EXPERT)
def vote(request: HttpRequest, me: Participant, assignment_id: int) -> HttpResponse:
    assignment = assignment_of(signed_in(request.user), assignment_id)
    if assignment is None or assignment.expert != me:
        raise Http404
    assignment.expert = me
    ballot = Ballot.of(assignment)
    try:
        _vote, is_new = submit_vote(assignment=assignment, **_posted(request, ballot))
    except Conflict as conflict:
        messages.warning(request, str(conflict))
        return _go_on(request, me)
    except Refused as refusal:
        return _show(request, me, assignment, ballot, _posted(request, ballot), error=str(refusal))
    # The form says how many came before, since counting takes longer with every vote. It is only shown.
    before = read_whole_number(request.POST.get("votes_cast", "")) if is_new else None
    return _go_on(request, me, None if before is None else before + 1)


@require_POST
@project_page(Role.EXPERT)
def skip_or_flag(request: HttpRequest, me: Participant, assignment_id: int) -> HttpResponse:
    assignment = get_object_or_404(me.assignments, pk=assignment_id)
    broken = "broken" in request.POST
    try:
        skip_assignment(assignment=assignment, reason=request.POST.get("reason", ""), broken=broken)
    except Refused as refusal:
        messages.warning(request, str(refusal))
    return _go_on(request, me)


@require_http_methods(["GET", "POST"])
@never_cache
@project_page(Role.EXPERT)
def amend(request: HttpRequest, me: Participant, assignment_id: int) -> HttpResponse:
    assignment = get_object_or_404(me.assignments, pk=assignment_id, state=Assignment.State.VOTED)
    cast = latest_vote(assignment)
    ballot = ballot_to_amend(assignment, cast)
    filled = {
        "answers": ballot.shown_answers(cast.answers),
        "note": cast.note,
        "tags": ", ".join(TagNames(me.project).of(cast.tags)),
        "evidence": ballot.shown_evidence(cast.evidence),
        "step": ballot.shown_steps(cast.wrong_steps),
    }
    error = ""
    if request.method == "POST":
        try:
            amended = amend_vote(assignment=assignment, **_posted(request, ballot))
        except Conflict as conflict:
            messages.warning(request, str(conflict))
            return _go_on(request, me)
        except Refused as refusal:
            filled, error = _posted(request, ballot), str(refusal)
        else:
            if amended != cast:
                messages.success(request, _("Your vote is amended."))
            return _go_on(request, me)
    final = why_final(cast, assignment.case)
    return _show(request, me, assignment, ballot, filled, error=error, amending=cast.revision, final=final)


def _posted(request: HttpRequest, ballot: Ballot) -> dict[str, Any]:
    form = request.POST
    return {
        "answers": posted_answers(ballot, form),
        "note": form.get("note", ""),
        "tags": form.get("tags", ""),
        "evidence": posted_evidence(form),
        "step": posted_steps(form),
    }


def _go_on(request: HttpRequest, me: Participant, votes_cast: int | None = None) -> HttpResponse:
    if "HX-Request" in request.headers:
        return _next_case(request, me, votes_cast)
    return redirect("labeling:label", me.project.slug)


def _next_case(request: HttpRequest, me: Participant, votes_cast: int | None = None) -> HttpResponse:
    if assignment := next_assignment(me):
        return _show(request, me, assignment, Ballot.of(assignment), {}, votes_cast=votes_cast)
    return _render(request, me, {"reserved": count_reserved(me), "previous": _voted_before(me, None)})


def _show(
    request: HttpRequest,
    me: Participant,
    assignment: Assignment,
    ballot: Ballot,
    filled: dict[str, Any],
    *,
    error: str = "",
    amending: int = 0,
    final: str | None = None,
    votes_cast: int | None = None,
) -> HttpResponse:
    """`amending` is the revision shown. The template gets no model, so it has nothing else to leak."""
    evidence, questions = filled.get("evidence"), questions_of(ballot, filled.get("answers"))
    context = {
        "assignment_id": assignment.pk,
        "case": blind_view(assignment.case, me.project, ballot),
        "rubric": ballot.rubric,
        "questions": questions,
        "asked_again": len(ballot.questions) < len(ballot.rubric.questions) and not amending,
        "note": filled.get("note", ""),
        "tags": filled.get("tags", ""),
        "has_tag_key": not any(option.key == "t" for question in questions for option in question.options),
        "evidence": json.dumps(evidence if isinstance(evidence, list) else []),
        "own_steps": filled.get("step"),
        "draft": draft_key(request, "vote", assignment.pk, amending),
        "previous": _voted_before(me, assignment if amending else None),
        "amending": amending,
        "final": final,
        "error": error,
        "votes_cast": votes_cast,
    }
    return _render(request, me, context)


def _voted_before(me: Participant, assignment: Assignment | None) -> int | None:
    before = assignment.pk if assignment else BigIntegerField.MAX_BIGINT
    return next(iter(_last_voted(expert=me.pk, before=before)), None)


@prepared
def _last_voted(expert: Given, before: Given) -> QuerySet[Assignment, int]:
    voted = Assignment.objects.filter(expert=expert, state=Assignment.State.VOTED, pk__lt=before)
    return voted.order_by("-pk").values_list("pk", flat=True)[:1]


def _render(request: HttpRequest, me: Participant, context: dict[str, Any]) -> HttpResponse:
    context |= {"me": me, "votes_cast": context.get("votes_cast") or count_votes_cast(me)}
    status = 422 if context.get("error") else 200
    if "HX-Request" not in request.headers:
        return render(request, "labeling/label.html", context, status=status)
    # So that a reload shows the same case.
    address = request.path if context.get("amending") else reverse("labeling:label", args=[me.project.slug])
    return replace_url(render(request, "labeling/_workbench.html", context, status=status), address)
