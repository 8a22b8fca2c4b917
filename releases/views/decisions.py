"""The release policy, the page that lists its gates, and the record of a decision."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_safe

from common.errors import Refused
from common.slow_pages import slow_page
from labeling.access import member_or_404
from labeling.models import Participant, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from releases.access import concluded_or_404
from releases.decisions.as_decided import report_as_decided
from releases.decisions.policy import Policy, policy_of, set_policy
from releases.decisions.record import decide, state_of
from releases.report.build import report_in_brief
from releases.report.findings import note_findings_seen
from releases.report.formats import MAX_HTML_CASES
from releases.views.evaluations import report_file

SHARES = ("pass_rate", "escape_rate", "margin", "flips")


class PolicyForm(forms.Form):
    """Shares are typed as percentages."""

    critical_fails = forms.IntegerField(
        label=gettext_lazy("Confirmed critical fails, at most"), min_value=0, max_value=10**9
    )
    escape_rate = forms.DecimalField(
        label=gettext_lazy("Escape rate, at most (%)"), min_value=0, max_value=100, required=False
    )
    pass_rate = forms.DecimalField(
        label=gettext_lazy("True pass rate, at least (%)"), min_value=0, max_value=100, required=False
    )
    margin = forms.DecimalField(
        label=gettext_lazy("Fall against the baseline, at most (points)"),
        min_value=0,
        max_value=100,
        required=False,
    )
    flips = forms.DecimalField(
        label=gettext_lazy("Flips, at most (%)"), min_value=0, max_value=100, required=False
    )
    provisional = forms.ChoiceField(
        label=gettext_lazy("A judge that is frozen as provisional"),
        choices=[("allow", gettext_lazy("May gate a release")), ("refuse", gettext_lazy("May not"))],
        required=False,
    )
    retired = forms.CharField(
        label=gettext_lazy("Retired cases, which a release need not answer (one id on each line)"),
        widget=forms.Textarea({"rows": 3}),
        required=False,
    )

    @property
    def policy(self) -> Policy:
        typed = self.cleaned_data
        shares = {name: float(typed[name] / 100) for name in SHARES if typed[name] is not None}
        retired = [line.strip() for line in typed["retired"].splitlines() if line.strip()]
        return Policy.model_validate(
            {"critical_fails": typed["critical_fails"], "retired": retired, **shares}
            | {"provisional": typed["provisional"] or "allow"}
        )


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def policy(request: HttpRequest, me: Participant) -> HttpResponse:
    current = policy_of(me.project)
    initial = {name: f"{share * 100:g}" for name in SHARES if (share := getattr(current, name)) is not None}
    initial["provisional"] = current.provisional
    form = PolicyForm(
        request.POST if request.method == "POST" else None,
        initial=initial | {"critical_fails": current.critical_fails, "retired": "\n".join(current.retired)},
        label_suffix="",
    )
    if form.is_valid():
        try:
            set_policy(project=me.project, policy=form.policy, actor=me)
        except Refused as refusal:
            form.add_error("retired", str(refusal))
        else:
            messages.success(
                request, _("The policy is saved. Decisions already made keep the one that they had.")
            )
            return redirect("releases:policy", me.project.slug)
    context = {"me": me, "form": form, "policy": current}
    return render(request, "releases/policy.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@slow_page
@project_page(*REPORT_READERS)
def decision(request: HttpRequest, me: Participant, evaluation_number: int) -> HttpResponse:
    evaluation = concluded_or_404(me, evaluation_number)
    context: dict[str, Any] = {"me": me, "evaluation": evaluation}
    if request.method == "POST":
        member_or_404(request.user, me.project.slug, Role.OWNER)
        typed = {name: request.POST.get(name, "") for name in ("choice", "reason", "seen")}
        try:
            made = decide(evaluation=evaluation, owner=me, **typed)
        except Refused as refusal:
            context |= {"error": str(refusal), "reason": typed["reason"]}
        else:
            return redirect("releases:record", me.project.slug, made.pk)
    report = report_in_brief(evaluation)
    decisions = evaluation.decisions.select_related("author").defer("stored_report").order_by("-pk")
    context |= {"report": report, "seen": state_of(report), "decisions": decisions}
    return render(request, "releases/decision.html", context, status=422 if "error" in context else 200)


@require_safe
@project_page(*REPORT_READERS)
def record(request: HttpRequest, me: Participant, decision_id: int) -> HttpResponse:
    made = get_object_or_404(me.project.releasedecisions, pk=decision_id)
    report = report_as_decided(made)
    note_findings_seen(me, made.evaluation, report.findings or [])
    context = {"me": me, "evaluation": made.evaluation, "decision": made, "report": report}
    return render(request, "releases/record.html", context | {"first_few": f":{MAX_HTML_CASES}"})


@require_safe
@project_page(*REPORT_READERS)
def record_file(request: HttpRequest, me: Participant, decision_id: int, extension: str) -> HttpResponse:
    made = get_object_or_404(me.project.releasedecisions, pk=decision_id)
    return report_file(me, made.evaluation, lambda: report_as_decided(made), extension)
