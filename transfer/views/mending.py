"""Correcting, withdrawing, restoring and erasing cases, and what has been done to each."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.exceptions import ObjectDoesNotExist
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from common.errors import Refused
from common.language.formats import numeral
from common.text import quoted
from judging.verdicts.results import accepts
from labeling.cases.blind_browsing import blind_case, find_blind_cases
from labeling.cases.browsing import Search, find_cases
from labeling.cases.mending import latest_revisions, restore_cases, withdraw_cases, withdrawn_cases
from labeling.disputes.case_history import CaseHistory
from labeling.imports.corrections import reason_in_words
from labeling.imports.typed_correction import correct_case
from labeling.models import Case, Mend, Participant, Role
from labeling.projects.backlog import (
    left_to_the_sweep,
)
from labeling.rubrics.definition import SIDES
from labeling.views.access import project_page
from labeling.visibility import browsable, finished_cases, may_take_votes
from labeling.voting.ballots import Ballot
from releases.access import case_or_404
from releases.models import Source, source_of
from transfer.erasure.erase_case import erase_case
from transfer.views.field_names import field_name

PAGE_SIZE = 50


@dataclass(frozen=True)
class Box:
    """A field or a piece of metadata in the form. What is no text is typed as JSON."""

    name: str
    stored: Any
    is_metadata: bool = False

    @property
    def title(self) -> str:
        return self.name if self.is_metadata else field_name(self.name)

    @property
    def text(self) -> str:
        return (
            self.stored
            if isinstance(self.stored, str)
            else json.dumps(self.stored, ensure_ascii=False, indent=1)
        )

    def read(self, typed: str) -> Any:
        # A browser sends every line break in its own way.
        if typed.splitlines() == self.text.splitlines():
            return self.stored
        if isinstance(self.stored, str):
            return typed.replace("\r\n", "\n")
        try:
            return json.loads(typed)
        except (ValueError, RecursionError):
            raise Refused(_("%(name)s must stay valid JSON.") % {"name": quoted(self.name)}) from None


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def change(request: HttpRequest, me: Participant, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case.objects.filter(case_set__project=me.project), pk=case_id)
    if case.case_set.is_calibration and not (case.is_withdrawn or browsable(me).filter(pk=case.pk).exists()):
        raise Http404
    return _change(request, me, case)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def change_open(request: HttpRequest, me: Participant, number: int) -> HttpResponse:
    """One that this owner could still vote on, and so knows only by its number."""
    if not (case := blind_case(me, number)):
        raise Http404
    return _change(request, me, case)


def _address_of(me: Participant, case: Case) -> str:
    case.refresh_from_db()
    if me.is_expert and may_take_votes(case):
        return reverse("labeling:cases", args=[me.project.slug])
    return reverse("transfer:change_case", args=[me.project.slug, case.pk])


def _source_or_404(case: Case) -> Source:
    """A baseline's answers that came in an evaluation's own file have no page."""
    try:
        source = source_of(case)
    except ObjectDoesNotExist:
        raise Http404 from None
    case_or_404(source, pk=case.pk)
    return source


def _change(request: HttpRequest, me: Participant, case: Case) -> HttpResponse:
    revisions = Case.objects.filter(case_set=case.case_set_id, external_id=case.external_id)
    source = None if case.case_set.is_calibration else _source_or_404(case)
    if (latest := latest_revisions(revisions).get()) != case:
        if request.method == "POST":
            messages.error(request, _("This case has been corrected meanwhile, so nothing was changed."))
        return redirect(_address_of(me, latest))
    # One that is withdrawn may come back for this owner's vote.
    is_blind = me.is_expert and not source and (may_take_votes(case) or case.is_withdrawn)
    boxes, error = [] if source or case.is_withdrawn else _boxes_for(case, is_blind=is_blind), ""
    if request.method == "POST":
        try:
            return redirect(_address_of(me, _act(request, me, case, boxes)))
        except Refused as refusal:
            error = str(refusal)
    mends = Mend.objects.filter(Q(case=case) | ~Q(kind=Mend.Kind.ERASURE), case__in=revisions)
    context = {
        "me": me,
        "stored": case,
        "source": source,
        "is_blind": is_blind,
        "boxes": [(box, request.POST.get(f"box-{at}", box.text)) for at, box in enumerate(boxes)],
        "typed": request.POST,
        "error": error,
        "mends": [
            (one, reason_in_words(one.reason)) for one in mends.select_related("author").order_by("pk")
        ],
        "earlier": list(_earlier_texts(me, case)),
    }
    return render(request, "transfer/change_case.html", context, status=422 if error else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def withdrawn(request: HttpRequest, me: Participant) -> HttpResponse:
    cases = withdrawn_cases(me.project).order_by("pk")
    if request.method == "POST":
        ticked = set(request.POST.getlist("case"))
        restorable = cases.filter(is_erased=False).values_list("pk", flat=True)
        keys = [pk for pk in restorable if "all" in request.POST or str(pk) in ticked]
        try:
            count = restore_cases(
                project=me.project, case_ids=keys, reason=request.POST.get("reason", ""), actor=me
            )
            messages.success(request, _("Cases restored: %(count)s.") % {"count": numeral(count)})
        except Refused as refusal:
            messages.error(request, str(refusal))
        return redirect("transfer:withdrawn", me.project.slug)
    page = Paginator(cases, PAGE_SIZE).get_page(request.GET.get("page"))
    reasons = dict(Mend.objects.filter(case__in=list(page)).order_by("pk").values_list("case", "reason"))
    context = {"me": me, "page": page, "rows": [(case, reasons.get(case.pk, "")) for case in page]}
    return render(request, "transfer/withdrawn.html", context)


@require_POST
@project_page(Role.OWNER)
@left_to_the_sweep()
def withdraw_found(request: HttpRequest, me: Participant) -> HttpResponse:
    """The cases that the address's filters leave, if they are still as many as the owner saw."""
    search = Search.asked_in(request.GET)
    keys = [*find_cases(me, search), *find_blind_cases(me, search)]
    try:
        if request.POST.get("count") != str(len(keys)):
            raise Refused(
                _("The filters now find other cases, so nothing was withdrawn. Look at them again.")
            )
        count = withdraw_cases(
            project=me.project, case_ids=keys, reason=request.POST.get("reason", ""), actor=me
        )
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect(reverse("labeling:cases", args=[me.project.slug], query=request.GET))
    messages.success(request, _("Cases withdrawn: %(count)s.") % {"count": numeral(count)})
    return redirect("transfer:withdrawn", me.project.slug)


