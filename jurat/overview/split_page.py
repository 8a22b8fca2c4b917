import secrets
from contextlib import suppress

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST

from common.errors import Refused
from common.text import digest
from judging.runs.split_first import UnevenSplit, draw_split
from judging.runs.split_undo import plan_undo, undo_split
from judging.verdicts.showings import count_seen_test_cases, seen_before_split
from labeling.cases.metadata import Slicing
from labeling.models import Case, Participant, Role
from labeling.projects.backlog import (
    left_to_the_sweep,
)
from labeling.splits.locks import count_changed_labels, is_outdated, latest_lock, lock_test_split
from labeling.views.access import project_page


class SplitForm(forms.Form):
    test = forms.IntegerField(label=_("Test, %"), min_value=1, max_value=99, initial=50)
    reserve = forms.IntegerField(label=_("Reserve, %"), min_value=0, max_value=98, initial=0)
    seed = forms.IntegerField(label=_("Seed"), min_value=0, initial=lambda: secrets.randbelow(10_000))


class UndoForm(forms.Form):
    draw = forms.IntegerField(min_value=1)
    reason = forms.CharField(required=False)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
@left_to_the_sweep()
def split(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    form = SplitForm(request.POST if request.method == "POST" else None, label_suffix="")
    by, warning, choice = request.POST.getlist("by"), "", ""
    if form.is_valid():
        asked = form.cleaned_data
        # Going on after a warning holds only for the choices that it was about.
        choice = digest([asked, by])
        try:
            draw_split(
                project=project,
                test=asked["test"] / 100,
                reserve=asked["reserve"] / 100,
                seed=asked["seed"],
                by=by,
                allow_uneven=request.POST.get("anyway") == choice,
                actor=me,
            )
        except UnevenSplit as uneven:
            warning = str(uneven)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect("project:split", project.slug)

    rows = project.cases.values("split").annotate(
        cases=Count("pk"),
        groups=Count("group_key", distinct=True),
        labelled=Count("pk", filter=Q(status=Case.Status.SETTLED)),
    )
    parts = {row["split"] or "unplaced": row for row in rows}
    lock = latest_lock(project)
    undoing = None
    with suppress(Refused):
        undoing = plan_undo(project)
    context = {
        "by": by,
        "warning": warning,
        "choice": choice,
        "undoing": undoing,
        "me": me,
        "form": form,
        "parts": parts,
        "table": [(name, parts[value]) for value, name in Case.Split.choices if value in parts],
        "draws": project.splits.select_related("undo__author").defer("cases").order_by("pk"),
        "lock": lock,
        "lock_is_outdated": lock and is_outdated(lock),
        "changed_labels": lock and count_changed_labels(lock),
        "fields": list(Slicing(project.cases.filter(split="").values_list("metadata", flat=True)).fields),
        "seen_test_cases": count_seen_test_cases(project),
        "seen_unplaced": seen_before_split(project).filter(split="").count(),
    }
    return render(request, "site/split.html", context, status=422 if form.errors or warning else 200)


@require_POST
@project_page(Role.OWNER)
def take_lock(request: HttpRequest, me: Participant) -> HttpResponse:
    try:
        lock_test_split(project=me.project, actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("project:split", me.project.slug)


@require_POST
@project_page(Role.OWNER)
@left_to_the_sweep()
def undo(request: HttpRequest, me: Participant) -> HttpResponse:
    if not (form := UndoForm(request.POST)).is_valid():
        messages.error(request, _("The form could not be read, so nothing was undone."))
        return redirect("project:split", me.project.slug)
    try:
        undo_split(
            project=me.project, number=form.cleaned_data["draw"], reason=form.cleaned_data["reason"], actor=me
        )
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, _("The split is undone."))
    return redirect("project:split", me.project.slug)
