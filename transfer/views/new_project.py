"""The page that makes a project, from a file of answers or empty."""

from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from common.errors import Refused
from labeling.access import signed_in
from labeling.projects.setup import MAX_VOTES_PER_CASE, may_create_projects
from labeling.views.fields import TableField
from transfer.imports.first_file import ONE_QUESTION, start_project

TEMPLATES = {
    ONE_QUESTION: (
        _("One question"),
        _("“Is this acceptable?” Add more once you have seen what goes wrong."),
    ),
    "support": (_("Support answers"), _("Grounded, within policy, and of real help.")),
    "groundedness": (_("RAG groundedness"), _("Every claim is backed by the retrieved passages.")),
    "accuracy": (_("Graded accuracy"), _("From 1 to 5 against a reference, with examples.")),
    "checklist": (_("Checklist"), _("A few questions, each answered yes or no.")),
    "pairwise": (_("Pairwise"), _("Two unnamed answers side by side: which is better?")),
}


class NewProjectForm(forms.Form):
    file = TableField(label=_("Your file of answers"), required=False)
    name = forms.CharField(
        label=_("Name"),
        max_length=200,
        required=False,
        widget=forms.TextInput({"placeholder": _("The file’s name, unless you give another")}),
    )
    template = forms.ChoiceField(choices=[(name, name) for name in TEMPLATES], initial=ONE_QUESTION)
    votes_per_case = forms.IntegerField(
        label=_("How many people label each answer"), min_value=1, max_value=MAX_VOTES_PER_CASE, initial=1
    )
    labels_too = forms.BooleanField(required=False, initial=True)

    def clean(self) -> dict[str, Any]:
        if not (self.errors or self.cleaned_data["file"] or self.cleaned_data["name"]):
            raise forms.ValidationError(_("Choose a file. Or give a name, and add the answers later."))
        return self.cleaned_data


@require_http_methods(["GET", "HEAD", "POST"])
def new_project(request: HttpRequest) -> HttpResponse:
    user = signed_in(request.user)
    if not may_create_projects(user):
        raise PermissionDenied(_("Projects are made by the operator, and by the owners of other projects."))
    form = NewProjectForm(request.POST, request.FILES) if request.method == "POST" else NewProjectForm()
    if form.is_valid():
        try:
            project, upload = start_project(
                maker=user, **form.cleaned_data | {"file": form.files.get("file")}
            )
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            if upload:
                return redirect("transfer:upload", project.slug, upload.pk)
            return redirect("project:overview", project.slug)
    has_options = form.is_bound and {"template", "votes_per_case", "labels_too"} & {*form.changed_data}
    context = {"form": form, "templates": TEMPLATES, "has_options": has_options}
    return render(request, "transfer/new_project.html", context, status=422 if form.errors else 200)
