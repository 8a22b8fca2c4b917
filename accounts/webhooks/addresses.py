"""Naming, trying and removing the addresses that Jurat tells. For the operator alone."""

import base64
import re
import secrets
from collections.abc import Collection
from contextlib import suppress
from uuid import uuid4

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.webhooks.deliveries import retry_now
from accounts.webhooks.events import KINDS
from accounts.webhooks.messages import body_for
from accounts.webhooks.sealing import Target, seal
from accounts.webhooks.sending import send
from common.errors import Refused
from common.text import listed, quoted, storable
from labeling.models import Project, Webhook

LONGEST_URL = 2_000
LONGEST_HOST = 253
SLACK_HOST = "hooks.slack.com"
# A name or an IPv4 address, or else an IPv6 address.
_HOST = re.compile(rb"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-f]*:[\da-f:.]+", re.IGNORECASE)


def add_webhook(
    *, name: str, url: str, format: str, project: Project | None = None, kinds: Collection[str] = ()
) -> tuple[Webhook, str]:
    """With its signing secret, which is never shown again. With no kinds, it gets every event."""
    # A refusal never repeats the name or the address: the one may have been pasted for the other.
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise Refused(_("A webhook's name is up to 64 letters, digits and . - _"), "bad_name")
    if unknown := sorted(set(kinds) - KINDS.keys()):
        cause = _("There is no event %(unknown)s. The events are: %(known)s.")
        raise Refused(cause % {"unknown": quoted(unknown[0]), "known": listed(KINDS)}, "bad_event")
    host = _host_of(url.strip())
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    chosen = {
        # Slack would refuse every other body.
        "format": Webhook.Format.SLACK if host == SLACK_HOST else Webhook.Format(format),
        "host": host,
        "sealed": seal(Target(url.strip(), secret)),
        "project": project,
        "kinds": [] if set(kinds) == KINDS.keys() else [kind for kind in KINDS if kind in kinds],
    }
    webhook, is_new = Webhook.objects.get_or_create(name=name, defaults=chosen)
    if not is_new:
        raise Refused(_("There is already a webhook of that name."), "name_taken")
    return webhook, secret


def all_webhooks() -> QuerySet[Webhook]:
    return Webhook.objects.filter(project__hidden_at=None).select_related("project").order_by("name")


def find_webhook(name: str) -> Webhook:
    if webhook := all_webhooks().filter(name=storable(name)).first():
        return webhook
    raise Refused(_("There is no webhook of that name. `jurat webhook list` shows them."), "no_webhook")


def try_webhook(webhook: Webhook) -> str:
    """Sends a test now, once. An address that takes it is turned on, and what waits for it goes at once."""
    text = f"This is a test of Jurat’s webhook {webhook.name}."
    body = body_for(webhook, "webhook.test", timezone.now(), text=text, path=reverse("projects"), facts={})
    result = send(webhook, uuid4(), body)
    if not result.is_delivered:
        raise Refused(_("The test was not delivered. %(result)s") % {"result": result.words}, "not_delivered")
    Webhook.objects.filter(pk=webhook.pk).update(is_off=False)
    retry_now(webhook)
    return _("The test was delivered. %(result)s") % {"result": result.words}


def _host_of(url: str) -> str:
    import httpx

    if url.isprintable() and " " not in url and len(url) <= LONGEST_URL:
        with suppress(httpx.InvalidURL, ValueError):
            parts = httpx.URL(url)
            has_host = parts.host and len(parts.raw_host) <= LONGEST_HOST and _HOST.fullmatch(parts.raw_host)
            if (
                parts.scheme in ("http", "https")
                and has_host
                and (parts.port is None or 0 < parts.port < 2**16)
            ):
                return parts.netloc.decode()
    raise Refused(_("The address must look like https://example.com/hook."), "bad_url")
