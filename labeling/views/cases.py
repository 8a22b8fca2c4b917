"""The case browser, and a case's own page."""

import json
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from common.errors import Refused
from labeling.cases.blind_browsing import blind_case, blind_number, find_blind_cases, seen_blind
from labeling.cases.browsing import (
    STATES,
    STATES_SO_FAR,
    Search,
    find_cases,
    slices_for,
    state_of,
    states_so_far,
)
from labeling.cases.mending import withdrawn_cases
from labeling.cases.metadata import slice_key
from labeling.cases.showing import shown_to
from labeling.disputes.adjudication import rulable_by
from labeling.disputes.case_history import CaseHistory
from labeling.labels.doubts import DOUBTERS, doubt_label
from labeling.models import Case, Participant
from labeling.models.people import REPORT_READERS
from labeling.rubrics.additions import addition_shown_to, label_so_far
from labeling.splits.locks import is_locked
from labeling.views.access import project_page
from labeling.views.ballot_form import questions_of
from labeling.visibility import browsable
from labeling.voting.ballots import Ballot

PAGE_SIZE = 50


@require_safe
@project_page(*REPORT_READERS)
def browse(request: HttpRequest, me: Participant) -> HttpResponse:
    asked = {name: request.GET.get(name, "") for name in ("q", "state", "split", "slice")}
    search = Search.asked_in(asked)
    found, blind = find_cases(me, search), find_blind_cases(me, search)
    listed = [*found, *blind] if blind else found
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    on_page, addition = browsable(me).filter(pk__in=list(page)), addition_shown_to(me)
    cases, so_far = shown_to(me, on_page.order_by("pk")), states_so_far(me, addition, on_page)

    context = {
        "me": me,
        "page": page,
        "rows": [
            (case, so_far.get(case.pk) or state_of(me.project.rubric, case.status, case.label))
            for case in cases
        ],
        "blind_rows": _blind_rows(me, set(blind) & set(page)),
        "asked": asked,
        "is_filtered": any(asked.values()),
        "addition": addition,
        "states": STATES | STATES_SO_FAR if addition else STATES,
        "splits": Case.Split.choices,
        "slices": [
            (name, [(f"{name}\n{one}", one, slice_key(name, one) == search.part) for one in values])
            for name, values in slices_for(me).items()
        ],
        "withdrawn": withdrawn_cases(me.project).count() if me.is_owner else 0,
        "withheld": me.project.cases.count() - browsable(me).count() if me.is_expert else 0,
    }
    return render(request, "labeling/cases.html", context)


def _blind_rows(me: Participant, keys: set[int]) -> list[tuple[int, dict[str, Any]]]:
    cases = me.project.cases.filter(pk__in=keys).order_by("position")
    return [(blind_number(me.project, case.pk), seen_blind(me.project, case)) for case in cases]


@require_safe
@project_page(*REPORT_READERS)
def open_case(request: HttpRequest, me: Participant, number: int) -> HttpResponse:
    """The template gets no model, so it has nothing else to leak."""
    if not (case := blind_case(me, number)):
        raise Http404
    return render(
        request, "labeling/open_case.html", {"me": me, "number": number, "case": seen_blind(me.project, case)}
    )


@require_safe
@project_page(*REPORT_READERS)
def case_page(request: HttpRequest, me: Participant, case_id: int) -> HttpResponse:
    case = get_object_or_404(browsable(me), pk=case_id)
    context = whole_case(me, case) | {
        "state": state_of(me.project.rubric, case.status, case.label),
        "states": STATES,
        "flagged": case.dispute == Case.Dispute.FLAGGED,
        "may_rule": rulable_by(me).filter(pk=case.pk).exists(),
        "may_doubt": may_doubt(me, case),
        "label_so_far": label_so_far(me, case),
    }
    return render(request, "labeling/case.html", context)


def may_doubt(me: Participant, case: Case) -> bool:
    """Whether to offer it. A label that is not locked can simply be superseded."""
    return me.has_any(*DOUBTERS) and case.status == Case.Status.SETTLED and is_locked(me.project, case)


@require_POST
@project_page(*DOUBTERS)
def doubt(request: HttpRequest, me: Participant, case_id: int) -> HttpResponse:
    case = get_object_or_404(me.project.cases, pk=case_id)
    try:
        doubt_label(case=case, actor=me, reason=request.POST.get("reason", ""))
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, _("The case has gone back to the experts for fresh votes."))
    if me.reads_reports and browsable(me).filter(pk=case.pk).exists():
        return redirect("labeling:case", me.project.slug, case.pk)
    return redirect("project:overview", me.project.slug)


def whole_case(me: Participant, case: Case) -> dict[str, Any]:
    """For a reader of reports: the case with its metadata and, once its votes are in, what people said."""
    [case], ballot = shown_to(me, [case]), Ballot(me.project.rubric)
    context: dict[str, Any] = {
        "me": me,
        "stored": case,
        "case": case.content | {"metadata": dict(sorted(case.metadata.items()))},
        "questions": questions_of(ballot),
        "label": case.label,
    }
    if case.status != Case.Status.OPEN:
        # Until it is ruled on, this reader may also be its adjudicator.
        case_history = CaseHistory(case, me, ballot, named=case.status != Case.Status.DISPUTED)
        stances = case_history.stances()
        marked = json.dumps([item for stance in stances for item in stance.evidence])
        context |= {"stances": stances, "marked": marked, "history": case_history.history(with_votes=True)}
        context["steps_named"] = case_history.steps_named() if case.parts.conversations else []
    return context
