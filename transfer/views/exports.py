from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

from django import forms
from django.contrib import messages
from django.http import (
    FileResponse,
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    StreamingHttpResponse,
)
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST, require_safe

from common.errors import Refused
from common.files.writing import TableFormat
from judging.views.split_offer import offer_to_split
from labeling.access import member_or_404, visiting
from labeling.models import Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from transfer.exports.export import Export, export_table, judge_to_export, scope_of, withheld_from
from transfer.exports.kinds import MAX_NUMBER, Kind
from transfer.exports.project_copy import copy_project, never_copied

TABLES = {
    Kind.CASES: (_("Cases"), _("Inputs and answers, with their groups, splits and metadata.")),
    Kind.VOTES: (_("Votes"), _("Each person's answers and note, with any amendments.")),
    Kind.LABELS: (
        _("Labels"),
        _("The final answer on each case and how it was settled, or that it was excluded."),
    ),
    Kind.RULINGS: (_("Rulings"), _("Every ruling and imported label, with its author and reason.")),
    Kind.VERDICTS: (_("Verdicts"), _("What a judge said on each case, and why.")),
    Kind.REVIEWS: (_("Reviews"), _("What reviewers made of an evaluation's critical fails.")),
}
FORMATS = {TableFormat.XLSX: "Excel", TableFormat.CSV: "CSV", TableFormat.JSONL: "JSON Lines"}


class ChoiceForm(forms.Form):
    judge = forms.CharField(required=False)
    evaluation = forms.IntegerField(required=False, min_value=1, max_value=MAX_NUMBER)


@require_safe
@project_page(*REPORT_READERS)
def page(request: HttpRequest, me: Participant) -> HttpResponse:
    project = me.project
    try:
        scope = scope_of(project, me, _chosen(request.GET)["evaluation"])
    except Refused:
        raise Http404 from None
    evaluations = list(project.evaluations.filter(conclusion__isnull=False).order_by("-number"))
    judges = list(project.judgeversions.order_by("name", "-number").values_list("name", "number"))
    absent = {Kind.VERDICTS: not judges, Kind.REVIEWS: not evaluations}
    context = {
        "me": me,
        "has_cases": bool(evaluations) or project.cases.exists(),
        "evaluation": scope.evaluation,
        "evaluations": evaluations,
        "judges": [f"{name}@{number}" for name, number in judges],
        "tables": [
            # Counting for every evaluation would take queries for each.
            (kind, *words, [] if kind == Kind.REVIEWS else list(withheld_from(scope, kind)))
            for kind, words in TABLES.items()
            if not absent.get(kind)
        ],
        "formats": FORMATS,
        "never_copied": never_copied(),
        "exams": project.exams.select_related("version").defer("stored_report").order_by("-number"),
    }
    return render(request, "transfer/exports.html", context)


@require_GET
def download(request: HttpRequest, slug: str, table: str, extension: str) -> HttpResponseBase:
    me = member_or_404(request.user, slug, *REPORT_READERS)
    chosen = _chosen(request.GET)
    if named_or_404(table, extension)["kind"] == Kind.VERDICTS and chosen["evaluation"] is None:
        # A judge that cannot be found is refused below.
        with suppress(Refused):
            version = judge_to_export(me.project, chosen["judge"])
            if offer := offer_to_split(request, me, [version], status=409):
                return offer
    return _send(request, me, table, extension, **chosen)


@require_POST
def download_exam(request: HttpRequest, slug: str, exam_number: int, extension: str) -> HttpResponseBase:
    me = member_or_404(request.user, slug, Role.OWNER)
    get_object_or_404(me.project.exams, number=exam_number)
    spends = "spend_test_cases" in request.POST
    return _send(request, me, Kind.VERDICTS, extension, exam=exam_number, spend_test_cases=spends)


@require_GET
def download_copy(request: HttpRequest, slug: str, extension: str) -> HttpResponseBase:
    me = member_or_404(request.user, slug, Role.OWNER)
    with visiting(request, me):
        return copy_as_download(me, extension)


def copy_as_download(owner: Participant, extension: str) -> FileResponse:
    if extension not in FORMATS:
        raise Http404
    file = copy_project(owner=owner, file_format=TableFormat(extension))
    name = f"{owner.project.slug}-copy.zip"
    return FileResponse(
        file,
        as_attachment=True,
        filename=name,
        content_type="application/zip",
        headers={"Cache-Control": "no-store"},
    )


def named_or_404(table: str, extension: str) -> dict[str, Any]:
    try:
        return {"kind": Kind(table), "file_format": TableFormat(extension)}
    except ValueError:
        raise Http404 from None


def as_download(export: Export) -> StreamingHttpResponse:
    headers = {
        "Content-Disposition": str(content_disposition_header(True, export.file_name)),
        "Cache-Control": "no-store",
    }
    # A workbook is made for its first byte. If that fails, as on a full disk, the reply can still say why.
    chunks = iter(export)
    return StreamingHttpResponse(
        chain([next(chunks, b"")], chunks), export.writer.kind.content_type, headers=headers
    )


def _send(
    request: HttpRequest, me: Participant, table: str, extension: str, **choice: Any
) -> HttpResponseBase:
    try:
        with visiting(request, me):
            export = export_table(project=me.project, reader=me, **named_or_404(table, extension), **choice)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("transfer:exports", me.project.slug)
    return as_download(export)


def _chosen(query: Mapping[str, Any]) -> dict[str, Any]:
    if not (form := ChoiceForm(query)).is_valid():
        raise Http404
    return form.cleaned_data
