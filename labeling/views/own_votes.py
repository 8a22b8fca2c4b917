"""An expert's own votes. The page says nothing of a case's status, which would tell how others voted."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from labeling.models import Assignment, Participant, Role, Vote
from labeling.views.access import project_page
from labeling.views.ballot_form import questions_of
from labeling.visibility import blind_view
from labeling.voting.amendments import ballot_to_amend

PAGE_SIZE = 50


@require_safe
@never_cache
@project_page(Role.EXPERT)
def own_votes(request: HttpRequest, me: Participant) -> HttpResponse:
    """Imported votes are left out, or an owner could link a voter to themself and read their votes."""
    amended = Vote.objects.filter(assignment=OuterRef("assignment"), revision__gt=OuterRef("revision"))
    votes = me.votes.filter(~Exists(amended), assignment__isnull=False).order_by("-pk")
    votes = votes.select_related("case", "assignment__rubric_version")
    page = Paginator(votes, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [_row(me, vote.assignment, vote) for vote in page if vote.assignment]
    return render(request, "labeling/own_votes.html", {"me": me, "page": page, "rows": rows})


def _row(me: Participant, assignment: Assignment, vote: Vote) -> dict[str, Any]:
    """As they were shown it, with a pair's sides in the same order."""
    ballot = ballot_to_amend(assignment, vote)
    return {
        "assignment_id": assignment.pk,
        "case": blind_view(vote.case, me.project, ballot),
        "questions": questions_of(ballot, ballot.shown_answers(vote.answers)),
        "note": vote.note,
        "when": vote.created_at,
        "is_withdrawn": vote.case.is_withdrawn,
        "is_amended": vote.revision > 1,
    }
