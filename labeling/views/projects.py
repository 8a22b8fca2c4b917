"""Making a project from a rubric template, and its settings."""

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from common.errors import Refused
from common.text import fold
from labeling.access import signed_in
from labeling.models import Participant, Role
from labeling.projects.setup import (
    MAX_VOTES_PER_CASE,
    change_settings,
    create_project,
    free_slug,
    may_create_projects,
    rubric_template,
)
from labeling.views.access import project_page

TEMPLATES = {
    "support": (_("Support answers"), _("Grounded, within policy, and of real help.")),
    "groundedness": (_("RAG groundedness"), _("Every claim is backed by the retrieved passages.")),
    "accuracy": (_("Graded accuracy"), _("From 1 to 5 against a reference, with examples.")),
    "checklist": (_("Checklist"), _("A few questions, each answered yes or no.")),
    "acceptable": (_("One question"), _("Acceptable or not. Choose it for a sheet of yes and no votes.")),
    "pairwise": (_("Pairwise"), _("Two unnamed answers side by side: which is better?")),
}


class ProjectForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=200)
    votes_per_case = forms.IntegerField(
        label=_("Votes per case"), min_value=1, max_value=MAX_VOTES_PER_CASE, initial=2
    )


class NewProjectForm(ProjectForm):
    template = forms.ChoiceField(choices=[(name, name) for name in TEMPLATES], initial="support")


class SettingsForm(ProjectForm):
    by_consensus = forms.BooleanField(required=False)


@require_http_methods(["GET", "HEAD", "POST"])
def new_project(request: HttpRequest) -> HttpResponse:
    user = signed_in(request.user)
    if not may_create_projects(user):
        raise PermissionDenied(_("Projects are made by the operator, and by the owners of other projects."))
    form = NewProjectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        asked = form.cleaned_data
        try:
            project = create_project(
                slug=free_slug(asked["name"]),
                name=asked["name"],
                rubric=rubric_template(asked["template"]),
                votes_per_case=asked["votes_per_case"],
                owner=user,
            )
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect("project:overview", project.slug)
    context = {"form": form, "templates": TEMPLATES}
    return render(request, "labeling/new_project.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def settings(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    initial = {name: getattr(project, name) for name in SettingsForm.base_fields}
    form = SettingsForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        try:
            change_settings(owner=me, shown_fields=request.POST.getlist("shown_fields"), **form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, _("The settings are saved."))
            return redirect("labeling:settings", project.slug)

    fields = {
        fold(name): name for metadata in project.cases.values_list("metadata", flat=True) for name in metadata
    }
    shown = {fold(name): name for name in project.shown_fields}
    ticked = {fold(name) for name in request.POST.getlist("shown_fields")} if form.is_bound else set(shown)
    context = {
        "me": me,
        "form": form,
        "fields": [(name, key in ticked) for key, name in sorted((fields | shown).items())],
    }
    return render(request, "labeling/settings.html", context, status=422 if form.errors else 200)
