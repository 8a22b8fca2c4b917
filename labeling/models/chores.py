from django.db import models
from django.utils import timezone

from labeling.models.people import Project


class Chore(models.Model):
    """One batch that a large change still has to write. See `labeling.projects.backlog`."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="chores")
    first_case = models.BigIntegerField(null=True, help_text="The lowest key of the cases that it changes.")
    last_case = models.BigIntegerField(null=True)
    total = models.PositiveIntegerField(default=0, help_text="How many chores its change left.")
    due_at = models.DateTimeField(
        default=timezone.now, help_text="Until then, other writers have their turn."
    )
    job = models.CharField(max_length=200, help_text="The dotted path of a function.")
    arguments = models.JSONField()
    batch = models.JSONField()
    failed_at = models.DateTimeField(null=True, help_text="When it was last tried in vain.")
    failure = models.CharField(max_length=200, blank=True, help_text="The kind of error, without its text.")

    class Meta:
        indexes = [models.Index(fields=["project", "failed_at"], name="chores_in_order")]
