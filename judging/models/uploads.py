from uuid import uuid4

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from labeling.models import Participant, Project


def stored_name(upload: "Upload", typed_name: str) -> str:
    """The user's name for a file is never a path."""
    return uuid4().hex


class Upload(models.Model):
    """A file on its way in: previewed, then imported by a worker. It is no part of the project's history."""

    class Kind(models.TextChoices):
        CASES = "cases", _("Cases")
        VOTES = "votes", _("Votes")
        LABELS = "labels", _("Labels")
        VERDICTS = "verdicts", _("Verdicts")

    class State(models.TextChoices):
        DRAFT = "draft", _("Not imported yet")
        RUNNING = "running", _("Being imported")
        DONE = "done", _("Imported")

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    owner = models.ForeignKey(Participant, models.CASCADE, related_name="uploads")
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.TextField()
    file = models.FileField(upload_to=stored_name)
    layout = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    claims = models.PositiveIntegerField(default=0, help_text="Only the latest claim may go on.")
    tries = models.PositiveSmallIntegerField(default=0, help_text="Claims since it was last started.")
    due_at = models.DateTimeField(default=timezone.now, help_text="When its worker's lease ends.")
    line = models.BigIntegerField(default=0, help_text="How far the import has come.")
    lines = models.BigIntegerField(null=True, help_text="Unknown for a workbook, or JSON on one line.")
    problems = models.JSONField(default=list, help_text="Why the last import stored nothing.")
    outcome = models.JSONField(null=True)
