"""The pages outside any project: signing in, choosing a password, and joining by a link."""

from functools import cached_property
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, password_validation
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts import invitations, throttle
from accounts.mail import mail_password_links
from accounts.passwords import AnyLinksTokens, LinkKind, choose_password, kind_of_link
from accounts.users import create_first_account, find_user, needs_first_account, setup_token_is_valid
from common.errors import Refused
from common.text import digest
from labeling.models import User


class SignInForm(AuthenticationForm):
    def clean_username(self) -> str:
        user = find_user(self.cleaned_data["username"])
        return user.username if user else str(self.cleaned_data["username"])

    def clean(self) -> dict[str, Any]:
        if self.errors or not self.request:
            return self.cleaned_data
        try:
            attempt = throttle.count_guess(self.request, self.cleaned_data["username"])
        except throttle.Throttled as refusal:
            raise forms.ValidationError(str(refusal), code="throttled") from None
        cleaned = super().clean()
        throttle.forgive(attempt)
        return cleaned


class SignIn(auth_views.LoginView):
    form_class = SignInForm
    extra_context = {"needs_first_account": needs_first_account}

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        status = 429 if form.has_error("__all__", "throttled") else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)

    def get_template_names(self) -> list[str]:
        return ["site/demo.html" if settings.JURAT_DEMO else "accounts/sign_in.html"]


class ChoosePassword(auth_views.PasswordResetConfirmView):
    template_name = "accounts/choose_password.html"
    token_generator = AnyLinksTokens()

    @cached_property
    def link(self) -> LinkKind | None:
        return kind_of_link(self.user, self.request.session.get(auth_views.INTERNAL_RESET_SESSION_TOKEN))

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return super().get_context_data(**given) | {
            "is_reset": self.link is not LinkKind.WELCOME,
            "forgets_address": self.link is LinkKind.OPERATORS_RESET,
        }

    def form_valid(self, form: "SetPasswordForm[User]") -> HttpResponse:
        if self.link is None:
            raise Http404
        choose_password(form.user, form.cleaned_data["new_password1"], link=self.link)
        del self.request.session[auth_views.INTERNAL_RESET_SESSION_TOKEN]
        login(self.request, form.user)
        return redirect("projects")


class ForgottenForm(forms.Form):
    who = forms.CharField(
        label=_("Username or email address"), max_length=254, widget=forms.TextInput({"autofocus": True})
    )


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def forgotten_password(request: HttpRequest) -> HttpResponse:
    form = ForgottenForm(request.POST if request.method == "POST" else None)
    if not settings.JURAT_SENDS_MAIL:
        return render(request, "accounts/ask_operator.html")
    if form.is_valid():
        try:
            mail_password_links(request, name_or_address=form.cleaned_data["who"])
        except throttle.Throttled as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, _("If that account has a confirmed address, a link is on its way."))
            return redirect("sign_in")
    return render(request, "accounts/forgotten_password.html", {"form": form})


class NewAccountForm(forms.Form):
    username = forms.CharField(
        label=_("Username"), widget=forms.TextInput({"autofocus": True, "autocomplete": "username"})
    )
    password = forms.CharField(
        label=_("Password"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    again = forms.CharField(
        label=_("Password again"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean_password(self) -> str:
        password_validation.validate_password(self.cleaned_data["password"])
        return str(self.cleaned_data["password"])

    def clean_again(self) -> None:
        if self.cleaned_data.get("password") not in (None, self.cleaned_data["again"]):
            raise forms.ValidationError(_("The two passwords differ."))


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def first_account(request: HttpRequest, token: str) -> HttpResponse:
    if not setup_token_is_valid(token):
        return render(request, "accounts/dead_link.html", status=404)
    form = NewAccountForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            user = create_first_account(
                token=token, name=form.cleaned_data["username"], password=form.cleaned_data["password"]
            )
        except Refused as refusal:
            form.add_error("username", str(refusal))
        else:
            login(request, user)
            return redirect("projects")
    return render(request, "accounts/first_account.html", {"form": form})


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Nothing is used up by opening the link, which chat programs do to make a preview."""
    invitation = invitations.find_invitation(secret)
    if invitation is None:
        return render(request, "accounts/dead_link.html", status=404)
    user = request.user if isinstance(request.user, User) else None
    form = (forms.Form if user else NewAccountForm)(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            if user:
                invitations.accept(invitation=invitation, user=user)
            else:
                name, password = form.cleaned_data["username"], form.cleaned_data["password"]
                login(
                    request,
                    invitations.accept_as_newcomer(invitation=invitation, name=name, password=password),
                )
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect("project:overview", invitation.project.slug)
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation, "secret": secret})


@login_not_required
@require_POST
def single_sign_on(request: HttpRequest) -> HttpResponse:
    if not settings.JURAT_SSO_NAME:
        raise Http404
    from accounts.openid import leave_for_provider

    page, secret = request.POST.get("next", ""), request.POST.get("invitation", "")
    is_ours = page.startswith("/") and url_has_allowed_host_and_scheme(page, allowed_hosts=None)
    return leave_for_provider(request, next=page if is_ours else "", invitation=secret and digest(secret))


@login_not_required
@require_safe
def single_sign_on_done(request: HttpRequest, provider_id: str) -> HttpResponse:
    if not (settings.JURAT_SSO_NAME and provider_id == settings.JURAT_SSO_PROVIDER):
        raise Http404
    from accounts.openid import come_back

    return come_back(request)
