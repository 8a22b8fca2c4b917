"""Limits on guessing passwords and on sending mail. The counts are in the database, so every process shares
them, and they hold while Redis is down.
"""

import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network, ip_address

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import ngettext

from common.clock import holds
from common.errors import Refused
from labeling.models import Attempt, User

logger = logging.getLogger(__name__)

WINDOW = timedelta(minutes=15)
GUESSES_AT_A_NAME_FROM_AN_ADDRESS = 10
# Higher, so that one stranger cannot lock a person out, nor one person a whole office.
GUESSES_AT_A_NAME = GUESSES_FROM_AN_ADDRESS = 100
MAILS_TO_A_PERSON = 3
MAILS_FROM_AN_ADDRESS = 20


class Throttled(Refused):
    pass


def count_guess(request: HttpRequest, name: str) -> list[int]:
    """Call it before checking the password, so that guesses sent all at once count too. Then `forgive`."""
    name, address = User.normalize_username(name.strip()).casefold(), client_address(request)
    return _count(
        {
            f"guess both {address} {name}": GUESSES_AT_A_NAME_FROM_AN_ADDRESS,
            f"guess name {name}": GUESSES_AT_A_NAME,
            f"guess address {address}": GUESSES_FROM_AN_ADDRESS,
        },
        address,
    )


def forgive(attempts: list[int]) -> None:
    Attempt.objects.filter(pk__in=attempts).delete()


def count_mail_request(request: HttpRequest) -> None:
    address = client_address(request)
    _count({f"mail address {address}": MAILS_FROM_AN_ADDRESS}, address)


def count_mail_to(request: HttpRequest, user: User) -> None:
    _count({f"mail user {user.pk}": MAILS_TO_A_PERSON}, client_address(request))


def client_address(request: HttpRequest) -> str:
    """Each of the operator's proxies adds an address to the header. What stands before those is hearsay."""
    forwarded = request.headers.get("X-Forwarded-For", "").split(",")
    told = forwarded[-settings.JURAT_PROXIES :][0] if settings.JURAT_PROXIES else ""
    for text in [told, request.META.get("REMOTE_ADDR", "")]:
        with suppress(ValueError):
            address = ip_address(text.strip())
            if not isinstance(address, IPv6Address):
                return str(address)
            # One household has a whole /64.
            return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return "unknown"


def _count(limits: Mapping[str, int], address: str) -> list[int]:
    """It writes first and reads after, so of two that race, at least one sees the other."""
    now = timezone.now()
    hashed = {
        salted_hmac("throttle", key.encode(errors="replace"), algorithm="sha256").hexdigest(): limit
        for key, limit in limits.items()
    }
    _refuse_if_over(hashed, address, [])
    Attempt.objects.exclude(holds("expires_at", WINDOW)).delete()
    rows = Attempt.objects.bulk_create(Attempt(key=key, expires_at=now + WINDOW) for key in hashed)
    mine = [row.pk for row in rows]
    _refuse_if_over(hashed, address, mine)
    return mine


def _refuse_if_over(limits: Mapping[str, int], address: str, mine: list[int]) -> None:
    now = timezone.now()
    others = (
        Attempt.objects.filter(holds("expires_at", WINDOW, now)).exclude(pk__in=mine).order_by("-expires_at")
    )
    ends = [
        one.expires_at for key, limit in limits.items() for one in others.filter(key=key)[limit - 1 : limit]
    ]
    if not ends:
        return
    forgive(mine)
    logger.warning("Too many attempts from %s", address)
    minutes = math.ceil((max(ends) - now) / timedelta(minutes=1))
    raise Throttled(
        ngettext(
            "Too many attempts. Try again in %(count)d minute.",
            "Too many attempts. Try again in %(count)d minutes.",
            minutes,
        )
        % {"count": minutes}
    )
