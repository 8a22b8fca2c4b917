"""Reading and writing judges."""

from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from common.errors import Refused
from common.files.source_file import MAX_DOCUMENT_BYTES
from common.text import read_whole_number
from judging.access import version_or_404
from judging.checklist.consent import Consent, Stopped
from judging.checklist.edit_review import versions_to_weigh
from judging.judges.previews import preview
from judging.judges.provable import what_labels_could_prove
from judging.judges.sources import source_has_changed
from judging.judges.starter_file import starter_file
from judging.judges.versions import Overtaken, add_judge, draft_version, judge_file, versions_named
from judging.models import Connection, JudgeVersion, Run
from judging.runs.lifecycle import active_run, estimate_plan
from judging.runs.plans import Plan
from judging.runs.split_first import forecast_run
from judging.verdicts.results import verdicts_of
from judging.views.edit_review import posted_source, review_page, saved
from judging.views.judge_form import JudgeForm
from judging.views.split_offer import offer_to_split
from labeling.models import Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.rubrics.versions import diff_lines
from labeling.views.access import project_page
from labeling.visibility import is_split

RUNS_SHOWN = 10


@require_safe
@project_page(*REPORT_READERS)
def version(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    shown = version_or_404(me, name, number)
    context: dict[str, Any] = {"me": me, "version": shown}
    if me.is_owner and shown.kind.can_run:
        runs = Run.objects.filter(version__in=shown.siblings, parent=None).exclude(purpose__in=Run.UNLISTED)
        context["runs"] = runs.order_by("-pk")[:RUNS_SHOWN]
        context |= {"active": active_run(shown), "source_has_changed": source_has_changed(shown)}
        try:
            context |= vars(forecast_run(Plan(shown)))
            if context["placed"] and not is_split(me.project):
                context["estimate_of_all"] = estimate_plan(Plan(shown))
            if not shown.members:
                context["retry"] = estimate_plan(Plan(shown, Run.Purpose.RETRY))
        except Refused as refusal:
            context["refusal"] = str(refusal)
    return render(request, "judging/version.html", context)


@require_safe
@project_page(Role.OWNER)
def prompt(request: HttpRequest, me: Participant, name: str, number: int) -> HttpResponse:
    shown, case_id = version_or_404(me, name, number), request.GET.get("id", "")
    context = {"me": me, "version": shown, "case_id": case_id} | _preview(me, shown, case_id)
    return render(request, "judging/prompt.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def edit(request: HttpRequest, me: Participant, name: str = "", number: int = 0) -> HttpResponse:
    base = version_or_404(me, name, number) if name else None
    source = base.source if base else starter_file(me.project)
    context: dict[str, Any] = {"me": me, "base": base, "view": request.GET.get("view", "form")}
    context["latest"] = _latest_number(me, name)
    if request.method == "POST":
        context["view"] = request.POST.get("switch") or request.POST.get("view", "yaml")
        context["latest"] = request.POST.get("latest", context["latest"])
        source = posted_source(request)
        try:
            source = _typed_source(request, me)
            # From the review of a checklist, a draft comes back to be edited further.
            if not (request.POST.get("switch") or request.POST.get("step") == "edit"):
                return _save(request, me, source, name)
        except Stopped:
            return review_page(request, me, source, replaces=None)
        except Overtaken as overtaken:
            context |= {"overtaken_by": overtaken.version, "latest": overtaken.version.number}
            context["diff"] = diff_lines(base.source if base else "", overtaken.version.source)
        except Refused as refusal:
            context["problems"] = str(refusal).splitlines()
        except UnicodeError:
            context["problems"] = [_("The file is not readable text. Save it as UTF-8.")]
    context = (
        _draft(me, source) | context | {"source": source} | _form_for(request, me, source, context["view"])
    )
    is_refused = request.method == "POST" and ("problems" in context or "overtaken_by" in context)
    return render(request, "judging/edit.html", context, status=422 if is_refused else 200)


@require_POST
@project_page(Role.OWNER)
def draft(request: HttpRequest, me: Participant) -> HttpResponse:
    try:
        context = _draft(me, _typed_source(request, me))
    except Refused as refusal:
        context = {"problems": str(refusal).splitlines()}
    return render(request, "judging/_draft.html", context)


def _typed_source(request: HttpRequest, me: Participant) -> str:
    if upload := request.FILES.get("file"):
        return judge_file(upload.read(MAX_DOCUMENT_BYTES + 1)).open().read()
    if request.POST.get("view") == "form":
        return JudgeForm(me.project, posted_source(request), request.POST).as_source()
    return posted_source(request)


def _form_for(request: HttpRequest, me: Participant, source: str, view: str) -> dict[str, Any]:
    """A form that was sent comes back as it was typed. A file with a mistake can be shown only as YAML."""
    if view == "form":
        with suppress(Refused):
            if request.POST.get("view") == "form":
                return {
                    "form": JudgeForm(me.project, posted_source(request), request.POST),
                    "source": posted_source(request),
                }
            return {"form": JudgeForm(me.project, source)}
    return {"view": "yaml", "connections": Connection.objects.order_by("name")}


def _latest_number(me: Participant, name: str) -> int:
    return next((version.number for version in versions_named(me.project, name)), 0)


def _save(request: HttpRequest, me: Participant, source: str, edited: str) -> HttpResponse:
    """`latest` is the newest version that the page knew, of the judge that it `edited` or warned of."""
    file = judge_file(source)
    drafted = draft_version(me.project, file)
    known = read_whole_number(request.POST.get("latest", ""))
    if known is not None and drafted.name not in (edited, request.POST.get("warned_of")):
        known = 0
    draft_version(me.project, file, replaces=known)
    if offer := offer_to_split(request, me, versions_to_weigh(drafted), source=source):
        return offer
    return saved(
        request, *add_judge(project=me.project, file=file, actor=me, consent=Consent(replaces=known))
    )


def _draft(me: Participant, source: str) -> dict[str, Any]:
    try:
        drafted = draft_version(me.project, judge_file(source))
    except Refused as refusal:
        return {"problems": str(refusal).splitlines()}
    context = {"draft": drafted, "keeps_verdicts": verdicts_of(drafted).exists()}
    context["provable"] = what_labels_could_prove(me.project, drafted.definition.budgets)
    return context | (_preview(me, drafted, "") if drafted.kind.is_called else {})


def _preview(me: Participant, shown: JudgeVersion, case_id: str) -> dict[str, Any]:
    try:
        return {"preview": preview(shown, case_id=case_id, reader=me)}
    except Refused as refusal:
        return {"refusal": str(refusal), "prompts": shown.prompts}
