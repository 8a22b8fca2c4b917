"""What the review makes of an edit, and the owner's answer to that."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.errors import Refused
from common.files.source_file import MAX_TABLE_BYTES, TextFile
from common.files.uploaded import uploaded_table
from common.text import read_whole_number
from judging.checklist.answers import has_items
from judging.checklist.consent import Consent, Stopped
from judging.checklist.edit_review import review_edit
from judging.checklist.trials import estimate_trials, latest_runs, start_trials
from judging.judges.versions import add_judge, draft_version, judge_file
from judging.models import JudgeVersion
from judging.runs.progress import progress_of
from judging.runs.split_first import coming_split
from judging.verdicts.imports import import_item_verdicts
from judging.wording import split_in_words
from labeling.models import Participant, Role
from labeling.views.access import project_page

CASES_SHOWN = 30


@require_POST
@project_page(Role.OWNER)
def decide(request: HttpRequest, me: Participant) -> HttpResponse:
    source, step = posted_source(request), request.POST.get("step")
    replaces = read_whole_number(request.POST.get("replaces", ""))
    problem = ""
    try:
        if step == "judge":
            for launch in start_trials(draft_version(me.project, judge_file(source)), actor=me):
                if launch.placed:
                    messages.success(request, split_in_words(launch.placed))
        elif step == "import":
            import_item_verdicts(draft=draft_version(me.project, judge_file(source)), file=_upload(request))
        elif step in ("save", "accepted", "override"):
            consent = Consent(
                confirm="confirm" in request.POST,
                override=request.POST.get("reason", "") if step == "override" else None,
                accepted_only=step == "accepted",
                replaces=replaces,
            )
            return saved(
                request, *add_judge(project=me.project, file=judge_file(source), actor=me, consent=consent)
            )
    except Stopped:
        problem = _("Nothing was saved.")
    except Refused as refusal:
        problem = str(refusal)
    try:
        return review_page(request, me, source, replaces=replaces, problem=problem)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("reports:judges", me.project.slug)


def review_page(
    request: HttpRequest, me: Participant, source: str, *, replaces: int | None, problem: str = ""
) -> HttpResponse:
    draft = draft_version(me.project, judge_file(source), replaces=replaces)
    if (review := review_edit(draft)) is None:
        raise Refused(_("That changes nothing in the checklist."), "no_change")
    context: dict[str, Any] = {
        "me": me,
        "version": draft.previous,
        "draft": draft,
        "review": review.shown_to(me),
        "judged_as": review.judged_as,
        "problem": problem,
        "first_few": f":{CASES_SHOWN}",
    }
    if draft.kind.is_called:
        runs = latest_runs(draft)
        context["running"] = [(run, progress_of(run)) for run in runs if run.is_running]
        context["halted"] = {run.why_stopped for run in runs if run.why_stopped}
        try:
            context["estimate"] = estimate_trials(draft)
            context["placed"] = coming_split(draft.project)
        except Refused as refusal:
            context["halted"].add(str(refusal))
    return render(request, "judging/edit_review.html", context, status=422 if problem else 200)


def saved(request: HttpRequest, version: JudgeVersion, is_new: bool) -> HttpResponse:
    text = _("Added %(judge)s.") if is_new else _("No change from %(judge)s.")
    messages.success(request, text % {"judge": version})
    page = "reports:lab" if version.gate and has_items(version) else "judging:version"
    return redirect(page, version.project.slug, version.name, version.number)


def posted_source(request: HttpRequest) -> str:
    # A browser sends every line break of a form as CR LF.
    return request.POST.get("source", "").replace("\r\n", "\n")


def _upload(request: HttpRequest) -> TextFile:
    if (upload := request.FILES.get("verdicts")) is None:
        raise Refused(_("Choose a file of verdicts."), "no_file")
    if (upload.size or 0) > MAX_TABLE_BYTES:
        raise Refused(
            _("The file is larger than the limit of %(size)d MB.") % ({"size": MAX_TABLE_BYTES // 1024**2}),
            "too_large",
        )
    return uploaded_table(upload)
