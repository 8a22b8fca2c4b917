from functools import cache
from typing import ClassVar, Self, TypeVar

from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from labeling.cases.fields import CONVERSATION, CaseContent
from labeling.models.people import Project

M = TypeVar("M", bound=models.Model)

# Of a case's votes, rulings, proposals and remarks, those that count: any made since its last doubt.
FRESH = Q(step__gte=F("case__doubted_step"))
# The kind of import that holds a watch's cases. It is no file, and goes on growing once it is published.
TRAFFIC = "traffic"
_HIDDEN = Q(published=False)
_NOT_IN_FORCE = _HIDDEN | Q(undone=True)


class Import(models.Model):
    """One file. Its rows are written in short batches, and stay hidden until it is published."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="imports")
    kind = models.CharField(max_length=16)
    file_name = models.TextField()
    file_digest = models.CharField(max_length=64)
    published = models.BooleanField(default=False)
    abandoned = models.BooleanField(default=False)
    undone = models.BooleanField(default=False, help_text="The log says who undid it, and why.")
    touched_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=Q(published=False), name="import_hidden"),
            models.Index(fields=["id"], condition=_NOT_IN_FORCE, name="import_not_in_force"),
        ]


@cache
def _without_imports(model: type[models.Model], which: Q) -> models.QuerySet[models.Model]:
    """Most queries begin with this, and copying it takes a fraction of the time that building it does."""
    return models.QuerySet(model).exclude(imported__in=Import.objects.filter(which))


class Published(models.Manager[M]):
    """The default manager of cases and images."""

    def get_queryset(self) -> models.QuerySet[M]:
        return models.QuerySet(self.model, _without_imports(self.model, _HIDDEN).all().query, self._db)


class InForce(models.Manager[M]):
    """That of votes, rulings and verdicts. Those of an undone import stay stored, and do not count."""

    def get_queryset(self) -> models.QuerySet[M]:
        return models.QuerySet(self.model, _without_imports(self.model, _NOT_IN_FORCE).all().query, self._db)


class CaseSet(models.Model):
    """The cases that people label to calibrate judges, or a batch of a product's answers."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="case_sets")
    is_calibration = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project"], condition=Q(is_calibration=True), name="one_calibration_set"
            )
        ]


