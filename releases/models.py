from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.errors import Refused
from judging.models import JudgeVersion, Run
from labeling.models import Case, CaseSet, History, Participant, Project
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
    def is_cancelled(self) -> bool:
        return Cancellation.objects.filter(evaluation=self).exists()

    def check_not_cancelled(self) -> None:
        if self.is_cancelled:
            raise Refused(_("Evaluation %d was cancelled.") % self.number, "cancelled")


class Conclusion(History):
    """The end of the judging. The audit is drawn with it, before anyone has seen a verdict."""

    evaluation = models.OneToOneField(Evaluation, models.PROTECT, related_name="conclusion")
    last_verdict = models.BigIntegerField(help_text="No later one counts.")
    pass_rate = models.JSONField(help_text="The judge's own, for the history of releases.")
    deferred = models.PositiveIntegerField(default=0, help_text="Of those in the pass rate.")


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


class Action(models.TextChoices):
    CONFIRM = "confirm", _("Confirmed a critical fail")
    OVERTURN = "overturn", _("Overturned the critical fail")
    ACCEPT = "accept", _("Accepted the answer")
    REJECT = "reject", _("Rejected the answer")
    ESCALATE = "escalate", _("Escalated it to an adjudicator")
    WAIVE = "waive", _("Waived the failed checks")


class Review(History):
    """What a person made of a verdict, which itself stays as it was. A correction is a later row."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="reviews")
    author = models.ForeignKey(Participant, models.PROTECT, related_name="reviews")
    action = models.CharField(max_length=16, choices=Action)
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(action__in=["confirm", "reject"]) | ~Q(reason=""), name="review_is_explained"
            )
        ]


class ReviewTask(models.Model):
    """A case in the reviewers' queue, with its lease and the action of its latest review."""

    evaluation = models.ForeignKey(Evaluation, models.PROTECT, related_name="tasks")
    case = models.OneToOneField(Case, models.PROTECT, related_name="review_task")
    is_unscored = models.BooleanField(help_text="Otherwise it is a critical fail.")
    is_doubted = models.BooleanField(
        default=False,
        db_default=False,
        help_text="It is neither: a person flagged it, or it counted against an earlier evaluation.",
    )
    severity = models.PositiveIntegerField()
    action = models.CharField(max_length=16, choices=Action, blank=True)
    holder = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    held_until = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["evaluation", "action", "-severity", "id"], name="review_queue")]

    @property
    def is_done(self) -> bool:
        return self.action not in ("", Action.ESCALATE)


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


class PastCase(models.Model):
    """A case in the regression set."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="past_cases")
    case = models.OneToOneField(Case, models.PROTECT, related_name="past_case")
