from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from labeling.models import Case, History, Participant, Project
from releases.models.evaluations import Evaluation
from releases.models.watches import WatchStart

# Where a product's answers come from. People review, and learn from, both alike.
Source = Evaluation | WatchStart


def source_of(case: Case) -> Source:
    """Of a case that is not for calibration."""
    case_set = case.case_set
    return case_set.evaluation if hasattr(case_set, "evaluation") else case_set.watch_start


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

    evaluation = models.ForeignKey(
        Evaluation, models.PROTECT, null=True, related_name="tasks", help_text="None in a watch."
    )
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
    def source(self) -> Source:
        return self.evaluation or self.case.case_set.watch_start

    @property
    def is_done(self) -> bool:
        return self.action not in ("", Action.ESCALATE)


class PastCase(models.Model):
    """A case in the regression set."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="past_cases")
    case = models.OneToOneField(Case, models.PROTECT, related_name="past_case")
