"""django-allauth speaks OpenID Connect, and hands over who came. Import this only where it is installed."""

import logging
from typing import Any, ClassVar, NamedTuple, NoReturn
from urllib.parse import quote

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from requests import RequestException

from accounts import identities
from accounts.invitations import open_invitations
from common.errors import Refused
from labeling.models import User

logger = logging.getLogger(__name__)


def leave_for_provider(request: HttpRequest, **purpose: object) -> HttpResponse:
    """A page that moves on by itself. After a form, the content policy lets no redirect leave this site."""
    try:
        url = (
            get_adapter()
            .get_provider(request, settings.JURAT_SSO_PROVIDER)
            .redirect(request, "login", data=purpose)
            .url
        )
    except (RequestException, KeyError) as error:
        return _failed(request, error)
    response = render(request, "accounts/leaving.html", {"url": url})
    response["Refresh"] = f"0; url={url}"
    return response


def come_back(request: HttpRequest) -> HttpResponse:
    view = OAuth2CallbackView.adapter_view(_CodeExchange(request, settings.JURAT_SSO_PROVIDER))
    return view(request)  # type: ignore[no-any-return]


class _Credentials(NamedTuple):
    in_header: bool
    client_id: str | bytes
    secret: str | bytes


class _CodeExchange(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    """A provider lists the ways of sending a secret that it knows, but not the one registered for a client.

    So each is tried. A provider checks the client before it spends the code.
    """

    last_accepted: ClassVar[_Credentials | None] = None

    def get_access_token_data(self, request: HttpRequest, app: Any, client: Any, **proof: Any) -> Any:
        for credentials in self._ways_to_send(app.client_id, app.secret):
            client.basic_auth, client.consumer_key, client.consumer_secret = credentials
            try:
                tokens = super().get_access_token_data(request, app, client, **proof)
            except OAuth2Error as error:
                refusal = error
            else:
                _CodeExchange.last_accepted = credentials
                return tokens
        raise refusal

    def _ways_to_send(self, client_id: str, secret: str) -> list[_Credentials]:
        """Likeliest first. RFC 6749 has the header URL-encoded, which some providers do not undo."""
        in_body = _Credentials(False, client_id, secret)
        encoded = _Credentials(True, quote(client_id, safe="").encode(), quote(secret, safe="").encode())
        as_typed = _Credentials(True, client_id.encode(), secret.encode())
        ways = dict.fromkeys([in_body, encoded, as_typed])
        return sorted(ways, key=lambda way: (way != self.last_accepted, way.in_header != self.basic_auth))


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
        raise Refused(_("The provider did not say clearly who you are."), "unclear_identity")
    who = {"issuer": token["iss"], "subject": token["sub"]}

    if "connect" in purpose:
        if not (isinstance(request.user, User) and request.user.pk == purpose["connect"]):
            raise Refused(_("Sign in again, and then connect the two accounts."), "sign_in_again")
        identities.connect(user=request.user, **who)
        messages.success(request, _("The two accounts are connected."))
        return redirect("account")

    invitation = None
    if purpose.get("invitation") and not (
        invitation := open_invitations().filter(secret_digest=purpose["invitation"]).first()
    ):
        raise Refused(_("This link has been used, or has expired."), "link_used")
    name = str(profile.get("preferred_username") or profile.get("name") or "")
    login(request, identities.admit(**who, wished_name=name, invitation=invitation))
    if invitation:
        return redirect("project:overview", invitation.project.slug)
    return redirect(purpose.get("next") or reverse("projects"))


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("The OpenID Connect provider failed or was not believed", exc_info=error)
    cause = _("The provider gave no answer that can be used. If this goes on, tell whoever runs this server.")
    return _turned_away(request, cause, status=502)


def _turned_away(request: HttpRequest, cause: str, *, status: int) -> HttpResponse:
    return render(request, "accounts/turned_away.html", {"cause": cause}, status=status)
