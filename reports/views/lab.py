"""The checklist lab."""

import re
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from common.background import wake
from common.errors import Refused
from common.slow_pages import slow_page
from common.text import read_whole_number
from judging.access import version_or_404
from judging.checklist.answers import AnswerBook, has_items, own_checklist
from judging.checklist.model_advice import consult, latest_consultation, prepare_consultation
from judging.checklist.rewrite_file import with_item, with_rule
from judging.judges.versions import versions_named
from judging.models import Connection, Consultation, JudgeVersion
from judging.views.edit_review import CASES_SHOWN, review_page
from judging.views.split_offer import offer_to_split
from labeling.cases.showing import shown_to
from labeling.models import Case, Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.rubrics.definition import MAX_CRITERIA
from labeling.views.access import project_page
from labeling.visibility import tuning_cases
from reports.lab.figures import Lab
from reports.lab.wording import movements
from reports.render.charts import history_charts

MAP_CASES = 60


@require_safe
@slow_page
@project_page(*REPORT_READERS)
def lab(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    """Htmx asks for one part: the figures under another rule, or one cell of the map."""
    version = _version_with_items(me, name, number)
    if offer := offer_to_split(request, me, AnswerBook(me.project, version.name).versions):
        return offer
    part, asked_cell = request.headers.get("HX-Target"), request.GET.get("cell", "")
    cell = _cell(me, version, asked_cell) if asked_cell else None
    if part == "cell":
        return render(request, "reports/lab/_cell.html", {"me": me, "version": version, "cell": cell})
    found = Lab(version)
    if "max_failures" in request.GET:
        found.try_rule(**_rule_asked(request.GET))
    context: dict[str, Any] = {
        "me": me,
        "version": version,
        "lab": found,
        "is_latest": _is_latest(version),
        "may_edit": _may_edit(me, version),
        "first_few": f":{CASES_SHOWN}",
        "judged_as": found.sheet.judged_as or number,
        "cell": cell,
    }
    shown_to(me, [one.case for *_words, cases in movements(found.moved) for one in cases[:CASES_SHOWN]])
    if part == "figures":
        return render(request, "reports/lab/_figures.html", context)
    context |= _map(me, found, request.GET.get("page")) | _consultations(me, version)
    return render(request, "reports/lab/lab.html", context | {"charts": history_charts(found.history)})


@require_POST
@project_page(Role.OWNER)
def change(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    """Saves nothing: it shows what the gate makes of the change."""
    version, posted = _version_with_items(me, name, number), request.POST
    try:
        own_checklist(version)
        if "action" in posted:
            source = with_item(
                version.source,
                action=posted["action"],
                name=posted.get("item", ""),
                question=posted.get("question", ""),
                frozen="frozen" in posted,
            )
        else:
            rule = _rule_asked(posted) | ({"max_failures": 0} if version.questions.is_pairwise else {})
            source = with_rule(version.source, **rule)
        return review_page(request, me, source, replaces=number)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("reports:lab", me.project.slug, name, number)


@require_POST
@project_page(Role.OWNER)
def ask_model(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    version, posted = _version_with_items(me, name, number), request.POST
    if posted.get("kind") not in Consultation.Kind.values:
        raise Http404
    url = reverse("reports:lab", args=[me.project.slug, name, number])
    try:
        asked = prepare_consultation(
            version=version,
            kind=Consultation.Kind(posted["kind"]),
            connection=posted.get("connection"),
            model=posted.get("model"),
            actor=me,
        )
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect(url)
    wake(consult, asked.pk)
    return redirect(f"{url}#help")


@require_safe
@project_page(Role.OWNER)
def answers(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    """What the page polls while a model thinks."""
    version = _version_with_items(me, name, number)
    context = {"me": me, "version": version, "may_edit": _may_edit(me, version)} | _consultations(me, version)
    return render(request, "reports/lab/_answers.html", context)


def _version_with_items(me: Participant, name: str, number: int) -> JudgeVersion:
    if not has_items(version := version_or_404(me, name, number)):
        raise Http404
    return version


def _is_latest(version: JudgeVersion) -> bool:
    return versions_named(version.project, version.name)[0] == version


def _may_edit(me: Participant, version: JudgeVersion) -> bool:
    return me.is_owner and version.definition.checklist is not None and _is_latest(version)


def _rule_asked(data: QueryDict) -> dict[str, Any]:
    allowed = min(max(read_whole_number(data.get("max_failures", "")) or 0, 0), MAX_CRITERIA)
    return {"on": data.getlist("on"), "critical": data.getlist("critical"), "max_failures": allowed}


def _map(me: Participant, found: Lab, page_number: str | None) -> dict[str, Any]:
    """A page has so many bad answers, and as many good."""
    classes = {good: found.in_map_order(good=good) for good in (False, True)}
    page = Paginator(max(classes.values(), key=len), MAP_CASES).get_page(page_number)
    blocks = []
    for good, cases in classes.items():
        shown = shown_to(
            me, cases[(page.number - 1) * MAP_CASES : page.number * MAP_CASES], lambda pair: pair[0].pk
        )
        strips = [
            (item, [(case, column.fails(case.pk)) for case, _accepted in shown])
            for item, column in found.sheet.columns.items()
        ]
        verdicts = [accepted for _case, accepted in shown]
        blocks.append({"good": good, "total": len(cases), "strips": strips, "verdicts": verdicts})
    return {"page": page, "blocks": [block for block in blocks if block["verdicts"]]}


def _cell(me: Participant, version: JudgeVersion, asked: str) -> dict[str, Any]:
    """It reads one case alone, since the arrow keys ask for a cell at every press."""
    case_number, _colon, item = asked.partition(":")
    if not re.fullmatch(r"[0-9]{1,18}", case_number):
        raise Http404
    sheet = AnswerBook(me.project, version.name, only_case=int(case_number)).sheet(version)
    if not sheet.cases or item not in sheet.columns:
        raise Http404
    [case], [row] = shown_to(me, sheet.cases), sheet.rows
    cell = sheet.columns[item].cell(case.pk)
    return {
        "case": case,
        "content": Case.objects.get(pk=case.pk).content,
        "item": item,
        "question": version.questions.topics[item].question,
        "answered": cell,
        "evidence": cell.verdict.evidence.get(cell.question) if cell else None,
        "is_barred": row.barred,
        "judged_as": sheet.judged_as or version.number,
    }


def _consultations(me: Participant, version: JudgeVersion) -> dict[str, Any]:
    if not me.is_owner:
        return {}
    audit, proposed = (latest_consultation(version, kind) for kind in Consultation.Kind)
    proposals = (proposed and proposed.findings) or []
    cited = tuning_cases(me.project).filter(pk__in=[one["case"] for one in proposals if one["case"]])
    cases = {case.pk: case for case in cited.filter(label__isnull=False).defer("content")}
    return {
        "connections": [one for one in Connection.objects.order_by("name") if not one.is_program],
        "audit": audit,
        "proposed": proposed,
        "proposals": [one | {"case": cases.get(one["case"])} for one in proposals],
        "is_waiting": any(one and one.is_waiting for one in (audit, proposed)),
    }