class Case(models.Model):
    class Status(models.TextChoices):
        OPEN = "open", _("Waiting for votes")
        DISPUTED = "disputed", _("Waiting for a ruling")
        SETTLED = "settled", pgettext_lazy("one case", "Labelled")
        EXCLUDED = "excluded", _("Excluded")
        # An evaluation's case that is not in its audit, or one that was withdrawn from calibration.
        UNASKED = "unasked", _("Not sent for labeling")

    class Dispute(models.IntegerChoices):
        """Why a case waits for a ruling, most urgent first."""

        CRITICAL = 1, _("Critical criterion")
        DECISIVE = 2, _("May change accept or reject")
        FLAGGED = 3, _("Flagged as broken")
        STRANDED = 4, _("Nobody is left to vote")
        MINOR = 5, _("Minor")

    class SettledBy(models.TextChoices):
        VOTES = "unanimous", _("Unanimous votes")
        RULING = "ruled", _("A ruling")
        IMPORT = "imported", _("An imported label")

    class Split(models.TextChoices):
        DEV = "dev", pgettext_lazy("split", "Dev")
        TEST = "test", pgettext_lazy("split", "Test")
        RESERVE = "reserve", pgettext_lazy("split", "Reserve")

    UNSETTLED = (Status.OPEN, Status.DISPUTED)
    SHORT_OF_VOTES = Q(status=Status.OPEN) | Q(dispute__in=[Dispute.STRANDED, Dispute.FLAGGED])

    case_set = models.ForeignKey(CaseSet, models.PROTECT, related_name="cases", db_index=False)
    imported = models.ForeignKey(Import, models.PROTECT, related_name="+")
    external_id = models.CharField(max_length=200)
    revision = models.PositiveIntegerField(default=1, help_text="A correction of its text is another row.")
    content = models.JSONField(help_text="The input, context, reference and answers, by column name.")
    metadata = models.JSONField(default=dict)
    group = models.CharField(max_length=200, blank=True, help_text="As the file gave it.")
    group_key = models.CharField(max_length=32, help_text="Equal for the cases of one group.")
    text_key = models.CharField(max_length=32, help_text="Equal for duplicates.")
    split = models.CharField(max_length=16, choices=Split, blank=True)
    position = models.BigIntegerField(help_text="Place in the queue. File order could give away the model.")

    is_withdrawn = models.BooleanField(default=False, help_text="So is one that was corrected or erased.")
    is_erased = models.BooleanField(default=False)
    hashes = models.JSONField(default=dict, help_text="What an evaluation knows an erased text again by.")

    votes_needed = models.PositiveSmallIntegerField()
    in_pilot = models.BooleanField(default=False)
    opened_at = models.DateTimeField(null=True, help_text="When it was last opened for adjudication.")
    doubted_at = models.DateTimeField(null=True, help_text="When its label was last doubted.")
    step = models.PositiveIntegerField(default=0, help_text="See `labeling.labels.history_steps`.")
    opened_step = models.PositiveIntegerField(default=0, help_text="The first step after its last opening.")
    doubted_step = models.PositiveIntegerField(default=0, help_text="The first step after its last doubt.")

    # What the votes and rulings amount to. Only `labeling.labels.refresh_status` writes these.
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    dispute = models.PositiveSmallIntegerField(choices=Dispute, null=True)
    vote_count = models.PositiveIntegerField(default=0, help_text="On the question that has fewest.")
    asking = models.JSONField(
        null=True, help_text="The questions that need votes, unless that is all of them."
    )
    asking_since = models.PositiveIntegerField(
        default=0, help_text="Whoever voted under this rubric version, or a later one, has answered them."
    )
    asking_except = models.TextField(
        default="",
        db_default="",
        help_text="But for these versions, such as `,2,3,`, which asked otherwise and were taken back.",
    )
    label = models.JSONField(null=True)
    settled_by = models.CharField(max_length=16, choices=SettledBy, blank=True)

    objects: ClassVar[Published[Self]] = Published()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case_set", "external_id", "revision"], name="case_id_once"),
            models.CheckConstraint(
                condition=Q(status="settled", label__isnull=False)
                | (~Q(status="settled") & Q(label__isnull=True)),
                name="case_has_label_when_settled",
            ),
        ]
        indexes = [
            # With the last two, which every query asks about, a count need not read the cases themselves.
            models.Index(
                fields=["case_set", "status", "position", "imported", "is_withdrawn"], name="case_queue"
            ),
            models.Index(fields=["case_set", "id", "imported", "is_withdrawn"], name="case_in_order"),
            models.Index(fields=["case_set", "position"], condition=Q(in_pilot=True), name="case_pilot"),
            models.Index(fields=["case_set"], condition=Q(is_withdrawn=True), name="case_withdrawn"),
            models.Index(
                fields=["case_set", "status", "asking_since"],
                condition=Q(asking_since__gt=0),
                name="case_begun",
            ),
            models.Index(
                fields=["case_set", "status", "doubted_at"],
                condition=Q(doubted_at__isnull=False),
                name="case_doubted",
            ),
            models.Index(fields=["case_set", "group_key"], name="case_group"),
            models.Index(fields=["text_key"], name="case_text"),
            models.Index(fields=["case_set", "split", "imported", "is_withdrawn"], name="case_split"),
            models.Index(
                fields=["case_set", "opened_at"], condition=Q(opened_at__isnull=False), name="case_opened"
            ),
        ]

    @property
    def in_doubt(self) -> bool:
        return self.doubted_at is not None and self.status in self.UNSETTLED

    @property
    def parts(self) -> CaseContent:
        return CaseContent(self.content)


def has_conversations(cases: models.QuerySet[Case]) -> bool:
    """Apart from the sides of pairs."""
    return cases.filter(content__has_key=CONVERSATION).exists()
