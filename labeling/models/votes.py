from typing import ClassVar, Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from labeling.models.cases import Case, Import, InForce
from labeling.models.history import History, RubricVersion
from labeling.models.people import Participant


class Assignment(models.Model):
    """An expiring lease on one of a case's votes, and what its expert was shown."""

    class State(models.TextChoices):
        HELD = "held"
        VOTED = "voted"
        LOST = "lost"
        PASSED = "passed"

    case = models.ForeignKey(Case, models.PROTECT, related_name="assignments")
    expert = models.ForeignKey(Participant, models.PROTECT, related_name="assignments", db_index=False)
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    questions = models.JSONField()
    candidate_first = models.BooleanField(null=True, help_text="In a pair, whether the candidate is A.")
    state = models.CharField(max_length=8, choices=State, default=State.HELD)
    expires_at = models.DateTimeField()
    counts_seen = models.BooleanField(
        default=False, help_text="Its expert has been shown counts that the case's other votes went into."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["expert"], condition=Q(state="held"), name="one_lease_per_expert")
        ]
        indexes = [models.Index(fields=["expert", "id"], name="assignment_latest")]


class Vote(History):
    """An amendment is a new revision. Answers and evidence name a pair's sides as the file does."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="votes")
    step = models.PositiveIntegerField(
        default=0, help_text="Of its case. See `labeling.labels.history_steps`."
    )
    voter = models.ForeignKey(Participant, models.PROTECT, related_name="votes")
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    assignment = models.ForeignKey(Assignment, models.PROTECT, null=True, related_name="votes")
    imported = models.ForeignKey(Import, models.PROTECT, null=True, related_name="+")
    revision = models.PositiveIntegerField(default=1)
    blind = models.BooleanField(default=True, help_text="Its author had not seen others' answers.")
    answers = models.JSONField()
    evidence = models.JSONField(default=list)
    wrong_steps = models.JSONField(default=dict, help_text="The first one of each conversation, by field.")
    note = models.TextField(blank=True)
    tags = models.JSONField(default=list, help_text="As they were typed. See `labeling.notes.tags`.")

    objects: ClassVar[InForce[Self]] = InForce()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assignment", "revision"], name="vote_revision_once"),
            models.CheckConstraint(
                condition=Q(assignment__isnull=False, imported__isnull=True)
                | Q(assignment__isnull=True, imported__isnull=False),
                name="vote_is_cast_or_imported",
            ),
        ]
        indexes = [models.Index(fields=["case", "voter"], name="vote_by_case_and_voter")]

    @property
    def given_under(self) -> int:
        return self.rubric_version.number


class Remark(History):
    """What someone said of a case, other than an answer."""

    class Kind(models.TextChoices):
        SKIP = "skip", _("Skipped")
        FLAG = "flag", _("Flagged as broken")
        DISMISSAL = "dismissal", _("Flag dismissed")
        COMMENT = "comment", _("Comment")
        DOUBT = "doubt", _("Label doubted")

    case = models.ForeignKey(Case, models.PROTECT, related_name="remarks")
    step = models.PositiveIntegerField(
        default=0, help_text="Of its case. See `labeling.labels.history_steps`."
    )
    author = models.ForeignKey(Participant, models.PROTECT, related_name="remarks")
    kind = models.CharField(max_length=16, choices=Kind)
    text = models.TextField()


class Sighting(History):
    """This person has been shown others' answers on this case, so no later vote of theirs is blind."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="sightings", db_index=False)
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="sightings")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "participant"], name="sighting_once")]


class TagRename(History):
    """A tag is read under a new name from now on, which may be another tag's. The same name undoes that."""

    author = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    old = models.TextField()
    new = models.TextField()
