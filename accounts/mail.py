"""The two mails that Jurat sends, if the operator has named a mail server."""

import logging
import threading
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core import signing
from django.core.mail import EmailMessage
from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse
from django.utils import translation
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts.passwords import LinkKind, password_link
from accounts.throttle import Throttled, count_mail_request, count_mail_to
from accounts.users import find_user
from labeling.models import User

logger = logging.getLogger(__name__)

ADDRESS_LINK_LIFETIME = timedelta(days=1)


def mail_password_links(request: HttpRequest, *, name_or_address: str) -> None:
    """Whether there is such a person is not told, by a refusal or by the wait."""
    count_mail_request(request)
    named = find_user(name_or_address)
    people = User.objects.filter(Q(email__iexact=name_or_address) | Q(pk=named.pk if named else None))
    # Someone who has only single sign-on must not get a password that outlasts their place at the provider.
    for user in filter(User.has_usable_password, people.filter(is_active=True).exclude(email="")):
        with suppress(Throttled):
            count_mail_to(request, user)
            _mail_password_link(user)


def _mail_password_link(user: User) -> None:
    link = settings.JURAT_URL + password_link(user, LinkKind.MAILED_RESET)
    with _in_language_of(user):
        body = _(
            "Someone asked to replace the password of %(name)s. To choose a new one, open this link within "
            "three days:\n\n%(link)s\n\nIf that was not you, do nothing. Your password stays as it is.\n"
        )
        _send(user.email, _("Choose a new Jurat password"), body % {"name": user.username, "link": link})


def mail_address_link(request: HttpRequest, *, user: User, address: str) -> None:
    """An address counts only once its owner has opened the link. A mistyped one would be a stranger's."""
    count_mail_request(request)
    token = _signer(user).sign_object(address)
    link = settings.JURAT_URL + reverse("confirm_address", args=[token])
    with _in_language_of(user):
        body = _(
            "To have password links for %(name)s sent to this address, open this link within a day:\n\n"
            "%(link)s\n\nIf you did not ask for this, do nothing.\n"
        )
        _send(address, _("Confirm your address for Jurat"), body % {"name": user.username, "link": link})


def address_in(token: str, user: User) -> str | None:
    try:
        return str(_signer(user).unsign_object(token, max_age=ADDRESS_LINK_LIFETIME))
    except signing.BadSignature:
        return None


def _in_language_of(user: User) -> translation.override:
    """The one that they chose, or else that of the page which asks for the mail."""
    return translation.override(user.chosen_language or translation.get_language())


def _signer(user: User) -> signing.TimestampSigner:
    """A link is for one account, and ends when its address or password changes."""
    state = salted_hmac("address", f"{user.pk} {user.email} {user.password}", algorithm="sha256")
    return signing.TimestampSigner(salt=state.hexdigest(), sep=".")


def _send(address: str, subject: str, body: str) -> None:
    message = EmailMessage(
        subject, body, to=[address], headers={"Content-Language": translation.get_language()}
    )

    def deliver() -> None:
        try:
            message.send()
        except Exception:
            logger.exception("The mail server did not take a message")

    threading.Thread(target=deliver, name="mail", daemon=True).start()
