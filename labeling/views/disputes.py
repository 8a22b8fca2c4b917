"""The queue of disputes, and ruling on the minor ones at once."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from common.errors import Refused
from common.language.formats import numeral
from common.text import read_whole_number
from labeling.display.names import question_name
from labeling.disputes.adjudication import ballot_for_ruling, disputes_for, rulable_by
from labeling.disputes.bulk_rulings import last_vote_in, minor_disputes_for, rule_in_bulk, rules_proposed_to
from labeling.disputes.discussion import differing_questions, open_to_voter
from labeling.disputes.visits import with_marks
from labeling.models import BulkRule, Case, Participant, Role, Ruling, Sighting
from labeling.projects.members import role_needed
from labeling.views.access import project_page
from labeling.visibility import blind_view

PAGE_SIZE = 50
RECENT = 10


@require_safe
@never_cache
@project_page(Role.ADJUDICATOR, Role.EXPERT)
def queue(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    mine = disputes_for(me)
    page = Paginator(with_marks(me, mine), PAGE_SIZE).get_page(request.GET.get("page"))
    rows, differing = [], differing_questions(me, list(page))
    for case in page:
        rows.append(_row(me, case) | {"differing": [question_name(name) for name in differing[case.pk]]})

    discussed = _opened(me).exclude(pk__in=mine)
    open_ones = discussed.filter(status=Case.Status.DISPUTED)
    settled_ones = discussed.exclude(status=Case.Status.DISPUTED)
    context: dict[str, Any] = {
        "me": me,
        "page": page,
        "rows": rows,
        "discussions": [_row(me, case) for case in _latest(me, open_ones, Sighting)[:PAGE_SIZE]],
        "rulings": [_row(me, case) for case in _latest(me, settled_ones, Ruling)[:RECENT]],
    }
    if me.settles_disputes:
        context |= {
            "left_to_others": project.asked_cases.filter(status=Case.Status.DISPUTED)
            .exclude(pk__in=mine)
            .count(),
            "minor": minor_disputes_for(me).count(),
            "proposed_rules": rules_proposed_to(me),
            "bulk_rules": BulkRule.choices,
            "last_vote": last_vote_in(project),
        }
    return render(request, "labeling/disputes.html", context)


@require_safe
@never_cache
@project_page(Role.ADJUDICATOR, Role.EXPERT)
def settled(request: HttpRequest, me: Participant) -> HttpResponse:
    """It shows no label, so reading it leaves a later vote blind."""
    cases = _opened(me).exclude(status=Case.Status.DISPUTED)
    if only_mine := "mine" in request.GET:
        cases = cases.filter(Q(pk__in=me.rulings.values("case")) | Q(pk__in=me.proposals.values("case")))
    page = Paginator(_latest(me, cases, Ruling), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"me": me, "page": page, "rows": [_row(me, case) for case in page], "only_mine": only_mine}
    return render(request, "labeling/settled.html", context)


@require_POST
@project_page(Role.ADJUDICATOR, Role.EXPERT)
def bulk(request: HttpRequest, me: Participant) -> HttpResponse:
    if not me.settles_disputes:
        raise PermissionDenied(role_needed(Role.ADJUDICATOR))
    form = request.POST
    try:
        ruled, proposed = rule_in_bulk(
            adjudicator=me,
            bulk_rule=form.get("rule", ""),
            reason=form.get("reason", ""),
            up_to_vote=read_whole_number(form.get("last_vote", "")) or 0,
        )
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        if ruled:
            messages.success(
                request,
                _("Minor disputes ruled on: %(count)s. Each ruling names the rule.")
                % {"count": numeral(ruled)},
            )
        if proposed:
            text = _(
                "Proposals recorded: %(count)s. A second person confirms them by choosing the same rule."
            )
            messages.success(request, text % {"count": numeral(proposed)})
    return redirect("labeling:disputes", me.project.slug)


def _opened(me: Participant) -> QuerySet[Case]:
    """Only cases opened for adjudication, so their status tells an expert nothing new."""
    return open_to_voter(me) | rulable_by(me).filter(opened_at__isnull=False)


def _latest(me: Participant, cases: QuerySet[Case], by: "type[Ruling | Sighting]") -> QuerySet[Case]:
    last = Subquery(by.objects.filter(case=OuterRef("pk")).order_by("-pk").values("pk")[:1])
    return with_marks(me, cases).order_by(last.desc(nulls_last=True), "pk")


def _row(me: Participant, case: Case) -> dict[str, Any]:
    return {
        "id": case.pk,
        "is_taken": vars(case)["is_taken"] and case.status == Case.Status.DISPUTED,
        "has_new_comments": vars(case)["has_new_comments"],
        "case": blind_view(case, me.project, ballot_for_ruling(me.project, case)),
        "urgent": case.dispute in (Case.Dispute.CRITICAL, Case.Dispute.DECISIVE),
        "why": case.get_dispute_display()
        if case.dispute and me.settles_disputes
        else case.get_status_display(),
    }