def _boxes_for(case: Case, *, is_blind: bool) -> list[Box]:
    """Whoever may still vote on it learns neither its metadata nor which side of a pair is which."""
    order = ["input", "context", "reference"]
    fields = sorted(
        case.content.items(), key=lambda item: (order.index(item[0]) if item[0] in order else 3, item[0])
    )
    if is_blind:
        return [Box(name, value) for name, value in fields if name not in SIDES]
    metadata = [Box(name, value, is_metadata=True) for name, value in sorted(case.metadata.items())]
    return [*(Box(name, value) for name, value in fields), *metadata, Box("group", case.group)]


def _act(request: HttpRequest, me: Participant, case: Case, boxes: list[Box]) -> Case:
    posted, project = request.POST, me.project
    action, reason = posted.get("do"), posted.get("reason", "")
    if action == "correct" and boxes:
        now = correct_case(case=case, changes=_changes(posted, boxes), reason=reason, actor=me)
        kept = _("The case is corrected, and keeps its votes.")
        messages.success(request, kept if now == case else _("The case is corrected, and needs new votes."))
        return now
    if action == "withdraw":
        withdraw_cases(project=project, case_ids=[case.pk], reason=reason, actor=me)
    elif action == "restore":
        restore_cases(project=project, case_ids=[case.pk], reason=reason, actor=me)
    elif action == "erase" and "sure" in posted:
        erased = erase_case(case=case, confirm=case.external_id, reason=reason, actor=me)
        messages.warning(request, " ".join(erased.notes()))
    else:
        raise Refused(_("Nothing was changed."))
    return case


def _changes(posted: QueryDict, boxes: list[Box]) -> dict[str, Any]:
    return {box.name: box.read(posted.get(f"box-{at}", box.text)) for at, box in enumerate(boxes)}


def _earlier_texts(me: Participant, case: Case) -> Iterator[dict[str, Any]]:
    """What was said of them would sway a vote or a ruling on the new text, so it waits for that."""
    if not finished_cases(me).filter(pk=case.pk).exists():
        return
    ballot = Ballot(me.project.rubric)
    for earlier in me.project.every_case.filter(
        external_id=case.external_id, revision__lt=case.revision
    ).order_by("revision"):
        verdicts = (
            earlier.verdicts.filter(probe="", version__is_trial=False)
            .select_related("version")
            .order_by("pk")
        )
        yield {
            "boxes": [Box(*item) for item in sorted(earlier.content.items())],
            "history": CaseHistory(earlier, me, ballot, named=True).history(with_votes=True),
            "verdicts": {one.version: accepts(one.version, one) for one in verdicts}
            if case.split == Case.Split.DEV
            else {},
        }
