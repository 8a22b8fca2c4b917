"""The body of a webhook, in each format."""

import html
import json
import re
from datetime import datetime
from typing import Any

from django.conf import settings

from labeling.models import Delivery, Webhook

# Slack and its like make links and mentions of plain text too: example.com, https://…, @here, #general.
_LINKING = re.compile(r"[.:@#](?=[^\s\d])")
_ZERO_WIDTH_SPACE = "\u200b"


def body_of(delivery: Delivery) -> bytes:
    project = delivery.project
    return body_for(
        delivery.webhook,
        delivery.kind,
        delivery.created_at,
        text=f"{project.name}: {delivery.sentence}",
        path=delivery.path,
        facts={"project": project.slug, **delivery.facts},
    )


def body_for(
    webhook: Webhook, kind: str, moment: datetime, *, text: str, path: str, facts: dict[str, Any]
) -> bytes:
    url = settings.JURAT_URL + path if settings.JURAT_URL else None
    body: dict[str, Any]
    if webhook.format == Webhook.Format.SLACK:
        body = {"text": _inert(text) + (f" <{url}|Jurat>" if url else "")}
    else:
        data = facts | {"text": text, "path": path, "url": url}
        body = {"type": kind, "timestamp": moment.isoformat(), "data": data}
    return json.dumps(body).encode()


def _inert(text: str) -> str:
    """It holds names that users chose. It reads the same, but mentions nobody and links nowhere."""
    one_line = " ".join(text.split())
    return html.escape(_LINKING.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", one_line), quote=False)
