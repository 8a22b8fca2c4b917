from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext

from common.errors import Conflict
from judging.models import JudgeVersion, Run
from labeling.models import Case, CaseSet, History, Participant, Project
from reports.models import Manifest

if TYPE_CHECKING:
    from releases.models.reviews import ReviewTask


class Watch(models.Model):
    """A stream of a product's answers. What could silence its alarm is not here, but in a `WatchStart`."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="watches")
    name = models.SlugField(max_length=64, db_index=False)
    seed = models.BigIntegerField()
    sample = models.FloatField(help_text="The share of the traffic that the judge is to read.")
    daily_cap = models.FloatField(help_text="It holds where the judge's model has a price.")
    audit = models.PositiveIntegerField(help_text="Cases a week.")
    reviews = models.PositiveIntegerField(help_text="The most cases that may wait for the reviewers.")

    received = models.BigIntegerField(default=0)
    received_at = models.DateTimeField(null=True, help_text="When traffic last came.")
    sampled_up_to = models.BigIntegerField(default=0, help_text="The last arrival that has had its chance.")
    audits_due = models.FloatField(default=0, help_text="So many could be drawn at `audits_due_at`.")
    audits_due_at = models.DateTimeField(default=timezone.now)
    trouble = models.TextField(blank=True, help_text="Why the judge could not be started.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="watch_name_once")]

    @cached_property
    def start(self) -> "WatchStart":
        """The one in force."""
        return self.starts.select_related("manifest__exam__version__rubric_version").latest("pk")

    @property
    def cases(self) -> "models.QuerySet[Case]":
        return Case.objects.filter(case_set__in=self.starts.values("case_set"))

    @property
    def watched(self) -> "models.QuerySet[WatchedCase]":
        return WatchedCase.objects.filter(start__in=self.starts.all())

    def hold(self) -> None:
        """Reads it afresh, and keeps others out until this transaction ends. Its project is held first."""
        try:
            self.refresh_from_db(from_queryset=Watch.objects.select_for_update(no_key=True))
        except Watch.DoesNotExist:
            raise Conflict(gettext("This project has been deleted."), "project_deleted") from None
        self.__dict__.pop("start", None)


class WatchStart(History):
    """From here on, a watch has this judge and this limit, and its alarm counts afresh.

    It has what review asks of an `Evaluation`.
    """

    watch = models.ForeignKey(Watch, models.PROTECT, related_name="starts")
    manifest = models.ForeignKey(Manifest, models.PROTECT, related_name="+")
    limit = models.FloatField(help_text="On the escape rate.")
    case_set = models.OneToOneField(CaseSet, models.PROTECT, related_name="watch_start")
    author = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    reason = models.TextField(blank=True)

    # A case is judged once, so no later verdict needs keeping out.
    last_verdict = None
    is_cancelled = False

    @property
    def name(self) -> str:
        return self.watch.name

    @property
    def version(self) -> JudgeVersion:
        return self.manifest.exam.version

    @property
    def cases(self) -> "models.QuerySet[Case]":
        return Case.objects.filter(case_set=self.case_set_id)

    @property
    def tasks(self) -> "models.QuerySet[ReviewTask]":
        from releases.models.reviews import ReviewTask  # It imports this module.

        return ReviewTask.objects.filter(evaluation=None, case__case_set=self.case_set_id)

    @property
    def id_prefix(self) -> str:
        return f"{self.name}-"

    @property
    def in_log(self) -> dict[str, Any]:
        return {"watch": self.name}


class Arrival(models.Model):
    """A case in a watch's inbox. It is no history, and is deleted in time whether it was sampled or not.

    It is added while its watch is held, so that the keys are in the order in which they can be seen.
    """

    watch = models.ForeignKey(Watch, models.PROTECT, related_name="arrivals", db_index=False)
    external_id = models.CharField(max_length=200)
    rank = models.FloatField(help_text="From 0 to 1, by the seed and the id. The lowest are sampled.")
    received_at = models.DateTimeField(default=timezone.now)
    group = models.CharField(max_length=200, blank=True)
    metadata = models.JSONField(default=dict)
    content = models.JSONField(help_text="As a case's, but with the data of its images. Empty once erased.")
    text_key = models.CharField(max_length=32, blank=True)
    size = models.IntegerField(default=0, help_text="What it adds to its inbox's.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["watch", "external_id"], name="arrival_once")]
        indexes = [
            models.Index(fields=["watch", "id", "rank"], name="arrival_order"),
            models.Index(fields=["watch", "received_at"], name="arrival_age"),
        ]


class Round(models.Model):
    """A run on some of a watch's cases. A watch has one at a time."""

    start = models.ForeignKey(WatchStart, models.PROTECT, related_name="rounds", db_index=False)
    run = models.OneToOneField(Run, models.PROTECT, related_name="+")
    cases = models.PositiveIntegerField()
    tried_at = models.DateTimeField(default=timezone.now, help_text="When it was begun, or last resumed.")

    class Meta:
        indexes = [models.Index(fields=["start", "tried_at"], name="round_by_time")]


class WatchedCase(models.Model):
    """A case of the sample. What the figures need is here, so that they read no case and no verdict."""

    start = models.ForeignKey(WatchStart, models.PROTECT, related_name="watched", db_index=False)
    case = models.OneToOneField(Case, models.PROTECT, related_name="watched")
    text_key = models.CharField(max_length=32)
    received_at = models.DateTimeField()
    weight = models.FloatField(help_text="How many cases of the traffic it stands for.")
    stage = models.CharField(max_length=16, blank=True, help_text="Empty until its round is over.")
    cost = models.FloatField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["start", "received_at"], name="watched_by_time"),
            models.Index(fields=["start", "text_key"], name="watched_by_text"),
            models.Index(fields=["start"], condition=Q(stage=""), name="watched_unjudged"),
        ]


class WatchAudit(History):
    """A case that people label blind. The keys are in the order of the draw."""

    start = models.ForeignKey(WatchStart, models.PROTECT, related_name="audits")
    case = models.OneToOneField(Case, models.PROTECT, related_name="watch_audit")
    chance = models.FloatField(help_text="Of being drawn, once it was in the sample.")


class Alarm(History):
    """Audits have shown the escape rate to be over its limit. Only a later start silences it."""

    start = models.OneToOneField(WatchStart, models.PROTECT, related_name="alarm")
    audited = models.PositiveIntegerField(help_text="Accepted answers with a label, since the rise began.")
    bad = models.PositiveIntegerField()
    last_verdict = models.BigIntegerField(help_text="Up to this one, none can serve a new exam.")
