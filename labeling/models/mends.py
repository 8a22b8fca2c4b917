from django.db import models
from django.utils.translation import gettext_lazy as _

from labeling.models.cases import Case
from labeling.models.history import History
from labeling.models.people import Participant


class Mend(History):
    """Who changed a case, and why. No author means the operator. That of an erasure is its tombstone."""

    class Kind(models.TextChoices):
        CORRECTION = "correction", _("Its text was corrected")
        METADATA = "metadata", _("Its metadata was corrected")
        WITHDRAWAL = "withdrawal", _("It was withdrawn")
        RESTORATION = "restoration", _("It was restored")
        ERASURE = "erasure", _("Its text was erased")

    case = models.ForeignKey(Case, models.PROTECT, related_name="mends")
    kind = models.CharField(max_length=16, choices=Kind)
    author = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    last_lock = models.PositiveIntegerField(help_text="The number of the last lock before it.")
    before = models.JSONField(default=dict, help_text="The metadata and group that it replaced.")
