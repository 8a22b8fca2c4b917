"""Sending webhooks, and clearing away what is no longer needed."""

import time

from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore

from accounts.sent_forms import forget_old_forms
from accounts.webhooks.deliveries import deliver_next, due_deliveries, forget_old_deliveries
from common.background import swept, wake

CLEARING_SECONDS = 3600

_clear_at = 0.0


@swept
def clear_ended_sessions() -> None:
    """Django never removes a session that has ended. Old forms and deliveries go at the same time."""
    global _clear_at
    if time.monotonic() >= _clear_at:
        SessionStore.clear_expired()
        forget_old_forms()
        forget_old_deliveries()
        _clear_at = time.monotonic() + CLEARING_SECONDS


@shared_task
def deliver(webhook_id: int) -> None:
    deliver_next(webhook_id)


@swept
def sweep_deliveries() -> None:
    """A worker sends to an address once at a time, so one that hangs holds up only itself."""
    for webhook_id in due_deliveries().values_list("webhook", flat=True).distinct():
        wake(deliver, webhook_id)
