from typing import ClassVar, Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from labeling.models.cases import Case, Import, InForce
from labeling.models.history import History, RubricVersion
from labeling.models.people import Participant


class Cause(models.TextChoices):
    SLIP = "slip", _("A slip")
    RUBRIC = "unclear_rubric", _("Unclear rubric")
    AMBIGUOUS = "ambiguous_case", _("Ambiguous case")
    BROKEN = "broken_case", _("Broken case")


class BulkRule(models.TextChoices):
    STRICTER = "stricter", _("Take the stricter answer")
    KINDER = "kinder", _("Take the more lenient answer")
    COMMONER = "commoner", _("Take the commoner answer, and in a tie the stricter")


class Decision(History):
    """One that excludes its case has no answers."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="%(class)ss")
    step = models.PositiveIntegerField(
        default=0, help_text="Of its case. See `labeling.labels.history_steps`."
    )
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    answers = models.JSONField()
    wrong_steps = models.JSONField(default=dict, help_text="The first one of each conversation, by field.")
    excluded = models.BooleanField(default=False)
    cause = models.CharField(max_length=16, choices=Cause, blank=True)
    bulk_rule = models.CharField(max_length=16, choices=BulkRule, blank=True)
    reason = models.TextField(blank=True)

    class Meta:
        abstract = True


class Proposal(Decision):
    """Under consensus, it becomes a ruling when a second person confirms it."""

    author = models.ForeignKey(Participant, models.PROTECT, related_name="proposals")
    last_lock = models.PositiveIntegerField(default=0, help_text="The number of the last lock before it.")


class Ruling(Decision):
    """Or an imported label. The latest one settles its case, and supersedes those before it."""

    adjudicator = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="rulings")
    confirms = models.OneToOneField(Proposal, models.PROTECT, null=True, related_name="ruling")
    imported = models.ForeignKey(Import, models.PROTECT, null=True, related_name="+")

    objects: ClassVar[InForce[Self]] = InForce()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(imported__isnull=False)
                | (Q(adjudicator__isnull=False) & ~Q(reason="") & ~Q(cause="", bulk_rule="")),
                name="ruling_is_explained",
            )
        ]


class DisputeVisit(models.Model):
    """How far a person has read a case's discussion, and whether they are ruling on it now."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="visits", db_index=False)
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="dispute_visits")
    last_comment = models.PositiveBigIntegerField(default=0, help_text="The key of the last one shown.")
    held_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "participant"], name="dispute_visit_once")]
