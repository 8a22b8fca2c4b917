from typing import ClassVar, Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from judging.models.connections import Connection
from judging.models.runs import Call
from judging.models.versions import JudgeVersion
from labeling.models import Case, History, Import, InForce


class Fault(models.TextChoices):
    ERROR = "error", _("The call failed")
    TOO_LONG = "too_long", _("The case is too long")
    REFUSED = "refused", _("The model refused")
    TRUNCATED = "truncated", _("The reply was cut off")
    INVALID = "invalid", _("The reply could not be read")

    @property
    def sentence(self) -> str:
        sentences = {
            Fault.ERROR: _("The call failed."),
            Fault.TOO_LONG: _("The case is too long."),
            Fault.REFUSED: _("The model refused."),
            Fault.TRUNCATED: _("The reply was cut off."),
            Fault.INVALID: _("The reply could not be read."),
        }
        return str(sentences[self])


class Order(models.TextChoices):
    BASELINE_FIRST = "baseline_first", _("Baseline shown first")
    CANDIDATE_FIRST = "candidate_first", _("Candidate shown first")


class Usage(models.Model):
    model = models.TextField(blank=True, help_text="The model that answered, by its own account.")
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cost = models.FloatField(null=True)
    seconds = models.FloatField(null=True)
    looks_cut = models.BooleanField(default=False, help_text="The server dropped part of the prompt.")

    class Meta:
        abstract = True


class Exchange(History, Usage):
    """A request and its reply, as they were sent. These are also the cache."""

    call = models.ForeignKey(Call, models.PROTECT, related_name="exchanges")
    key = models.CharField(max_length=64, db_index=True)
    request = models.TextField()
    reply = models.TextField()
    text = models.TextField(blank=True, help_text="What the model said, taken out of the reply.")
    fault = models.CharField(max_length=16, choices=Fault, blank=True)


class Verdict(History, Usage):
    """What a judge said on a case. Accept or reject is computed from it, by the version that reads it."""

    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="verdicts")
    case = models.ForeignKey(Case, models.PROTECT, related_name="verdicts")
    call = models.OneToOneField(Call, models.PROTECT, null=True, related_name="verdict")
    imported = models.ForeignKey(Import, models.PROTECT, null=True, related_name="+")
    order = models.CharField(max_length=16, choices=Order, blank=True)
    repeat = models.PositiveIntegerField(default=1)
    probe = models.CharField(max_length=32, blank=True, help_text="How the case was altered to test a bias.")
    mapping_hash = models.CharField(max_length=64, blank=True, help_text="Of which answer was A and which B.")
    before_split = models.BooleanField(help_text="An owner could see it, so the case cannot be a fresh test.")

    failed_checks = models.JSONField(default=list)
    answers = models.JSONField(default=dict)
    score = models.FloatField(null=True)
    stated = models.BooleanField(null=True, help_text="Accept or reject, where there are no answers.")
    deferred = models.BooleanField(default=False, help_text="It said to ask a person.")
    explanation = models.TextField(blank=True)
    evidence = models.JSONField(default=dict, help_text="A quote and an explanation for each question.")
    wrong_steps = models.JSONField(default=dict, help_text="The first one of each conversation, by field.")
    fault = models.CharField(max_length=16, choices=Fault, blank=True)
    exchange_ids = models.JSONField(default=list)

    objects: ClassVar[InForce[Self]] = InForce()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(call__isnull=False, imported__isnull=True)
                | Q(call__isnull=True, imported__isnull=False),
                name="verdict_is_called_or_imported",
            )
        ]
        # With the last, which every query asks about, a list of judged cases need not read the verdicts.
        indexes = [models.Index(fields=["case", "version", "probe", "imported"], name="verdict_on_case")]

    @property
    def is_barred(self) -> bool:
        """By a deterministic check. A baseline that fails one bars only itself."""
        return any(failure["field"] != "baseline" for failure in self.failed_checks)


class WatchModel(models.Model):
    """A model that has answered a version in a watch. It sums up exchanges that are too many to read."""

    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="+")
    connection = models.ForeignKey(Connection, models.PROTECT, null=True, related_name="+")
    model = models.TextField(blank=True)
    last_exchange = models.BigIntegerField()
    after_verdict = models.BigIntegerField(help_text="Its verdicts all come after this one.")


class Showing(History):
    """Someone was shown a verdict on this case before it had a split, or while that could be undone."""

    case = models.OneToOneField(Case, models.PROTECT, related_name="+")
