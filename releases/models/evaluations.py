from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from common.errors import Refused
from judging.models import JudgeVersion, Run
from labeling.models import Case, CaseSet, History, Participant
from reports.models import Manifest


class Evaluation(History):
    """A batch of a product's answers. With no manifest, it only explores."""

    number = models.PositiveIntegerField()
    name = models.CharField(max_length=200)
    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="evaluations")
    manifest = models.ForeignKey(Manifest, models.PROTECT, null=True, related_name="evaluations")
    case_set = models.OneToOneField(CaseSet, models.PROTECT, related_name="evaluation")
    baseline_set = models.ForeignKey(
        CaseSet,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="An earlier evaluation's cases, or this file's baseline column. A pair holds its own.",
    )
    run = models.OneToOneField(Run, models.PROTECT, null=True, related_name="evaluation")
    audit_size = models.PositiveIntegerField()
    seed = models.BigIntegerField()
    started_by = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="evaluation_number_once")]

    @property
    def cases(self) -> "models.QuerySet[Case]":
        return Case.objects.filter(case_set=self.case_set_id)

    @property
    def last_verdict(self) -> int:
        return self.conclusion.last_verdict

    @property
    def id_prefix(self) -> str:
        """For its cases' ids where they go on to, such as dev."""
        return f"e{self.number}-"

    @property
    def in_log(self) -> dict[str, Any]:
        return {"evaluation": self.number}

    @property
    def is_cancelled(self) -> bool:
        return Cancellation.objects.filter(evaluation=self).exists()

    def check_not_cancelled(self) -> None:
        if self.is_cancelled:
            raise Refused(_("Evaluation %(number)d was cancelled.") % {"number": self.number}, "cancelled")


class Conclusion(History):
    """The end of the judging. The audit is drawn with it, before anyone has seen a verdict."""

    evaluation = models.OneToOneField(Evaluation, models.PROTECT, related_name="conclusion")
    last_verdict = models.BigIntegerField(help_text="No later one counts.")
    pass_rate = models.JSONField(help_text="The judge's own, for the history of releases.")
    deferred = models.PositiveIntegerField(default=0, help_text="Of those in the pass rate.")


class StoredComparison(models.Model):
    """What `releases.evaluations.comparisons` has worked out. It is made again whenever it is missing."""

    evaluation = models.OneToOneField(Evaluation, models.PROTECT, related_name="+")
    erasures = models.PositiveIntegerField(help_text="How many the project had had by then.")
    packed = models.BinaryField()


class Cancellation(History):
    """It can no longer pass, and what it found stays. No author means the operator."""

    evaluation = models.OneToOneField(Evaluation, models.PROTECT, related_name="cancellation")
    author = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()

    class Meta:
        constraints = [models.CheckConstraint(condition=~Q(reason=""), name="cancellation_is_explained")]


class AuditCase(History):
    evaluation = models.ForeignKey(Evaluation, models.PROTECT, related_name="audit_cases")
    case = models.OneToOneField(Case, models.PROTECT, related_name="audit")
    accepted = models.BooleanField(help_text="By the judge.")
    chance = models.FloatField(help_text="Of being drawn.")


class PolicyVersion(History):
    source = models.TextField()


class ReleaseDecision(History):
    class Choice(models.TextChoices):
        SHIP = "ship", _("Ship")
        HOLD = "hold", _("Hold")

    evaluation = models.ForeignKey(Evaluation, models.PROTECT, related_name="decisions")
    author = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    choice = models.CharField(max_length=8, choices=Choice)
    against_gates = models.BooleanField()
    reason = models.TextField(blank=True)
    stored_report = models.TextField(help_text="The policy, gates and figures that it was made on.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(against_gates=False) | ~Q(reason=""), name="decision_against_gates_is_explained"
            )
        ]
