"""What a watch's inbox holds beside its arrivals. It is no history, and changes while its watch is held."""

from datetime import UTC, datetime

from django.db import models
from django.db.models import Q
from django.utils import timezone

from releases.models.watches import Watch

# The range holds for every trace. Without it SQLite picks another index, and reads a whole week's traces.
OPEN_TRACE = Q(is_open=True, last_span_at__gt=datetime(1970, 1, 1, tzinfo=UTC))


class Inbox(models.Model):
    """How near a watch's traffic is to its limits."""

    watch = models.OneToOneField(Watch, models.PROTECT, related_name="+")
    size = models.BigIntegerField(default=0, help_text="Of its arrivals and spans, in bytes.")
    paced_until = models.DateTimeField(
        default=timezone.now, help_text="When all that has come would have come at the highest rate."
    )


class ReceivedTrace(models.Model):
    """It is open while it has spans that have not been read."""

    class Outcome(models.TextChoices):
        CASE = "case"
        # It is a case, and more spans came when that could no longer be changed.
        LATE = "late"
        NO_MESSAGE = "no_message"
        UNREADABLE = "unreadable"

    watch = models.ForeignKey(Watch, models.PROTECT, related_name="traces", db_index=False)
    trace_id = models.CharField(max_length=32)
    received_at = models.DateTimeField(default=timezone.now)
    last_span_at = models.DateTimeField(default=timezone.now)
    has_root = models.BooleanField(default=False)
    is_open = models.BooleanField(default=True)
    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    cause = models.TextField(blank=True, help_text="Why it is unreadable.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["watch", "trace_id"], name="trace_once")]
        indexes = [
            models.Index(fields=["watch", "last_span_at"], condition=Q(is_open=True), name="trace_open"),
            models.Index(fields=["watch", "outcome"], name="trace_outcome"),
            models.Index(fields=["watch", "received_at"], name="trace_age"),
        ]


class ReceivedSpan(models.Model):
    watch = models.ForeignKey(Watch, models.PROTECT, related_name="spans", db_index=False)
    trace_id = models.CharField(max_length=32)
    span_id = models.CharField(max_length=16)
    size = models.IntegerField(default=0, help_text="What it adds to its inbox's.")
    # Not a JSONField, since PostgreSQL would refuse a whole batch for one NUL.
    data = models.TextField(blank=True, help_text="An `OtelSpan` as JSON. Empty once erased.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["watch", "trace_id", "span_id"], name="span_once")]
