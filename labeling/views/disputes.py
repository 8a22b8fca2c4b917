from collections.abc import Sequence

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from labeling.adjudication import disputes_for, rule
from labeling.errors import Conflict, Refused
from labeling.models import Case, Participant, Role, Vote
from labeling.settling import agreed_answers
from labeling.views.access import project_page
from labeling.views.answers import posted_answers, questions_of
from labeling.visibility import blind_view, revealed

PAGE_SIZE = 50


def unnamed(votes: Sequence[Vote]) -> list[Vote]:
    """In an order that says nothing of who voted, or who voted first."""
    return sorted(votes, key=lambda vote: (sorted(vote.answers.items()), vote.note))


@require_safe
@project_page(Role.ADJUDICATOR)
def queue(request: HttpRequest, me: Participant) -> HttpResponse:
    page = Paginator(disputes_for(me).prefetch_related("votes"), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = []
    for case in page:
        agreed = agreed_answers([vote.answers for vote in case.votes.all()])
        differing = [question for question in questions_of(me.project.rubric) if question.name not in agreed]
        rows.append({"id": case.pk, "case": blind_view(case, me.project), "differing": differing})
    left_to_others = me.project.cases.filter(status=Case.Status.DISPUTED).count() - page.paginator.count
    return render(
        request,
        "labeling/disputes.html",
        {"me": me, "page": page, "rows": rows, "left_to_others": left_to_others},
    )


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.ADJUDICATOR)
def dispute(request: HttpRequest, me: Participant, case_id: int) -> HttpResponse:
    case = get_object_or_404(revealed(me.project.cases), pk=case_id)
    rubric, error = me.project.rubric, ""
    if request.method == "POST":
        answers = posted_answers(rubric, request.POST)
        try:
            rule(case=case, adjudicator=me, answers=answers, reason=request.POST.get("reason", ""))
        except Conflict as conflict:
            messages.warning(request, str(conflict))
            return _next_dispute(me, case)
        except Refused as refusal:
            error = str(refusal)
        else:
            messages.success(request, _("Ruling recorded. The votes stay as they were."))
            return _next_dispute(me, case)

    if not disputes_for(me).filter(pk=case.pk).exists():
        messages.info(request, _("That case is not waiting for your ruling."))
        return redirect("labeling:disputes", me.project.slug)
    votes = unnamed(list(case.votes.all()))
    agreed = agreed_answers([vote.answers for vote in votes])
    context = {
        "me": me,
        "case": blind_view(case, me.project),
        "votes": votes,
        "agreed": agreed,
        "questions": questions_of(rubric, answers if error else agreed),
        "own_vote": any(vote.voter_id == me.pk for vote in votes),
        "waiting": disputes_for(me).count(),
        "reason": request.POST.get("reason", ""),
        "error": error,
    }
    return render(request, "labeling/dispute.html", context, status=422 if error else 200)


def _next_dispute(me: Participant, done: Case) -> HttpResponse:
    waiting = disputes_for(me)
    if case := waiting.filter(position__gt=done.position).first() or waiting.first():
        return redirect("labeling:dispute", me.project.slug, case.pk)
    return redirect("labeling:disputes", me.project.slug)
