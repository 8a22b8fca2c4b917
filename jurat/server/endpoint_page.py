"""The operator's forms for an endpoint. A function is code to run, so only the command line can name one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from common.errors import Refused
from common.text import storable
from judging.connections import save_connection, set_limits, set_price, try_connection
from judging.models import Connection
from labeling.models import Project


class AddressForm(forms.Form):
    name = forms.CharField(label=_("Name"), widget=forms.TextInput({"placeholder": "local"}))
    provider = forms.ChoiceField(
        label=_("Kind"),
        choices=[
            (Connection.Provider.OPENAI, _("OpenAI, or a server that copies its API")),
            (Connection.Provider.ANTHROPIC, "Anthropic"),
            (Connection.Provider.HTTP, _("Your own judging service")),
        ],
    )
    base_url = forms.CharField(
        label=_("Address, unless it is OpenAI’s or Anthropic’s own"),
        required=False,
        widget=forms.TextInput({"placeholder": "http://localhost:8080/v1"}),
    )
    key_env = forms.CharField(
        label=_("The environment variable that holds its key, if any. Never the key itself"),
        required=False,
        widget=forms.TextInput({"placeholder": "JUDGE_API_KEY", "autocomplete": "off"}),
    )


class LimitsForm(forms.Form):
    concurrency = forms.IntegerField(label=_("Calls at a time"))
    requests_per_minute = forms.IntegerField(label=_("Requests a minute"), required=False)
    tokens_per_minute = forms.IntegerField(label=_("Tokens a minute"), required=False)
    context_size = forms.IntegerField(label=_("Context size, in tokens"), required=False)


class PriceForm(forms.Form):
    model = forms.CharField(
        label=_("Model"), widget=forms.TextInput({"list": "models", "autocomplete": "off"})
    )
    input_price = forms.FloatField(label=pgettext_lazy("price of tokens", "Input"))
    output_price = forms.FloatField(label=pgettext_lazy("price of tokens", "Output"))
    cached_price = forms.FloatField(label=_("Cached input"), required=False)


FORMS: dict[str, type[forms.Form]] = {"address": AddressForm, "limits": LimitsForm, "price": PriceForm}


@require_http_methods(["GET", "HEAD", "POST"])
def endpoint(request: HttpRequest, key: int | None = None) -> HttpResponse:
    if not getattr(request.user, "is_operator", False):
        raise Http404
    connection = None if key is None else get_object_or_404(Connection, pk=key)
    step = request.POST.get("step", "")
    stored = vars(connection) if connection else {}
    shown = {
        name: kind(request.POST if step == name else None, initial=stored, label_suffix="")
        for name, kind in FORMS.items()
        if _is_offered(name, connection)
    }
    if connection and "address" in shown:
        shown["address"].fields["name"].disabled = True
    if connection and step == "test":
        _test(request, connection)
        return redirect("endpoint", connection.pk)
    if (form := shown.get(step)) and form.is_valid():
        try:
            saved = _save(step, connection, form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, gettext("Saved."))
            if waiting := Project.objects.filter(slug=storable(request.GET.get("project", ""))).first():
                return _back_to_judge(request, saved, waiting)
            return redirect("endpoint", saved.pk)
    status = 422 if request.method == "POST" else 200
    return render(request, "site/endpoint.html", {"connection": connection, "forms": shown}, status=status)


def _is_offered(form: str, connection: Connection | None) -> bool:
    if connection is None:
        return form == "address"
    if form == "address":
        return connection.function is None
    return form == "limits" or not connection.is_program


@transaction.atomic
def _save(step: str, connection: Connection | None, typed: dict[str, Any]) -> Connection:
    if connection and step == "limits":
        return set_limits(name=connection.name, **{name: value or 0 for name, value in typed.items()})
    if connection and step == "price":
        return set_price(name=connection.name, **typed)
    same = None if connection else Connection.objects.filter(name=typed["name"]).first()
    saved = save_connection(**typed | {"key_env": typed["key_env"] or None})
    # A double click changes nothing. Anything else is undone.
    if same and (same.provider, same.base_url, same.key_env) != (
        saved.provider,
        saved.base_url,
        saved.key_env,
    ):
        raise Refused(gettext("There is already an endpoint of that name."), "name_taken")
    return saved


def _back_to_judge(request: HttpRequest, connection: Connection, project: Project) -> HttpResponse:
    """For someone who came from a new judge. The test finds a wrong address now, and lists the models."""
    if _test(request, connection):
        return redirect("judging:new", project.slug)
    return redirect(reverse("endpoint", args=[connection.pk], query={"project": project.slug}))


def _test(request: HttpRequest, connection: Connection) -> bool:
    try:
        messages.success(request, try_connection(connection))
    except Refused as refusal:
        messages.error(request, str(refusal))
        return False
    return True
