"""Importing a file: choose it, see how it will be read, and follow its import."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST

from common.errors import Refused
from common.language.retelling import retold
from judging.judges.versions import versions_named
from judging.models import Upload
from labeling.models import Participant, Role
from labeling.views.access import project_page
from labeling.views.fields import TableField
from labeling.voting.queue import cases_left_for
from transfer.imports.undo import imports_of, undo_import
from transfer.imports.uploads import (
    CHECKED_ROWS,
    Findings,
    change_layout,
    check,
    create_upload,
    guessed_layout,
    remove,
)
from transfer.tasks import start_import
from transfer.views.column_form import LayoutForm

EARLIER_IMPORTS = 20


class UploadForm(forms.Form):
    kind = forms.ChoiceField(choices=Upload.Kind)
    file = TableField(label=_("A CSV, TSV, XLSX, JSON or JSON Lines file, or a zip of one with its images"))


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def choose(request: HttpRequest, me: Participant) -> HttpResponse:
    if request.method == "POST":
        form = UploadForm(request.POST, request.FILES)
    else:
        form = UploadForm(initial={"kind": request.GET.get("kind", Upload.Kind.CASES)})
    if form.is_valid():
        try:
            upload = create_upload(owner=me, kind=form.cleaned_data["kind"], file=form.files["file"])  # type: ignore[arg-type]
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect("transfer:upload", me.project.slug, upload.pk)
    context = {
        "me": me,
        "form": form,
        "unfinished": me.uploads.exclude(state=Upload.State.DONE).order_by("-pk"),
        "earlier": imports_of(me.project).order_by("-pk")[:EARLIER_IMPORTS],
    }
    return render(request, "transfer/uploads/choose.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def show(request: HttpRequest, me: Participant, upload_id: int) -> HttpResponse:
    """Only to whoever sent it: the file may hold votes that the other owners must not see yet."""
    upload = get_object_or_404(me.uploads, pk=upload_id)
    if upload.state != Upload.State.DRAFT:
        return _follow(request, me, upload)
    try:
        if "judged" in request.POST:
            change_layout(upload, guessed_layout(upload, is_whole=request.POST["judged"] == "whole"))
            return redirect(request.path)
        form = LayoutForm(upload)
    except (Refused, FileNotFoundError) as error:
        cause = (
            str(error)
            if isinstance(error, Refused)
            else _("The server no longer has the file. Send it again.")
        )
        context = {"me": me, "upload": upload, "findings": Findings(problems=[str(cause)])}
        return render(request, "transfer/uploads/preview.html", context)

    unread, fields_shown = None, form.fields
    try:
        if request.method == "POST":
            change_layout(upload, form.read(request.POST))
            # Another judge may have other fields, and the owner must see how those are read.
            form = LayoutForm(upload)
        findings = check(upload)
    except Refused as refusal:
        unread, findings = request.POST, Findings(problems=[str(refusal)])
    if request.POST.get("step") == "import" and form.fields == fields_shown and not findings.problems:
        start_import(upload, at_once=findings.is_whole)
        return redirect("transfer:upload", me.project.slug, upload.pk)
    context = {
        "me": me,
        "upload": upload,
        "findings": findings
        if findings.problems or not upload.problems
        else Findings(problems=[retold(problem) for problem in upload.problems]),
        "checked_rows": CHECKED_ROWS,
        **form.context(list(findings.unknown_words), unread),
    }
    status = 422 if request.method == "POST" and findings.problems else 200
    return render(request, "transfer/uploads/preview.html", context, status=status)


@require_POST
@project_page(Role.OWNER)
def cancel(request: HttpRequest, me: Participant, upload_id: int) -> HttpResponse:
    upload = get_object_or_404(me.uploads, pk=upload_id)
    if upload.state == Upload.State.DONE:
        return redirect("transfer:upload", me.project.slug, upload.pk)
    remove(upload)
    return redirect("transfer:import", me.project.slug)


@require_POST
@project_page(Role.OWNER)
def undo(request: HttpRequest, me: Participant, import_id: int) -> HttpResponse:
    record = get_object_or_404(imports_of(me.project), pk=import_id)
    try:
        undo_import(record=record, reason=request.POST.get("reason", ""), actor=me)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, _("The import of %(file)s is undone.") % {"file": record.file_name})
    return redirect("transfer:import", me.project.slug)


def _follow(request: HttpRequest, me: Participant, upload: Upload) -> HttpResponse:
    names = (upload.outcome or {}).get("judges", [])
    judges = [version for name in names for version in versions_named(me.project, name)[:1]]
    can_label = me.is_expert and cases_left_for(me).exists()
    notes = [retold(note) for note in (upload.outcome or {}).get("notes", [])]
    context = {"me": me, "upload": upload, "notes": notes, "judges": judges, "can_label": can_label}
    return render(request, "transfer/uploads/progress.html", context)
