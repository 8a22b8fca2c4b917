"""A person's own API tokens."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accounts.users import MAX_TOKEN_NAME, api_tokens_of, create_api_token, revoke_api_token
from labeling.access import signed_in


class TokenForm(forms.Form):
    name = forms.CharField(
        label=_("What is it for?"),
        max_length=MAX_TOKEN_NAME,
        widget=forms.TextInput({"placeholder": _("Nightly evaluation"), "autocomplete": "off"}),
    )
    days = forms.TypedChoiceField(
        label=_("Expires"),
        choices=[(30, _("In 30 days")), (90, _("In 90 days")), (365, _("In a year")), (0, _("Never"))],
        coerce=int,
        initial=90,
    )


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    """A new token is shown in the reply to the form and nowhere else, since it is not stored."""
    user, secret = signed_in(request.user), ""
    form = TokenForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        lifetime = timedelta(days=form.cleaned_data["days"]) or None
        secret, form = create_api_token(user, name=form.cleaned_data["name"], lifetime=lifetime), TokenForm()
    context = {"form": form, "secret": secret, "tokens": api_tokens_of(user)}
    return render(request, "accounts/tokens.html", context, status=422 if form.errors else 200)


@require_POST
def revoke(request: HttpRequest, key: str) -> HttpResponse:
    if revoke_api_token(user=signed_in(request.user), key=key):
        messages.success(request, _("The token is revoked, and no longer works."))
    else:
        messages.warning(request, _("You have no such token. It may be revoked already."))
    return redirect("tokens")
