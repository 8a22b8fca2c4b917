"""The page that gathers notes and tags, and what an owner does there."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from common.errors import Refused
from common.text import fold
from labeling.models import Participant, Role, Vote
from labeling.models.people import REPORT_READERS
from labeling.notes.gathering import Note, count_tags, notes_for, search_notes, suggested_tags
from labeling.notes.sorting import make_criterion, question_for, rename_tag
from labeling.notes.tags import TagNames
from labeling.views.access import project_page
from labeling.visibility import blind_view, is_split
from labeling.voting.ballots import Ballot

PAGE_SIZE = 50
MAX_SUGGESTIONS = 200


@require_safe
@project_page(Role.EXPERT, *REPORT_READERS)
def notes(request: HttpRequest, me: Participant) -> HttpResponse:
    return _page(request, me, request.GET.get("tag", ""))


@require_POST
@project_page(Role.OWNER)
def rename(request: HttpRequest, me: Participant) -> HttpResponse:
    old = request.POST.get("tag", "")
    try:
        name = rename_tag(
            owner=me, old=old, new=request.POST.get("name", ""), reason=request.POST.get("reason", "")
        )
    except Refused as refusal:
        return _page(request, me, old, error=str(refusal))
    messages.success(request, _("These notes now have the tag “%(tag)s”.") % {"tag": name})
    return redirect(reverse("labeling:notes", args=[me.project.slug], query={"tag": name}))


@require_POST
@project_page(Role.OWNER)
def to_criterion(request: HttpRequest, me: Participant) -> HttpResponse:
    tag = request.POST.get("tag", "")
    try:
        make_criterion(owner=me, tag=tag, question=request.POST.get("question", ""))
    except Refused as refusal:
        return _page(request, me, tag, error=str(refusal))
    messages.success(
        request, _("“%(tag)s” is now a criterion. Each case needs an answer to its question.") % {"tag": tag}
    )
    return redirect("project:overview", me.project.slug)


@require_safe
@never_cache
@project_page(Role.EXPERT)
def suggestions(request: HttpRequest, me: Participant) -> HttpResponse:
    return JsonResponse({"tags": suggested_tags(me)[:MAX_SUGGESTIONS]})


def _page(request: HttpRequest, me: Participant, tag: str, *, error: str = "") -> HttpResponse:
    words, readable, names = request.GET.get("q", ""), notes_for(me), TagNames(me.project)
    tag = names.current(tag)
    tags = count_tags(search_notes(readable, words=words), names)
    chosen = next((one for one in tags if fold(one.name) == fold(tag)), None)
    found = search_notes(readable, words=words, tag=tag)
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "me": me,
        "words": words,
        "is_filtered": bool(words or tag),
        "tags": tags,
        "chosen": chosen,
        "page": page,
        "rows": _rows(me, list(page)),
        "leaves_out_test": me.reads_reports and is_split(me.project),
        "error": error,
    }
    if chosen and me.is_owner:
        context |= {
            "name": request.POST.get("name", chosen.name),
            "reason": request.POST.get("reason", ""),
            "question": request.POST.get("question", question_for(chosen.name)),
            "is_criterion": fold(chosen.name) in map(fold, me.project.rubric.topics),
            "cases": me.project.cases.count(),
        }
    return render(request, "labeling/notes.html", context, status=422 if error else 200)


def _rows(me: Participant, shown: Sequence[Note]) -> list[tuple[Note, dict[str, Any], str]]:
    """Each with its case and a link. One's own case is shown as it was labelled, whatever its state now."""
    votes = Vote.objects.select_related("case", "assignment").in_bulk([note.vote for note in shown])
    project, rows = me.project, []
    for note in shown:
        vote = votes[note.vote]
        if note.is_own and vote.assignment:
            ballot = Ballot(project.rubric, candidate_first=vote.assignment.candidate_first)
            link = reverse("labeling:amend", args=[project.slug, vote.assignment.pk]) if me.is_expert else ""
            rows.append((note, blind_view(vote.case, project, ballot), link))
        else:
            rows.append((note, vote.case.content, reverse("labeling:case", args=[project.slug, note.case])))
    return rows
