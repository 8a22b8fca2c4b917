"""An evaluation's cases, one of them in full, and what can be done with it."""

import json
from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from common.errors import Refused
from common.slow_pages import slow_page
from common.text import is_storable
from judging.verdicts.results import NO_RESULT, results_of
from labeling.cases.metadata import slice_key
from labeling.cases.showing import page_shown_to
from labeling.models import Case, Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from labeling.views.ballot_form import questions_of
from labeling.views.cases import whole_case
from labeling.voting.ballots import Ballot
from releases.access import case_or_404, concluded_or_404
from releases.evaluations.case_outcomes import side_of
from releases.evaluations.comparisons import ComparedCase
from releases.evaluations.matching import baseline_case
from releases.models import Action, Evaluation, ReviewTask, Source, source_of
from releases.places import address_of_case
from releases.report.results import Results
from releases.report.schema import Stage
from releases.report.wording import stage_heading
from releases.review import regression_set as mistakes
from releases.review.audits import people_accept
from releases.review.hiding import hidden_by_own_audit, other_audits_of, withheld_cases
from releases.review.triage import flag_answer, may_flag, may_review, result_of, waive_checks
from reports.views.selections import PAGE_SIZE, judges_steps, quoted_places

SELECTIONS = {
    "new": _("Newly failing"),
    "past": _("From the regression set"),
    "gains": _("Better than the baseline"),
    "losses": _("Worse than the baseline"),
    "ties": _("Level with the baseline"),
    "flipped": _("Flips"),
    "tuned": _("Like a tuning case"),
    "audited": _("Audited"),
    "escaped": _("Escaped"),
    "all": _("All"),
}


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def listing(request: HttpRequest, me: Participant, evaluation_number: int) -> HttpResponse:
    evaluation, query = concluded_or_404(me, evaluation_number), request.GET
    hidden, results = withheld_cases(evaluation), Results(evaluation)
    entries = [entry for entry in results.cases if entry.pk not in hidden]
    if "field" in query:
        entries = results.in_slice(entries, slice_key(query["field"], query.get("value", "")))
    labels = evaluation.cases.filter(status=Case.Status.SETTLED).values_list("pk", "label")
    good = {pk: people_accept(evaluation, label) for pk, label in labels}
    is_pairwise = evaluation.version.questions.is_pairwise
    titles = {str(stage): stage_heading(stage, is_pairwise) for stage in Stage} | SELECTIONS
    selected = _selections(results, entries, good)
    groups = {key: (str(title), selected[key]) for key, title in titles.items()}
    if (shown := query.get("show", "all")) not in groups:
        raise Http404
    page = page_shown_to(me, groups[shown][1], query.get("page"), PAGE_SIZE)
    reviews = me.project.reviews.filter(case__in=[entry.pk for entry in page]).order_by("pk")
    latest = {review.case_id: review for review in reviews}
    context = {
        "me": me,
        "evaluation": evaluation,
        "tabs": [(key, title, len(found)) for key, (title, found) in groups.items() if found or key == shown],
        "shown": shown,
        "title": groups[shown][0],
        "page": page,
        "rows": [
            (judged, latest.get(entry.pk), good.get(entry.pk))
            for entry, judged in zip(page, results.in_full(list(page)), strict=True)
        ],
        "hidden": len(hidden_by_own_audit(evaluation)),
        "other_audits": other_audits_of(evaluation),
    }
    return render(request, "releases/cases.html", context)


def _selections(
    results: Results, cases: list[ComparedCase], good: Mapping[int, bool | None]
) -> dict[str, list[ComparedCase]]:
    """For each stage and each of `SELECTIONS`. `good` has people's labels."""
    audited = [case for case in cases if good.get(case.pk) is not None]
    return {str(stage): [case for case in cases if case.stage == stage] for stage in Stage} | {
        "new": [case for case in cases if case.newly_fails],
        "past": [case for case in cases if case.pk in results.bad_answers],
        "gains": [case for case in cases if case.change == 1],
        "losses": [case for case in cases if case.change == -1],
        "ties": [case for case in cases if case.change == 0],
        "flipped": [case for case in cases if case.flipped],
        "tuned": [case for case in cases if case.pk in results.tuned],
        "audited": audited,
        "escaped": [case for case in audited if case.accepted and not good[case.pk]],
        "all": cases,
    }


@require_safe
@project_page(*REPORT_READERS)
def case(request: HttpRequest, me: Participant, evaluation_number: int) -> HttpResponse:
    return show_case(
        request, me, case_or_404(concluded_or_404(me, evaluation_number), external_id=id_asked(request))
    )


