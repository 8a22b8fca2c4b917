from functools import cached_property, lru_cache
from typing import ClassVar, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from judging.definition import JudgeDefinition
from labeling.files.text import TextFile
from labeling.models import Case, History, Import, Participant, Published, RubricVersion
from labeling.rubric import Rubric


class Connection(models.Model):
    """An endpoint that the operator lets the server call. The key itself stays in the environment."""

    class Provider(models.TextChoices):
        OPENAI = "openai"

    name = models.CharField(max_length=64, unique=True)
    provider = models.CharField(max_length=16, choices=Provider)
    base_url = models.CharField(max_length=500)
    key_env = models.CharField(max_length=200, blank=True)
    paused_until = models.DateTimeField(
        default=timezone.now, help_text="Every worker waits out a rate limit."
    )


class JudgeVersion(History):
    name = models.CharField(max_length=64)
    number = models.PositiveIntegerField()
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    source = models.TextField()
    # Kept as sent, so that a later Jurat with other wording cannot change this version.
    prompt = models.TextField()
    reply_schema = models.TextField()
    answers_digest = models.CharField(max_length=64, help_text="Versions that share it share their verdicts.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name", "number"], name="judge_version_once")
        ]

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"

    @cached_property
    def definition(self) -> JudgeDefinition:
        return _parse_definition(self.source)

    @cached_property
    def questions(self) -> Rubric:
        return self.definition.questions(self.rubric_version.rubric)

    @property
    def is_outdated(self) -> bool:
        """The rubric has changed its meaning since, so people now answer other questions."""
        return self.rubric_version.number < self.project.rubric_version.meaning_since

    @property
    def siblings(self) -> "models.QuerySet[JudgeVersion]":
        """This version, and those that differ from it only in how answers are counted."""
        return JudgeVersion.objects.filter(
            project=self.project_id, name=self.name, answers_digest=self.answers_digest
        )

    def accepts(self, verdict: "Verdict") -> bool | None:
        """None is unscored."""
        if verdict.fault:
            return None
        return self.definition.accepts(
            self.questions, answers=verdict.answers, score=verdict.score, stated=verdict.stated
        )


@lru_cache(maxsize=128)
def _parse_definition(source: str) -> JudgeDefinition:
    return JudgeDefinition.parse(TextFile("judge", source.encode()))


class Run(models.Model):
    class State(models.TextChoices):
        RUNNING = "running", _("Running")
        FINISHED = "finished", _("Finished")
        STOPPED = "stopped", _("Stopped")

    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="runs")
    connection = models.ForeignKey(Connection, models.PROTECT, related_name="runs")
    started_by = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    concurrency = models.PositiveSmallIntegerField()
    state = models.CharField(max_length=16, choices=State, default=State.RUNNING)
    answered = models.BooleanField(default=False, help_text="The endpoint has shown that the settings work.")
    message = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version"], condition=Q(state="running"), name="one_run_at_a_time"
            )
        ]


class Call(models.Model):
    """One request to make. This row is the record of work; the broker only wakes workers."""

    class State(models.TextChoices):
        WAITING = "waiting"
        CLAIMED = "claimed"
        DONE = "done"

    run = models.ForeignKey(Run, models.PROTECT, related_name="calls", db_index=False)
    case = models.ForeignKey(Case, models.PROTECT, related_name="calls")
    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    claims = models.PositiveIntegerField(default=0, help_text="Only the latest claim may store a verdict.")
    failures = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, help_text="When to try it, or when its lease ends.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "case"], name="call_once_per_run")]
        indexes = [models.Index(fields=["run", "state", "due_at"], name="call_queue")]


class Verdict(History):
    """What a judge said on a case. Accept or reject is computed from it, by the version that reads it."""

    class Fault(models.TextChoices):
        ERROR = "error", _("The call failed")
        REFUSED = "refused", _("The model refused")
        TRUNCATED = "truncated", _("The reply was cut off")
        INVALID = "invalid", _("The reply could not be read")

    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="verdicts")
    case = models.ForeignKey(Case, models.PROTECT, related_name="verdicts")
    call = models.OneToOneField(Call, models.PROTECT, null=True, related_name="verdict")
    imported = models.ForeignKey(Import, models.PROTECT, null=True, related_name="+")
    repeat = models.PositiveIntegerField(default=1)
    before_split = models.BooleanField(help_text="An owner could see it, so the case cannot be a fresh test.")

    answers = models.JSONField(default=dict)
    score = models.FloatField(null=True)
    stated = models.BooleanField(null=True, help_text="Accept or reject, where a file gave only that.")
    explanation = models.TextField(blank=True)
    evidence = models.JSONField(default=dict, help_text="A quote and an explanation for each question.")
    fault = models.CharField(max_length=16, choices=Fault, blank=True)

    model = models.TextField(blank=True, help_text="The model that answered, by its own account.")
    reply = models.TextField(blank=True, help_text="The endpoint's response, unchanged.")
    seconds = models.FloatField(null=True)

    objects: ClassVar[Published[Self]] = Published()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(call__isnull=False, imported__isnull=True)
                | Q(call__isnull=True, imported__isnull=False),
                name="verdict_is_called_or_imported",
            )
        ]
