"""The operator's pages for a webhook: adding one, and its log of deliveries."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.webhooks.addresses import add_webhook, all_webhooks, try_webhook
from accounts.webhooks.deliveries import KEPT_FOR, log_of
from accounts.webhooks.events import KINDS
from common.errors import Refused
from labeling.models import Project, Webhook

PAGE_SIZE = 50


def _projects() -> list[tuple[str, str]]:
    slugs = Project.objects.order_by("slug").values_list("slug", flat=True)
    return [("", gettext("Every project")), *((slug, slug) for slug in slugs)]


class WebhookForm(forms.Form):
    name = forms.CharField(label=_("Name"), widget=forms.TextInput({"placeholder": "team-chat"}))
    url = forms.CharField(
        label=_("Address. It is kept secret, and not shown again"),
        widget=forms.TextInput({"placeholder": "https://hooks.slack.com/services/…", "autocomplete": "off"}),
    )
    format = forms.ChoiceField(label=_("What to send"), choices=Webhook.Format.choices)
    project = forms.ChoiceField(label=_("Project"), choices=_projects, required=False)
    kinds = forms.MultipleChoiceField(
        label=_("Tell it when"),
        choices=[(name, kind.label) for name, kind in KINDS.items()],
        initial=list(KINDS),
        error_messages={"required": _("Choose at least one event.")},
    )

    def clean_project(self) -> Project | None:
        slug = self.cleaned_data["project"]
        return Project.objects.get(slug=slug) if slug else None


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def new_webhook(request: HttpRequest) -> HttpResponse:
    """The signing secret is shown in the reply to the form, and nowhere else."""
    _require_operator(request)
    form = WebhookForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        try:
            added, secret = add_webhook(**form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            if added.format == Webhook.Format.SLACK:
                return redirect("webhook", added.pk)
            return _show(request, added, secret)
    return render(request, "site/new_webhook.html", {"form": form}, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
def webhook(request: HttpRequest, key: int) -> HttpResponse:
    _require_operator(request)
    found = get_object_or_404(all_webhooks(), pk=key)
    if request.method != "POST":
        return _show(request, found)
    if request.POST.get("step") == "remove":
        found.delete()
        messages.success(request, gettext("The webhook %(webhook)s is removed.") % {"webhook": found.name})
        return redirect("operations")
    try:
        messages.success(request, try_webhook(found))
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("webhook", key)


def _require_operator(request: HttpRequest) -> None:
    if not getattr(request.user, "is_operator", False):
        raise Http404


def _show(request: HttpRequest, shown: Webhook, secret: str = "") -> HttpResponse:
    context = {
        "webhook": shown,
        "secret": secret,
        "events": [kind.label for name, kind in KINDS.items() if shown.wants(name)],
        "page": Paginator(log_of(shown), PAGE_SIZE).get_page(request.GET.get("page")),
        "days": KEPT_FOR.days,
        "has_links": bool(settings.JURAT_URL),
    }
    return render(request, "site/webhook.html", context)