def id_asked(request: HttpRequest) -> str:
    if not is_storable(external_id := request.GET.get("id", "")):
        raise Http404
    return external_id


def show_case(request: HttpRequest, me: Participant, shown: Case) -> HttpResponse:
    source, task = source_of(shown), ReviewTask.objects.filter(case=shown).first()
    context = whole_case(me, shown) | verdict_context(source, shown)
    context |= {
        "good": people_accept(source, shown.label),
        "draw": getattr(shown, "audit", None) or getattr(shown, "watch_audit", None),
        "task": task,
        "may_review": task and may_review(me, task),
        "may_learn": me.has_any(Role.OWNER, Role.REVIEWER) and mistakes.is_reviewed(source, shown),
        "dev_copy": mistakes.dev_copy_of(me.project, shown),
        "is_kept": mistakes.regression_cases(me.project).filter(case=shown).exists(),
        "is_cleared": mistakes.is_cleared(source, shown),
    }
    # Nothing waits on a watch's cases, so there is nothing there to hold up or let through.
    if isinstance(source, Evaluation):
        is_waived = shown.reviews.filter(action=Action.WAIVE).exists()
        context["may_flag"] = may_flag(me, source, shown)
        context["may_waive"] = me.is_owner and context["result"].is_barred and not is_waived
    return render(request, "releases/case.html", context)


def verdict_context(source: Source, shown: Case) -> dict[str, Any]:
    """The verdict with its quotes, the reviews of it, and the baseline's answer if it is another case."""
    version, result = source.version, result_of(source, shown)
    context = {
        "source": source,
        "result": result,
        "side": side_of(version, result, shown.content),
        "judged": questions_of(Ballot(version.questions)),
        "quoted": json.dumps(quoted_places(result)),
        "judges_steps": judges_steps(result),
        "reviews": list(shown.reviews.select_related("author").order_by("pk")),
    }
    if isinstance(source, Evaluation) and (before := baseline_case(source.baseline_set_id, shown)):
        earlier = Case.objects.filter(pk=before.pk)
        found = results_of(version, earlier, up_to=source.last_verdict).get(before.pk, NO_RESULT)
        context |= {"before": before.content, "before_side": side_of(version, found, before.content)}
    return context


@require_POST
@project_page(Role.OWNER, Role.REVIEWER)
def act(request: HttpRequest, me: Participant, evaluation_number: int, case_id: int) -> HttpResponse:
    return act_on(request, me, case_or_404(concluded_or_404(me, evaluation_number), pk=case_id))


def act_on(request: HttpRequest, me: Participant, chosen: Case) -> HttpResponse:
    source, reason = source_of(chosen), request.POST.get("reason", "")
    try:
        match request.POST.get("do"):
            case "flag" if isinstance(source, Evaluation):
                critical = "critical" in request.POST
                flag_answer(evaluation=source, case=chosen, person=me, reason=reason, critical=critical)
                messages.success(request, gettext("It is flagged, and counts against the release."))
            case "waive" if isinstance(source, Evaluation):
                waive_checks(evaluation=source, case=chosen, owner=me, reason=reason)
                messages.success(request, gettext("The failed checks are waived."))
            case "copy":
                copy = mistakes.copy_to_dev(case=chosen, actor=me)
                messages.success(request, gettext("It is in dev as %(case)s.") % {"case": copy.external_id})
            case "keep":
                mistakes.keep_for_regression(case=chosen, actor=me)
                messages.success(request, gettext("It is in the regression set."))
            case "drop":
                mistakes.drop_from_regression(case=chosen, actor=me)
                messages.success(request, gettext("It has left the regression set."))
            case _:
                raise Http404
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(address_of_case(source, chosen))


@require_safe
@project_page(*REPORT_READERS)
def regression_set(request: HttpRequest, me: Participant) -> HttpResponse:
    kept = mistakes.regression_cases(me.project).order_by("-pk")
    page = Paginator(kept, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "releases/regression_set.html", {"me": me, "page": page})


@require_safe
@project_page(*REPORT_READERS)
def regression_file(request: HttpRequest, me: Participant) -> HttpResponse:
    headers = {"Content-Disposition": str(content_disposition_header(True, "past-cases.jsonl"))}
    return HttpResponse(
        mistakes.regression_lines(me.project), "application/jsonl; charset=utf-8", headers=headers
    )
