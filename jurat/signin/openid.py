"""django-allauth speaks OpenID Connect, and hands over who came. Import this only where it is installed."""

import logging
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.openid_connect.views import callback
from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from requests import RequestException

from jurat.settings.environment import SSO_PROVIDER
from jurat.signin import identities
from labeling.errors import Refused
from labeling.invitations import open_invitations
from labeling.models import User

logger = logging.getLogger(__name__)


def leave_for_provider(request: HttpRequest, **purpose: object) -> HttpResponse:
    """A page that moves on by itself. After a form, the content policy lets no redirect leave this site."""
    try:
        url = get_adapter().get_provider(request, SSO_PROVIDER).redirect(request, "login", data=purpose).url
    except (RequestException, KeyError) as error:
        return _failed(request, error)
    response = render(request, "site/leaving.html", {"url": url})
    response["Refresh"] = f"0; url={url}"
    return response


def come_back(request: HttpRequest) -> HttpResponse:
    return callback(request, SSO_PROVIDER)  # type: ignore[no-any-return]


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """Both hooks end the request, so allauth never makes, matches or stores an account itself."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        try:
            response = _arrive(request, sociallogin.account.extra_data, sociallogin.state["data"])
        except Refused as refusal:
            response = _turned_away(request, str(refusal), status=403)
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **_details: Any
    ) -> NoReturn:
        if exception:
            raise ImmediateHttpResponse(_failed(request, exception))
        cause = _("The sign-in was cancelled, took too long, or began in another browser.")
        raise ImmediateHttpResponse(_turned_away(request, cause, status=403))


def _arrive(request: HttpRequest, told: dict[str, Any], purpose: dict[str, Any]) -> HttpResponse:
    token = told.get("id_token", {})
    profile = told.get("userinfo", token)
    if not token.get("sub") or token["sub"] != profile.get("sub"):
        raise Refused(_("The provider did not say clearly who you are."))
    who = {"issuer": token["iss"], "subject": token["sub"]}

    if "connect" in purpose:
        if not (isinstance(request.user, User) and request.user.pk == purpose["connect"]):
            raise Refused(_("Sign in again, and then connect the two accounts."))
        identities.connect(user=request.user, **who)
        messages.success(request, _("The two accounts are connected."))
        return redirect("account")

    invitation = None
    if purpose.get("invitation") and not (
        invitation := open_invitations().filter(secret_digest=purpose["invitation"]).first()
    ):
        raise Refused(_("This link has been used, or has expired."))
    name = str(profile.get("preferred_username") or profile.get("name") or "")
    login(request, identities.admit(**who, wished_name=name, invitation=invitation))
    if invitation:
        return redirect("reports:overview", invitation.project.slug)
    return redirect(purpose.get("next") or reverse("projects"))


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("The OpenID Connect provider failed or was not believed", exc_info=error)
    cause = _("The provider gave no answer that can be used. If this goes on, tell whoever runs this server.")
    return _turned_away(request, cause, status=502)


def _turned_away(request: HttpRequest, cause: str, *, status: int) -> HttpResponse:
    return render(request, "site/turned_away.html", {"cause": cause}, status=status)
