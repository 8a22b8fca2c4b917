"""A project's settings."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_http_methods

from common.errors import Refused
from common.text import fold
from labeling.models import Participant, Role
from labeling.projects.backlog import (
    left_to_the_sweep,
)
from labeling.projects.setup import (
    MAX_VOTES_PER_CASE,
    change_settings,
)
from labeling.views.access import project_page


class ProjectForm(forms.Form):
    name = forms.CharField(label=pgettext_lazy("of a project", "Name"), max_length=200)
    votes_per_case = forms.IntegerField(
        label=_("Votes per case"), min_value=1, max_value=MAX_VOTES_PER_CASE, initial=2
    )


class SettingsForm(ProjectForm):
    by_consensus = forms.BooleanField(required=False)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
@left_to_the_sweep()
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
