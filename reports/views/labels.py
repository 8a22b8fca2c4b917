"""The state of the labels themselves: people's agreement, the pilot round, and coverage."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from common.errors import Refused
from common.slow_pages import slow_page
from common.text import read_number, read_whole_number
from labeling.models import Cause, Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.projects.pilot import end_pilot, pilot_progress, start_pilot
from labeling.views.access import project_page
from reports.labels import coverage as coverage_rules
from reports.labels.agreement import DECISION, agreement_with_focus

DEFAULT_BUDGET_PERCENT = 5.0


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def agreement(request: HttpRequest, me: Participant) -> HttpResponse:
    asked, person = request.GET.get("on", DECISION), request.GET.get("person", "")
    focus = asked if asked in me.project.rubric.questions else DECISION
    found, in_focus = agreement_with_focus(me.project, focus)
    context: dict[str, Any] = {
        "me": me,
        "agreement": found,
        "causes": Cause.labels,
        "pilot": pilot_progress(me.project),
    }
    if in_focus:
        own = in_focus.pairs_of(person)
        context |= {"focus": focus, "matrix": in_focus.matrix(), "person": person, "own_pairs": own}
    return render(request, "reports/agreement.html", context)


@require_POST
@project_page(Role.OWNER)
def pilot(request: HttpRequest, me: Participant) -> HttpResponse:
    try:
        if "end" in request.POST:
            end_pilot(owner=me)
            messages.success(request, _("The pilot is over, and experts now get every case."))
        else:
            start_pilot(owner=me, size=read_whole_number(request.POST.get("size", "")) or 0)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("reports:agreement", me.project.slug)


@require_safe
@project_page(*REPORT_READERS)
def coverage(request: HttpRequest, me: Participant) -> HttpResponse:
    percent = read_number(request.GET.get("budget", str(DEFAULT_BUDGET_PERCENT)))
    if percent is None or not 0.1 <= percent <= 50:
        messages.error(request, _("Give a budget between 0.1 and 50, in percent."))
        percent = DEFAULT_BUDGET_PERCENT
    context = {
        "me": me,
        "coverage": coverage_rules.coverage_of(me.project, reader=me, budget=percent / 100),
        "budget": percent / 100,
        "typed_budget": f"{percent:g}",
        "rules": {
            "short": coverage_rules.SHORT_CHARACTERS,
            "long": coverage_rules.LONG_CHARACTERS,
            "few": coverage_rules.FEW,
        },
    }
    return render(request, "reports/coverage.html", context)
