"""A person's own page: their password, the address for a forgotten one, and single sign-on."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import password_validation, update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts import mail, throttle
from accounts.passwords import change_password
from common.errors import Refused
from labeling.access import signed_in
from labeling.models import User


class Confirmed(forms.Form):
    """Each change asks for the password, or a borrowed browser would give lasting access."""

    current = forms.CharField(
        label=_("Your password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest, user: User, name: str) -> None:
        super().__init__(request.POST if request.POST.get("change") == name else None, prefix=name)
        self.request, self.user = request, user

    def clean_current(self) -> None:
        try:
            attempt = throttle.count_guess(self.request, self.user.username)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError(_("That is not your password."))
        throttle.forgive(attempt)

    def apply(self) -> HttpResponse | None:
        raise NotImplementedError


class NewPassword(Confirmed):
    new = forms.CharField(
        label=_("New password"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    again = forms.CharField(
        label=_("New password again"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    end_other_access = forms.BooleanField(
        label=_("Also end my API tokens, my connected sign-in and the invitation links that I made"),
        initial=True,
        required=False,
    )

    def clean_new(self) -> str:
        password_validation.validate_password(self.cleaned_data["new"])
        return str(self.cleaned_data["new"])

    def clean_again(self) -> None:
        if self.cleaned_data.get("new") not in (None, self.cleaned_data["again"]):
            raise forms.ValidationError(_("The two passwords differ."))

    def apply(self) -> None:
        end_other_access = self.cleaned_data["end_other_access"]
        change_password(self.user, self.cleaned_data["new"], end_other_access=end_other_access)
        update_session_auth_hash(self.request, self.user)
        messages.success(self.request, gettext("Your password is changed, and you are signed out elsewhere."))
        if end_other_access:
            ended = gettext("Your API tokens, connected sign-in and invitation links no longer work.")
            messages.success(self.request, ended)


class NewAddress(Confirmed):
    address = forms.EmailField(
        label=_("Email address"), max_length=254, widget=forms.EmailInput({"autocomplete": "email"})
    )
    field_order = ["address"]

    def apply(self) -> None:
        address = self.cleaned_data["address"]
        mail.mail_address_link(self.request, user=self.user, address=address)
        messages.success(
            self.request, gettext("Open the link that is on its way to %(address)s.") % {"address": address}
        )


class Connect(Confirmed):
    def apply(self) -> HttpResponse:
        from accounts.openid import leave_for_provider

        return leave_for_provider(self.request, connect=self.user.pk)


class Disconnect(Confirmed):
    def apply(self) -> None:
        self.user.identities.all().delete()
        messages.success(self.request, gettext("The two accounts are no longer connected."))


@require_http_methods(["GET", "HEAD", "POST"])
def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request.user)
    is_connected = user.identities.exists()
    offered: dict[str, Confirmed] = {}
    if user.has_usable_password():
        offered["password"] = NewPassword(request, user, "password")
        if settings.JURAT_SENDS_MAIL:
            offered["mail"] = NewAddress(request, user, "mail")
        if settings.JURAT_SSO_NAME:
            offered["sso"] = (Disconnect if is_connected else Connect)(request, user, "sso")
    for form in offered.values():
        if form.is_valid():
            try:
                return form.apply() or redirect("account")
            except Refused as refusal:
                form.add_error(None, str(refusal))
    context: dict[str, Any] = {"forms": offered, "is_connected": is_connected}
    return render(request, "accounts/account.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def confirm_address(request: HttpRequest, token: str) -> HttpResponse:
    user = signed_in(request.user)
    if not (address := mail.address_in(token, user)):
        return render(request, "accounts/dead_link.html", status=404)
    if request.method != "POST":
        return render(request, "accounts/confirm_address.html", {"address": address})
    user.email = address
    user.save(update_fields=["email"])
    messages.success(request, gettext("Password links now go to %(address)s.") % {"address": address})
    return redirect("account")
