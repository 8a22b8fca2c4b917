from django.db import models

from labeling.models.history import History, RubricVersion


class Split(History):
    """One draw, which placed the cases that had no split at the time."""

    seed = models.BigIntegerField()
    test_share = models.FloatField()
    reserve_share = models.FloatField()
    balanced_by = models.JSONField(default=list, help_text="Metadata fields, beside the label.")


class Lock(History):
    """A snapshot of the settled test cases. `digest` covers it and the rubric, and no person's name."""

    number = models.PositiveIntegerField()
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    cases = models.JSONField(help_text="Each case's id, group, label and a hash of its content.")
    left_out = models.JSONField(help_text="The ids of test cases that were not settled.")
    digest = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="lock_number_once")]
