"""One dispute: its votes, its discussion and the ruling on it."""

import json
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect, replace_url

from common.errors import Conflict, Refused
from common.text import read_whole_number
from labeling.disputes import adjudication
from labeling.disputes.case_history import CaseHistory
from labeling.disputes.discussion import agreed_answers, comment, may_discuss, open_to_read
from labeling.disputes.visits import hand_out_dispute, held_by_another, record_visit
from labeling.models import Case, Cause, Participant, Proposal, Role
from labeling.splits.locks import is_locked
from labeling.views.access import project_page
from labeling.views.ballot_form import draft_key, posted_answers, posted_steps, questions_of
from labeling.views.cases import may_doubt
from labeling.visibility import blind_view

PEOPLE = (Role.ADJUDICATOR, Role.EXPERT)


@require_http_methods(["GET", "POST"])
@never_cache
@project_page(*PEOPLE)
def dispute(request: HttpRequest, me: Participant, case_id: int) -> HttpResponse:
    if _was_withdrawn(request, me, case_id):
        return redirect("labeling:disputes", me.project.slug)
    case = get_object_or_404(me.project.asked_cases, pk=case_id)
    if _has_gone_back(me, case):
        messages.warning(
            request,
            _("That case has gone back to the experts, so your ruling was not recorded.")
            if request.method == "POST"
            else _("That case has gone back to the experts."),
        )
        return _next_dispute(request, me, case)
    _check_access(me, case)
    if request.method == "GET":
        return _show(request, me, case)

    form = request.POST
    typed: dict[str, Any] = {
        "answers": posted_answers(adjudication.ballot_for_ruling(me.project, case), form),
        "reason": form.get("reason", ""),
        "cause": form.get("cause", ""),
        "excluded": "excluded" in form,
        "step": posted_steps(form),
    }
    try:
        decision = adjudication.rule(case=case, adjudicator=me, seen=form.get("seen"), **typed)
    except Refused as refusal:
        case.refresh_from_db()
        _check_access(me, case)
        if refusal.code == "new_comment":
            return _show(request, me, case, typed, str(refusal), status=409)
        if not isinstance(refusal, Conflict):
            return _show(request, me, case, typed, str(refusal), status=422)
        # The form now starts from what stands, and has no cause, so that it cannot be sent again unread.
        return _show(request, me, case, {"reason": typed["reason"], "cause": ""}, str(refusal), status=409)
    if isinstance(decision, Proposal):
        messages.success(
            request, _("Proposal recorded. It becomes the ruling once a second person confirms it.")
        )
    else:
        messages.success(request, _("Ruling recorded. The votes stay as they were."))
    return _next_dispute(request, me, case)


@require_GET
@never_cache
@project_page(*PEOPLE)
def next_dispute(request: HttpRequest, me: Participant) -> HttpResponse:
    """It is chosen at the click, so that two people who start from the same list get one each."""
    passed = adjudication.rulable_by(me).filter(pk=read_whole_number(request.GET.get("after", "")) or 0)
    return _next_dispute(request, me, passed.first())


@require_POST
@project_page(*PEOPLE)
def add_comment(request: HttpRequest, me: Participant, case_id: int) -> HttpResponse:
    if _was_withdrawn(request, me, case_id):
        return redirect("labeling:disputes", me.project.slug)
    case = get_object_or_404(me.project.asked_cases, pk=case_id)
    if _has_gone_back(me, case):
        messages.warning(request, _("That case has gone back to the experts, so your comment was not added."))
        return _next_dispute(request, me, case)
    _check_access(me, case)
    try:
        comment(case=case, author=me, text=request.POST.get("text", ""))
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(reverse("labeling:dispute", args=[me.project.slug, case.pk]) + "#discussion")


@require_POST
@project_page(*PEOPLE)
def dismiss_flag(request: HttpRequest, me: Participant, case_id: int) -> HttpResponse:
    if _was_withdrawn(request, me, case_id):
        return redirect("labeling:disputes", me.project.slug)
    case = get_object_or_404(me.project.asked_cases, pk=case_id)
    if _has_gone_back(me, case):
        messages.info(request, _("That case has already gone back to the experts."))
        return _next_dispute(request, me, case)
    _check_access(me, case)
    try:
        adjudication.dismiss_flag(case=case, adjudicator=me, reason=request.POST.get("reason", ""))
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("labeling:dispute", me.project.slug, case.pk)
    messages.success(request, _("The flag is dismissed."))
    return _next_dispute(request, me, case)


