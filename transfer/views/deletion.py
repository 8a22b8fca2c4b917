from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from common.background import wake
from common.errors import Refused
from labeling.models import Participant, Role
from labeling.views.access import project_page
from transfer.erasure.delete_project import delete_project
from transfer.tasks import remove_project


class DeletionForm(forms.Form):
    reason = forms.CharField(label=_("Why? This stays on the record, with your name"))
    confirm = forms.CharField(widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}))


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def delete(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    form = DeletionForm(request.POST if request.method == "POST" else None)
    form.fields["confirm"].label = _("Type “%(slug)s” to confirm") % {"slug": project.slug}
    if form.is_valid():
        try:
            delete_project(project=project, owner=me, **form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            wake(remove_project, project.pk)
            messages.success(request, _("%(project)s has been deleted.") % {"project": project.name})
            return redirect("projects")
    members = [person for person in project.participants.exclude(pk=me.pk) if person.roles]
    context = {"me": me, "form": form, "cases": project.cases.count(), "others": len(members)}
    return render(request, "transfer/delete_project.html", context, status=422 if form.errors else 200)
