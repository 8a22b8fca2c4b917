from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from judging.models import JudgeVersion, Run
from labeling.models import Case, History, Lock, Participant
from stats.canaries import Tally


class SpentBy(models.TextChoices):
    """Why test cases are no longer fresh."""

    OPENED = "opened", _("An owner has seen a judge's results on single test cases.")
    EXAMS = "three_exams", _("These test cases have been through three exams.")
    SEEN = "seen_before_split", _("An owner could see verdicts on some of these cases before the split.")
    EVALUATED = "evaluated", _("An evaluation has shown verdicts on copies of some of these cases.")
    TWIN = "twin_in_dev", _("A judge is sent some of these cases word for word as it was sent dev cases.")


class Sitting(History):
    """The start of an exam. One whose run stops shows no totals, and so counts for nothing."""

    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="sittings")
    lock = models.ForeignKey(Lock, models.PROTECT, related_name="sittings")
    run = models.OneToOneField(Run, models.PROTECT, null=True, related_name="sitting")
    started_by = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    overridden = models.JSONField(default=list, help_text="The kinds of wear that the reason overrides.")
    override_reason = models.TextField(blank=True)


class Exam(History):
    sitting = models.OneToOneField(Sitting, models.PROTECT, related_name="exam")
    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="exams")
    lock = models.ForeignKey(Lock, models.PROTECT, related_name="exams")
    number = models.PositiveIntegerField()
    outcome = models.CharField(max_length=32)
    stored_report = models.TextField(help_text="With participants' ids in place of their names.")
    after_verdict = models.BigIntegerField(default=0, help_text="Up to this one, they were outdated.")
    last_verdict = models.BigIntegerField(help_text="Later verdicts are no part of it.")
    false_accepts = models.JSONField(help_text="The cases' primary keys.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="exam_number_once"),
            models.UniqueConstraint(fields=["version", "lock"], name="exam_once_per_version_and_lock"),
        ]


class Opening(History):
    """Someone has been shown an exam's results on single cases. No reader means the operator."""

    exam = models.ForeignKey(Exam, models.PROTECT, related_name="openings")
    reader = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    as_owner = models.BooleanField()


class Reading(History):
    """What a person made of one false accept. The latest counts."""

    class Cause(models.TextChoices):
        JUDGE = "judge_wrong", _("The judge is wrong")
        RUBRIC = "rubric_unclear", _("The rubric is unclear")
        LABEL = "label_wrong", _("The label is wrong")

    exam = models.ForeignKey(Exam, models.PROTECT, related_name="readings")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    reader = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    cause = models.CharField(max_length=16, choices=Cause)
    note = models.TextField()


class Manifest(History):
    exam = models.OneToOneField(Exam, models.PROTECT, related_name="manifest")
    frozen_by = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    digest = models.CharField(max_length=64)


class Canary(History):
    """A dev case, and what a frozen judge, or one of its members, said of it time after time."""

    manifest = models.ForeignKey(Manifest, models.PROTECT, related_name="canaries")
    judge = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="+")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    accepted = models.BooleanField()
    text_hash = models.CharField(max_length=64, help_text="Of its text in the file. It outlasts an erasure.")


class CanaryCheck(History):
    """Asking one judge its canaries. A panel's members are asked in checks that share a `number`."""

    exam = models.ForeignKey(Exam, models.PROTECT, related_name="canary_checks")
    number = models.PositiveIntegerField()
    run = models.OneToOneField(Run, models.PROTECT, related_name="canary_check")
    is_for_freezing = models.BooleanField(default=False, help_text="It asks candidates, five times each.")
    before = models.ForeignKey(
        Run, models.PROTECT, null=True, related_name="checks_before", help_text="The run that waits for it."
    )
    resumes = models.PositiveIntegerField(default=0, help_text="How often that run had been resumed.")


class CanaryResult(History):
    asked = models.OneToOneField(CanaryCheck, models.PROTECT, related_name="result")
    outcome = models.CharField(max_length=16)
    total = models.PositiveSmallIntegerField()
    changed = models.PositiveSmallIntegerField()
    failed = models.PositiveSmallIntegerField()
    last_verdict = models.BigIntegerField(help_text="If they tripped, replies up to this one are outdated.")

    @property
    def tally(self) -> Tally:
        return Tally(total=self.total, changed=self.changed, failed=self.failed)


class Improvement(models.Model):
    """A search for a better prompt. Its `candidate` is a hidden version, until an owner saves its file."""

    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="improvements")
    spending_cap = models.FloatField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    alive_at = models.DateTimeField(null=True, help_text="When its worker was last heard of.")
    spent = models.FloatField(default=0)
    rewrites = models.PositiveSmallIntegerField(default=0)
    is_checking = models.BooleanField(default=False)
    candidate = models.ForeignKey(JudgeVersion, models.PROTECT, null=True, related_name="+")
    checked = models.JSONField(default=list, help_text="The primary keys of the cases of the check.")
    ended_at = models.DateTimeField(null=True)
    trouble = models.TextField(blank=True)
