"""Sending what was announced, again and again until it is taken, and the log of that."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.webhooks.messages import body_of
from accounts.webhooks.sending import TIMEOUT_SECONDS, Result, send
from common.clock import Lease, holds
from common.language.english import in_english
from labeling.models import Delivery, Webhook

# After each failed attempt but the last. They add up to a little over three days.
WAITS = (
    timedelta(seconds=10),
    *(timedelta(minutes=minutes) for minutes in (1, 5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)
LEASE = Lease("due_at", timedelta(seconds=2 * TIMEOUT_SECONDS))
KEPT_FOR = timedelta(days=30)


def due_deliveries() -> QuerySet[Delivery]:
    waiting = Delivery.objects.filter(state=Delivery.State.WAITING, project__hidden_at=None)
    return waiting.filter(~holds("due_at", F("wait")), webhook__is_off=False)


@in_english()
def deliver_next(webhook_id: int) -> None:
    """A kill before the result is stored leaves a lease, after which it is sent again with the same id."""
    due = due_deliveries().filter(webhook=webhook_id).select_related("webhook", "project")
    if (delivery := due.order_by("attempts", "pk").first()) is None:
        return
    unclaimed = Delivery.objects.filter(pk=delivery.pk, state=delivery.state, attempts=delivery.attempts)
    delivery.attempts += 1
    if unclaimed.update(attempts=delivery.attempts, due_at=LEASE.end(), wait=LEASE.length):
        _store(delivery, send(delivery.webhook, delivery.message_id, body_of(delivery)))


@transaction.atomic
def _store(delivery: Delivery, result: Result) -> None:
    mine = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts)
    if result.is_delivered:
        mine.update(state=Delivery.State.DELIVERED, result=result.words)
    elif result.is_gone:
        Webhook.objects.filter(pk=delivery.webhook_id).update(is_off=True)
        waiting = delivery.webhook.deliveries.filter(state=Delivery.State.WAITING)
        waiting.update(state=Delivery.State.FAILED, result=_("It answered 410, so it was turned off."))
    elif delivery.attempts > len(WAITS):
        mine.update(state=Delivery.State.FAILED, result=result.words)
    else:
        wait = WAITS[delivery.attempts - 1]
        mine.update(due_at=timezone.now() + wait, wait=wait, result=result.words)


def retry_now(webhook: Webhook) -> None:
    """Those with a longer wait than a lease, as the others may be on their way."""
    waiting = webhook.deliveries.filter(state=Delivery.State.WAITING, wait__gt=LEASE.length)
    waiting.update(due_at=timezone.now())


def log_of(webhook: Webhook) -> QuerySet[Delivery]:
    """The newest first."""
    return webhook.deliveries.filter(project__hidden_at=None).select_related("project").order_by("-pk")


def forget_old_deliveries() -> None:
    Delivery.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
