"""One signed request, and what came of it. No database.

Of a reply, only the status is read. Its body, like an exception's message, may quote the address.
"""

import asyncio
import logging
import math
from dataclasses import dataclass
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.webhooks.sealing import unseal
from labeling.models import Webhook

logger = logging.getLogger(__name__)

# For the whole request, so that a receiver cannot hold it open by answering a byte at a time.
TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Result:
    words: str
    status: int = 0

    @property
    def is_delivered(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_gone(self) -> bool:
        return self.status == 410


def send(webhook: Webhook, message_id: UUID, body: bytes) -> Result:
    import httpx
    import standardwebhooks

    if (target := unseal(webhook.sealed)) is None:
        return Result(_("Its address was stored under another secret key. Remove it, and add it again."))
    name, now = f"msg_{message_id.hex}", timezone.now()
    headers = {
        "content-type": "application/json",
        "user-agent": "Jurat",
        "webhook-id": name,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(target.secret).sign(name, now, body),
    }
    try:
        status = asyncio.run(_post(target.url, headers, body))
    except TimeoutError:
        late = ngettext(
            "It did not answer within %(count)s second.",
            "It did not answer within %(count)s seconds.",
            math.ceil(TIMEOUT_SECONDS),
        )
        return Result(late % {"count": TIMEOUT_SECONDS})
    except httpx.ConnectError:
        return Result(_("No connection could be made. Check its host, its port and its certificate."))
    except (httpx.HTTPError, OSError):
        return Result(_("The connection broke before it answered."))
    except Exception:
        # Raised, it would be tried again whenever its lease ran out, and the log would show no cause.
        logger.exception("Webhook %s could not be sent", webhook.name)
        return Result(_("Jurat met a fault of its own. The server’s log has more."))
    if 300 <= status < 400:
        return Result(
            _("It answered %(status)d, a redirect, which Jurat does not follow.") % {"status": status}, status
        )
    return Result(_("It answered %(status)d.") % {"status": status}, status)


async def _post(url: str, headers: dict[str, str], body: bytes) -> int:
    import httpx

    async with (
        httpx.AsyncClient(follow_redirects=False, timeout=None) as client,
        asyncio.timeout(TIMEOUT_SECONDS),
        client.stream("POST", url, content=body, headers=headers) as reply,
    ):
        return reply.status_code
