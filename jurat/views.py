"""The pages outside any project: signing in, choosing a password, joining by a link, and the health check."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import login, password_validation
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.tokens import default_token_generator
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe

from labeling import invitations
from labeling.accounts import create_first_account, find_user, needs_first_account, setup_token_is_valid
from labeling.errors import Refused
from labeling.models import User


def site_context(request: HttpRequest) -> dict[str, Any]:
    return {"is_demo": settings.JURAT_DEMO}


class SignInForm(AuthenticationForm):
    def clean_username(self) -> str:
        user = find_user(self.cleaned_data["username"])
        return user.username if user else str(self.cleaned_data["username"])


class SignIn(auth_views.LoginView):
    form_class = SignInForm
    extra_context = {"needs_first_account": needs_first_account}

    def get_template_names(self) -> list[str]:
        return ["site/demo.html" if settings.JURAT_DEMO else "site/sign_in.html"]


class ChoosePassword(auth_views.PasswordResetConfirmView):
    template_name = "site/choose_password.html"
    post_reset_login = True
    success_url = reverse_lazy("projects")


def password_link(user: User) -> str:
    """A path that works once: choosing a password changes what the token signs."""
    user_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("choose_password", args=[user_id, default_token_generator.make_token(user)])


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
        return render(request, "site/dead_link.html", status=404)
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
    return render(request, "site/first_account.html", {"form": form})


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Nothing is used up by opening the link, which chat programs do to make a preview."""
    invitation = invitations.find_invitation(secret)
    if invitation is None:
        return render(request, "site/dead_link.html", status=404)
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
            return redirect("reports:overview", invitation.project.slug)
    return render(request, "site/join.html", {"form": form, "invitation": invitation})


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        # A kept connection looks open until it is used.
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