def _was_withdrawn(request: HttpRequest, me: Participant, case_id: int) -> bool:
    """Says so, but only to someone who has had its page open."""
    gone = me.project.every_case.filter(pk=case_id, is_withdrawn=True, visits__participant=me).exists()
    if gone:
        messages.warning(request, _("That case has been withdrawn or corrected, so nothing was recorded."))
    return gone


def _has_gone_back(me: Participant, case: Case) -> bool:
    """Its page may still be open in this person's browser, who is then owed more than a 404."""
    if case.status != Case.Status.OPEN or case.opened_at is None:
        return False
    return me.settles_disputes or case.sightings.filter(participant=me).exists()


def _check_access(me: Participant, case: Case) -> None:
    if not may_discuss(me, case):
        raise Http404


def _show(
    request: HttpRequest,
    me: Participant,
    case: Case,
    typed: dict[str, Any] | None = None,
    error: str = "",
    status: int = 200,
) -> HttpResponse:
    project = me.project
    if may_rule := open_to_read(me, case):
        _check_access(me, case)
    is_taken = record_visit(me, case)
    seen = adjudication.state_of(project, case)
    ballot = adjudication.ballot_for_ruling(project, case)
    case_history = CaseHistory(case, me, ballot, named=False)
    stances = case_history.stances()
    agreed = agreed_answers(project, case)

    proposal = adjudication.pending_proposal(project, case)
    typed = typed or {}
    if proposal:
        proposed = {name: getattr(proposal, name) for name in ("reason", "cause", "excluded")}
        proposed |= {
            "answers": ballot.shown_answers(proposal.answers),
            "step": ballot.shown_steps(proposal.wrong_steps),
        }
        typed = proposed | typed
    needs_confirming = adjudication.needs_confirming(me, case)
    context = {
        "me": me,
        "case_id": case.pk,
        "case": blind_view(case, project, ballot),
        "rubric": project.rubric,
        "why": case.get_dispute_display() if case.dispute else case.get_status_display(),
        "waiting_for_ruling": case.status == Case.Status.DISPUTED,
        "flagged": case.dispute == Case.Dispute.FLAGGED,
        "label": ballot.shown_answers(case.label or {}),
        "stances": stances,
        "steps_named": case_history.steps_named() if case.parts.conversations else [],
        "own_steps": typed.get("step"),
        "marked": json.dumps([item for stance in stances for item in stance.evidence]),
        "history": case_history.history(with_votes=False),
        "agreed": agreed,
        "questions": questions_of(
            ballot, typed.get("answers") or agreed, [stance.answers for stance in stances]
        ),
        "typed": typed,
        "causes": Cause.choices,
        "seen": seen,
        "draft": draft_key(request, "ruling", case.pk, adjudication.standing_digest(project, case)),
        "comment_draft": draft_key(request, "comment", case.pk),
        "may_rule": may_rule,
        "locked": is_locked(project, case),
        "may_doubt": may_doubt(me, case),
        "needs_confirming": needs_confirming,
        "proposal_is_mine": proposal and proposal.author_id == me.pk and needs_confirming,
        "proposal_to_confirm": proposal and proposal.author_id != me.pk,
        "waiting": adjudication.disputes_for(me).count(),
        "has_next": adjudication.disputes_for(me).exclude(pk=case.pk).exists(),
        "is_taken": is_taken,
        "sides_swapped": project.rubric.is_pairwise and case_history.swaps_readers_sides(),
        "error": error,
    }
    if "HX-Request" not in request.headers:
        return render(request, "labeling/dispute.html", context, status=status)
    response = render(request, "labeling/_ruling_bench.html", context, status=status)
    return replace_url(response, reverse("labeling:dispute", args=[project.slug, case.pk]))


def _next_dispute(request: HttpRequest, me: Participant, done: Case | None) -> HttpResponse:
    if case := hand_out_dispute(me, after=done):
        return redirect("labeling:dispute", me.project.slug, case.pk)
    if adjudication.disputes_for(me).filter(held_by_another(me)).exists():
        messages.info(request, _("Other people are ruling on the remaining disputes now."))
    queue = reverse("labeling:disputes", args=[me.project.slug])
    return HttpResponseClientRedirect(queue) if "HX-Request" in request.headers else redirect(queue)
