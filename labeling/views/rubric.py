"""Reading the rubric and its versions, and editing it beside a preview of the labeling screen."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from common.errors import Refused
from common.text import read_whole_number
from labeling.models import Participant, Role, RubricVersion
from labeling.projects.backlog import (
    left_to_the_sweep,
)
from labeling.rubrics.reasons import BEFORE_ANY_VOTE
from labeling.rubrics.renames import changes_between
from labeling.rubrics.versions import (
    asked_again,
    diff_lines,
    draft_restoration,
    draft_revision,
    effect_of,
    renamed_in,
    rubric_file,
    save_version,
)
from labeling.views.access import project_page
from labeling.views.ballot_form import questions_of
from labeling.views.rubric_draft import Draft
from labeling.views.rubric_form import RubricForm
from labeling.voting.ballots import Ballot


@require_safe
@project_page(*Role)
def current(request: HttpRequest, me: Participant) -> HttpResponse:
    context = {
        "me": me,
        "rubric": me.project.rubric,
        "versions": me.project.rubricversions.order_by("-number"),
    }
    return render(request, "labeling/rubric.html", context)


@require_safe
@project_page(*Role)
def version(request: HttpRequest, me: Participant, number: int) -> HttpResponse:
    shown = get_object_or_404(me.project.rubricversions, number=number)
    context = {
        "me": me,
        "version": shown,
        "diff": diff_lines(shown.numbered(number - 1).source, shown.source) if number > 1 else None,
        "asked_again": asked_again(shown),
        "renamed": renamed_in(shown),
    }
    return render(request, "labeling/rubric_version.html", context)


@require_POST
@project_page(Role.OWNER)
def preview(request: HttpRequest, me: Participant) -> HttpResponse:
    draft = Draft.posted(me.project, request.POST)
    _keep(request, me)
    return render(request, "labeling/_rubric_preview.html", {"me": me} | _preview(draft))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
@left_to_the_sweep()
def edit(request: HttpRequest, me: Participant) -> HttpResponse:
    """Two steps: write it, then say from the diff what kind of change it is."""
    if request.method != "POST":
        kept = QueryDict(request.session.get(_draft_key(me), "step=form"))
        if "editing" in request.GET:
            return _editor(request, me, kept)
        is_resumed = _is_edited(Draft.posted(me.project, kept))
        return _editor(request, me, kept if is_resumed else QueryDict("step=form"), is_resumed=is_resumed)
    step = request.POST.get("step")
    if step == "discard":
        request.session.pop(_draft_key(me), None)
        return redirect("labeling:rubric_edit", me.project.slug)
    # The review sends the draft too, but without what the editor needs to open it again.
    if "view" in request.POST:
        _keep(request, me)
    if step in ("review", "save"):
        try:
            draft = Draft.posted(me.project, request.POST).as_yaml()
            revision = draft_revision(
                me.project, rubric_file(draft.source), request.POST.getlist("new_meaning"), draft.renames
            )
        except Refused as refusal:
            return _editor(request, me, request.POST, refusal=refusal)
        changes = changes_between(me.project.rubric, revision.rubric, draft.renames)
        context = {"draft": draft, "source": draft.source, "changes": changes}
        return _review(request, me, revision, draft.replaces, context)
    # The kept draft has the button that was pressed. On a page of its own, Back and reloading work.
    return redirect(f"{request.path}?editing")


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
@left_to_the_sweep()
def restore(request: HttpRequest, me: Participant, number: int) -> HttpResponse:
    earlier = get_object_or_404(me.project.rubricversions, number=number)
    replaces = read_whole_number(request.POST.get("replaces", "")) or me.project.rubric_version.number
    return _review(request, me, draft_restoration(me.project, earlier.number), replaces, {})


def _editor(
    request: HttpRequest,
    me: Participant,
    fields: QueryDict,
    *,
    is_resumed: bool = False,
    refusal: Refused | None = None,
) -> HttpResponse:
    draft = Draft.posted(me.project, fields)
    try:
        if fields.get("step") == "form":
            draft = draft.as_form()
        elif fields.get("step") == "yaml":
            draft = draft.as_yaml()
    except Refused as cause:
        refusal = cause
    if draft.form:
        draft.form.press(fields)
        if not draft.fits_form:
            draft.form = RubricForm.posted(fields)
            refusal = Refused(_("The form has no room for more. Go on as YAML."), "yaml_only")
    context = _preview(draft) | {
        "me": me,
        "draft": draft,
        "source": draft.source,
        "is_resumed": is_resumed,
        "refused": str(refusal).splitlines() if refusal else [],
        "added": fields.get("add"),
        "added_answer": read_whole_number(fields.get("add_answer", "")),
    }
    status = 422 if refusal and request.method == "POST" else 200
    return render(request, "labeling/rubric_edit.html", context, status=status)


def _review(
    request: HttpRequest, me: Participant, revision: RubricVersion, replaces: int, context: dict[str, Any]
) -> HttpResponse:
    """Nothing is saved with another effect than the one that its author was shown."""
    project, form = me.project, request.POST
    effect, error = effect_of(revision, reader=me), ""
    is_in_use = project.votes.exists() or project.rulings.exists()
    usual_reason = "" if is_in_use else BEFORE_ANY_VOTE
    if replaces != project.rubric_version.number:
        error = _("Someone changed the rubric while you were editing. Check that you undo none of that.")
    elif form.get("step") == "save" and form.get("sends_back") not in (None, str(effect.sent_back)):
        error = _("Nothing was saved, because the number of labels that this sends back has changed.")
    elif form.get("step") == "save":
        try:
            save_version(revision, owner=me, reason=form.get("reason") or usual_reason)
        except Refused as refusal:
            error = str(refusal)
        else:
            if not revision.restores:
                request.session.pop(_draft_key(me), None)
            messages.success(
                request, _("The rubric is now at version %(number)d.") % {"number": revision.number}
            )
            return redirect("labeling:rubric_version", project.slug, revision.number)
    changes_meaning = not revision.accepts_like(project.rubric_version)
    context |= {
        "me": me,
        "revision": revision,
        "replaces": project.rubric_version.number,
        "diff": diff_lines(project.rubric_version.source, revision.source),
        "effect": effect,
        "changes_meaning": changes_meaning,
        "renamed": renamed_in(revision),
        "is_in_use": is_in_use,
        "usual_reason": usual_reason,
        "reason": form.get("reason", ""),
        "new_meaning": form.getlist("new_meaning"),
        "error": error,
    }
    return render(request, "labeling/rubric_review.html", context, status=422 if error else 200)


def _draft_key(me: Participant) -> str:
    return f"rubric_draft.{me.pk}"


def _keep(request: HttpRequest, me: Participant) -> None:
    fields = request.POST.copy()
    fields.pop("csrfmiddlewaretoken", None)
    if fields.get("step") in ("review", "save"):
        del fields["step"]
    request.session[_draft_key(me)] = fields.urlencode()


def _is_edited(draft: Draft) -> bool:
    saved = draft.project.rubricversions.filter(number=draft.replaces).first()
    try:
        return saved is None or draft.as_yaml().source.splitlines() != saved.source.splitlines()
    except Refused:
        return True


def _preview(draft: Draft) -> dict[str, Any]:
    """On a made-up case: a real one could be one that this owner has yet to vote on."""
    try:
        rubric = draft.as_yaml().rubric
    except Refused as refusal:
        return {"problems": str(refusal).splitlines()}
    ballot = Ballot(rubric, candidate_first=False if rubric.is_pairwise else None)
    content = {"input": _("The case's input is shown here.")} | dict.fromkeys(
        rubric.answer_fields, _("And an answer here.")
    )
    return {"rubric": rubric, "case": ballot.shown_content(content), "questions": questions_of(ballot)}
