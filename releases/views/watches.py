"""A project's watches: the page that says whether one is still fine, and the forms that set it up."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe

from common.errors import Refused
from judging.models import Connection
from labeling.models import Participant, Project, Role
from labeling.models.people import REPORT_READERS
from labeling.views.access import project_page
from labeling.voting.queue import cases_left_for
from releases.access import watch_or_404
from releases.models import Watch
from releases.review.triage import waiting_for
from releases.watches.lifecycle import (
    MAX_LIMIT,
    MAX_REVIEWS,
    Settings,
    add_watch,
    change_watch,
    has_prices,
    restart_watch,
    starts_in_force,
    usual_settings,
)
from releases.watches.report import watch_report

USUAL_LIMIT_PERCENT = 5


class PercentField(forms.FloatField):
    """People type 5, and the workflow takes 0.05."""

    def clean(self, value: Any) -> float:
        return round(float(super().clean(value)) / 100, 10)


class JudgeForm(forms.Form):
    judge = forms.TypedChoiceField(label=_("Frozen judge"), coerce=int)
    limit = PercentField(
        label=_("Limit on the escape rate, in percent"),
        help_text=_(
            "The alarm sounds when more than this share of the answers that the judge accepts are bad."
        ),
        min_value=0.01,
        max_value=100 * MAX_LIMIT,
    )

    def __init__(self, project: Project, data: Any, **options: Any) -> None:
        super().__init__(data, label_suffix="", **options)
        frozen = project.manifests.select_related("exam__version").order_by("-pk")
        self.versions = {one.exam.version_id: one.exam.version for one in frozen}
        self.fields["judge"].choices = [(pk, str(one)) for pk, one in self.versions.items()]  # type: ignore[attr-defined]


class SettingsForm(forms.Form):
    name = forms.CharField(
        label=_("Name"), max_length=64, help_text=_("It is part of the address that traffic is sent to.")
    )
    sample = PercentField(
        label=_("Traffic that the judge reads, in percent"),
        help_text=_("0 pauses the judge."),
        min_value=0,
        max_value=100,
    )
    daily_cap = forms.FloatField(
        label=_("Spending cap for a day"),
        help_text=_(
            "A day begins at midnight UTC. The judge reads less when it must. "
            "This holds only if the operator has set its model’s price."
        ),
    )
    audit = forms.IntegerField(
        label=_("Cases to audit each week"),
        help_text=_("Experts label them blind, in their usual queue."),
        min_value=0,
    )
    reviews = forms.IntegerField(
        label=_("Most cases that may wait for the reviewers"),
        help_text=_("They get the worst critical fails, and cases that the judge leaves to a person."),
        min_value=0,
        max_value=MAX_REVIEWS,
    )

    @property
    def settings(self) -> Settings:
        return Settings(
            **{name: self.cleaned_data[name] for name in SettingsForm.base_fields if name in self.fields}
        )


class NewWatchForm(JudgeForm, SettingsForm):
    field_order = ["name", "judge", "limit"]


class RestartForm(JudgeForm):
    reason = forms.CharField(
        label=_("Why?"), required=False, help_text=_("Only a newly frozen judge needs no reason.")
    )


@require_safe
@project_page(*REPORT_READERS)
def listing(request: HttpRequest, me: Participant) -> HttpResponse:
    context = {
        "me": me,
        "watch_starts": starts_in_force(me.project),
        "has_frozen": me.project.manifests.exists(),
    }
    return render(request, "releases/watches.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def new(request: HttpRequest, me: Participant) -> HttpResponse:
    initial = _as_typed(usual_settings(me.project)) | {"name": "production", "limit": USUAL_LIMIT_PERCENT}
    initial["judge"] = request.GET.get("judge")
    form = NewWatchForm(me.project, request.POST or None, initial=initial)
    if not Connection.objects.exclude(prices={}).exists():
        del form.fields["daily_cap"]
    if not initial["audit"]:
        form.fields["audit"].help_text = _(
            "The project has too few experts for an audit, so the alarm cannot sound."
        )
    if form.is_valid():
        version, limit = form.versions[form.cleaned_data["judge"]], form.cleaned_data["limit"]
        try:
            added = add_watch(version=version, limit=limit, settings=form.settings, actor=me)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect("releases:watch", me.project.slug, added.name)
    return render(
        request, "releases/new_watch.html", {"me": me, "form": form}, status=422 if form.errors else 200
    )


@require_safe
@project_page(*REPORT_READERS)
def watch(request: HttpRequest, me: Participant, watch_name: str) -> HttpResponse:
    shown = watch_or_404(me, watch_name)
    context = {
        "me": me,
        "watch": shown,
        "report": watch_report(shown, with_trouble=me.is_owner),
        "to_label": me.is_expert and cases_left_for(me).filter(case_set__watch_start__watch=shown).exists(),
        "can_audit": bool(usual_settings(me.project).audit),
        "to_review": waiting_for(me, shown.start).count(),
        "address": request.build_absolute_uri(reverse("api:watch", args=[me.project.slug, shown.name])),
    }
    return render(request, "releases/watch.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@project_page(Role.OWNER)
def settings(request: HttpRequest, me: Participant, watch_name: str) -> HttpResponse:
    shown = watch_or_404(me, watch_name)
    start, is_restart = shown.start, "restart" in request.POST
    initial = _as_typed(shown) | {"judge": start.version.pk, "limit": f"{100 * start.limit:g}"}
    restart = RestartForm(me.project, request.POST if is_restart else None, initial=initial)
    form = SettingsForm(None if is_restart else request.POST or None, initial=initial, label_suffix="")
    form.fields["name"].help_text = _(
        "A new name changes the address, and traffic to the old one is refused."
    )
    if not has_prices(start.version):
        del form.fields["daily_cap"]
    sent = restart if is_restart else form
    if sent.is_valid():
        try:
            if is_restart:
                typed = restart.cleaned_data
                version = restart.versions[typed["judge"]]
                restart_watch(
                    watch=shown, version=version, limit=typed["limit"], reason=typed["reason"], actor=me
                )
                messages.success(request, gettext("The watch has started afresh."))
            else:
                change_watch(watch=shown, settings=form.settings, actor=me)
                messages.success(request, gettext("The settings are saved."))
        except Refused as refusal:
            sent.add_error(None, str(refusal))
        else:
            return redirect("releases:watch", me.project.slug, shown.name)
    context = {
        "me": me,
        "watch": watch_or_404(me, watch_name),
        "form": form,
        "restart": restart,
        "starts": shown.starts.select_related("author", "alarm", "manifest__exam__version").order_by("-pk"),
    }
    return render(request, "releases/watch_settings.html", context, status=422 if sent.errors else 200)


def _as_typed(stored: Watch | Settings) -> dict[str, Any]:
    values = {name: getattr(stored, name) for name in SettingsForm.base_fields}
    return values | {"sample": f"{100 * values['sample']:g}", "daily_cap": f"{values['daily_cap']:g}"}
