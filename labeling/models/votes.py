from typing import ClassVar, Self

from django.db import models
from django.db.models import Q

from labeling.models.cases import Case, Import, Published
from labeling.models.history import History, RubricVersion
from labeling.models.people import Participant


class Assignment(models.Model):
    """An expiring lease on one of a case's votes."""

    class State(models.TextChoices):
        HELD = "held"
        VOTED = "voted"
        LOST = "lost"

    case = models.ForeignKey(Case, models.PROTECT, related_name="assignments")
    expert = models.ForeignKey(Participant, models.PROTECT, related_name="assignments")
    state = models.CharField(max_length=8, choices=State, default=State.HELD)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["expert"], condition=Q(state="held"), name="one_lease_per_expert"
            ),
            models.UniqueConstraint(
                fields=["case", "expert"], condition=Q(state="voted"), name="one_vote_per_expert"
            ),
        ]


class Vote(History):
    case = models.ForeignKey(Case, models.PROTECT, related_name="votes")
    voter = models.ForeignKey(Participant, models.PROTECT, related_name="votes")
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    assignment = models.ForeignKey(Assignment, models.PROTECT, null=True, related_name="votes")
    imported = models.ForeignKey(Import, models.PROTECT, null=True, related_name="+")
    answers = models.JSONField()
    note = models.TextField(blank=True)

    objects: ClassVar[Published[Self]] = Published()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assignment"], name="vote_once_per_assignment"),
            models.CheckConstraint(
                condition=Q(assignment__isnull=False, imported__isnull=True)
                | Q(assignment__isnull=True, imported__isnull=False),
                name="vote_is_cast_or_imported",
            ),
        ]
        indexes = [models.Index(fields=["case", "voter"], name="vote_by_case_and_voter")]


class Ruling(History):
    """An adjudicator's decision, or an imported label. The latest one settles its case."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="rulings")
    adjudicator = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="rulings")
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    imported = models.ForeignKey(Import, models.PROTECT, null=True, related_name="+")
    answers = models.JSONField()
    reason = models.TextField(blank=True)

    objects: ClassVar[Published[Self]] = Published()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(imported__isnull=False) | (Q(adjudicator__isnull=False) & ~Q(reason="")),
                name="ruling_has_author_and_reason",
            )
        ]
