from django.db import models

from labeling.models.history import History, RubricVersion
from labeling.models.people import Participant


class Split(History):
    """One draw, which placed the cases that had no split at the time."""

    seed = models.BigIntegerField()
    test_share = models.FloatField()
    reserve_share = models.FloatField()
    balanced_by = models.JSONField(default=list, help_text="Metadata fields, beside the label.")
    cases = models.JSONField(null=True, help_text="The ids of those that it placed. Version 0.1.0 kept none.")

    @property
    def number(self) -> int:
        """Among the project's draws, with those that were undone."""
        return Split.objects.filter(project=self.project_id, pk__lte=self.pk).count()


class SplitUndo(History):
    """A draw that was taken back. No author means the operator."""

    split = models.OneToOneField(Split, models.PROTECT, related_name="undo")
    author = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    freed = models.PositiveIntegerField(help_text="Cases that had no split again.")
    kept = models.PositiveIntegerField(help_text="Cases that stayed in dev, as a judge had met them.")


class Lock(History):
    """A snapshot of the settled test cases. `digest` covers it and the rubric, and no person's name."""

    number = models.PositiveIntegerField()
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    cases = models.JSONField(help_text="Each case's id, group, label and a hash of its content.")
    left_out = models.JSONField(help_text="The ids of test cases that were not settled.")
    digest = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="lock_number_once")]
