import json
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from judging.models.connections import Connection
from judging.models.versions import JudgeVersion


class Consultation(models.Model):
    """One question to a model about a checklist, and its answer."""

    class Kind(models.TextChoices):
        AUDIT = "audit", pgettext_lazy("a model's second opinion", "Audit")
        PROPOSALS = "proposals", _("Proposed edits")

    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="consultations")
    kind = models.CharField(max_length=16, choices=Kind)
    connection = models.ForeignKey(Connection, models.PROTECT, related_name="consultations")
    model = models.TextField()
    request = models.TextField()
    cases = models.JSONField(default=list, help_text="Those that the model was shown, in their order.")
    created_at = models.DateTimeField(default=timezone.now)

    sent_at = models.DateTimeField(null=True)
    reply = models.TextField(blank=True)
    findings = models.JSONField(null=True)
    trouble = models.TextField(blank=True)

    @property
    def body(self) -> Any:
        return json.loads(self.request)

    @property
    def is_waiting(self) -> bool:
        return self.findings is None and not self.trouble
