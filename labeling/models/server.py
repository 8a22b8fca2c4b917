"""What the server keeps for itself. None of it belongs to a project."""

from django.db import models
from django.utils import timezone

from labeling.models.people import User


class Identity(models.Model):
    """Whom an OpenID Connect provider takes an account to be. Names and addresses may change hands there."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="identity_once"),
            models.UniqueConstraint(fields=["issuer", "user"], name="identity_once_per_user"),
        ]


class Attempt(models.Model):
    """One try at something that is throttled. The key is a hash, as people mistype passwords for names."""

    key = models.CharField(max_length=64, db_index=True)
    expires_at = models.DateTimeField(db_index=True)


class Worker(models.Model):
    """A process that does background work. It keeps its row fresh while it lives."""

    name = models.CharField(max_length=300, unique=True)
    host = models.CharField(max_length=255)
    connections = models.JSONField(default=list, help_text="The ids of those that it has the key for.")
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)


class SentForm(models.Model):
    """A form that has acted, or is acting now. See `accounts.sent_forms`."""

    fingerprint = models.CharField(max_length=64, unique=True)
    browser = models.CharField(max_length=64, db_index=True, help_text="A hash of its sender's cookies.")
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    is_answered = models.BooleanField(default=False)
    answer = models.BinaryField(null=True, help_text="Encrypted with a key that is not stored.")
