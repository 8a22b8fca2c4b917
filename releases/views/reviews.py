"""The reviewers' bench."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods
from django_htmx.http import replace_url

from common.errors import Conflict, Refused
from common.language.punctuation import captioned
from common.text import read_whole_number
from labeling.disputes.case_history import CaseHistory
from labeling.models import Case, Participant, Role
from labeling.views.access import project_page
from labeling.views.ballot_form import draft_key
from labeling.voting.ballots import Ballot
from releases.access import case_or_404, concluded_or_404
from releases.models import Action, Evaluation, ReviewTask, Source, source_of
from releases.places import address_in
from releases.review import regression_set, triage
from releases.review.hiding import hidden_cases, other_audits_of
from releases.views.cases import verdict_context

PEOPLE = (Role.REVIEWER, Role.ADJUDICATOR)


@require_GET
@never_cache
@project_page(*PEOPLE)
def queue(request: HttpRequest, me: Participant, evaluation_number: int) -> HttpResponse:
    return show_queue(request, me, concluded_or_404(me, evaluation_number))


def show_queue(request: HttpRequest, me: Participant, source: Source) -> HttpResponse:
    skipped = source.tasks.filter(holder=me).first() if "skip" in request.GET else None
    return _next(request, me, source, after=skipped)


@require_http_methods(["GET", "POST"])
@never_cache
@project_page(*PEOPLE)
def bench(request: HttpRequest, me: Participant, evaluation_number: int, case_id: int) -> HttpResponse:
    evaluation = concluded_or_404(me, evaluation_number)
    return work_at_bench(request, me, case_or_404(evaluation, pk=case_id))


def work_at_bench(request: HttpRequest, me: Participant, case: Case) -> HttpResponse:
    source = source_of(case)
    task = get_object_or_404(source.tasks, case=case)
    if request.method == "GET":
        if triage.may_review(me, task) and triage.lease(me, task):
            return _show(request, me, task)
        messages.warning(request, _("That case is with someone else."))
        return _next(request, me, source)

    typed = {name: request.POST.get(name, "") for name in ("action", "reason")}
    seen = read_whole_number(request.POST.get("seen", "")) or 0
    try:
        triage.record_review(task=task, person=me, seen=seen, **typed)
    except Conflict as conflict:
        messages.warning(request, str(conflict))
    except Refused as refusal:
        return _show(request, me, task, typed, str(refusal))
    else:
        _learn(request, me, task)
    if "HX-Request" in request.headers:
        return _next(request, me, source)
    return redirect(address_in(source, "review"))


def _learn(request: HttpRequest, me: Participant, task: ReviewTask) -> None:
    """The review stands even if one of these is refused."""
    for box, workflow in (("keep", regression_set.keep_for_regression), ("copy", regression_set.copy_to_dev)):
        if box in request.POST:
            try:
                workflow(case=task.case, actor=me)
            except Refused as refusal:
                messages.warning(request, captioned(task.case.external_id, refusal))


def _next(
    request: HttpRequest, me: Participant, source: Source, after: ReviewTask | None = None
) -> HttpResponse:
    if task := triage.next_task(me, source, after=after):
        return _show(request, me, task)
    context: dict[str, Any] = {}
    if isinstance(source, Evaluation):
        context = {
            "evaluation": source,
            "is_auditing": bool(hidden_cases(source)),
            "other_audits": other_audits_of(source),
        }
    return _render(request, me, source, context)


def _show(
    request: HttpRequest,
    me: Participant,
    task: ReviewTask,
    typed: dict[str, str] | None = None,
    error: str = "",
) -> HttpResponse:
    context = verdict_context(task.source, task.case)
    names = {
        Action.CONFIRM: _("It fails critically")
        if task.is_unscored or task.is_doubted
        else _("Confirm: it fails critically"),
        Action.OVERTURN: _("Overturn: the judge is wrong"),
        Action.REJECT: _("Reject it"),
        Action.ACCEPT: _("Accept it"),
        Action.ESCALATE: _("Escalate to an adjudicator"),
    }
    context |= {
        "task": task,
        "case": task.case.content,
        "rubric": task.source.version.rubric_version.rubric,
        "actions": [
            (action, names[action], action in triage.NEED_A_REASON) for action in triage.actions_for(task)
        ],
        "typed": typed or {},
        "draft": draft_key(request, "review", task.pk, len(context["reviews"])),
        "error": error,
    }
    if task.case.label is not None and task.case.parts.conversations:
        audit = CaseHistory(task.case, me, Ballot(me.project.rubric), named=False)
        context["steps_named"] = audit.steps_named()
    return _render(request, me, task.source, context)


def _render(request: HttpRequest, me: Participant, source: Source, context: dict[str, Any]) -> HttpResponse:
    mine = me.reviews.filter(case__case_set=source.case_set_id).exclude(
        action__in=[Action.WAIVE, Action.ESCALATE]
    )
    context |= {
        "me": me,
        "source": source,
        "waiting": triage.waiting_for(me, source).count(),
        "previous": mine.order_by("pk").values_list("case", flat=True).last(),
    }
    status = 422 if context.get("error") else 200
    if "HX-Request" not in request.headers:
        return render(request, "releases/review.html", context, status=status)
    response = render(request, "releases/_bench.html", context, status=status)
    return replace_url(response, address_in(source, "review"))
