"""The addresses that the operator has named, and what is sent to them. See `accounts.webhooks`."""

from datetime import timedelta
from uuid import uuid4

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from labeling.models.people import Project


class Webhook(models.Model):
    class Format(models.TextChoices):
        SLACK = "slack", _("A message for Slack")
        JSON = "json", _("Signed JSON for a program")

    name = models.CharField(max_length=64, unique=True)
    format = models.CharField(max_length=8, choices=Format)
    host = models.CharField(max_length=300, help_text="The only part of the address that is ever shown.")
    sealed = models.TextField(help_text="The address and the signing secret, encrypted.")
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="+", help_text="Or all.")
    kinds = models.JSONField(default=list, help_text="The events that it wants. Empty for all.")
    is_off = models.BooleanField(default=False, help_text="It has answered 410 Gone.")

    def wants(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds


class Announcement(models.Model):
    """Something has been told. This outlasts its deliveries, so that nothing is told twice."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=32)
    key = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "kind", "key"], name="announced_once")]


class Delivery(models.Model):
    """One event on its way to one address."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Given up")

    # With a constraint, removing an address could fail the commit of an exam that is being told to it.
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_constraint=False)
    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    message_id = models.UUIDField(default=uuid4)
    kind = models.CharField(max_length=32)
    facts = models.JSONField()
    sentence = models.TextField()
    path = models.CharField(max_length=500)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    state = models.CharField(max_length=16, choices=State, default=State.WAITING, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, help_text="The end of a wait, or of a lease.")
    wait = models.DurationField(default=timedelta, help_text="The length of that wait or lease.")
    result = models.CharField(max_length=300, blank=True, help_text="Of the last attempt, in Jurat's words.")
