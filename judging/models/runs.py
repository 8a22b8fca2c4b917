from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.language.formats import respelled
from common.language.retelling import retold
from judging.models.connections import Connection
from judging.models.versions import JudgeVersion
from labeling.models import Case, Participant


class Run(models.Model):
    class Purpose(models.TextChoices):
        DEV = "dev", _("Run")
        TRIAL = "trial", _("Trial")
        RETRY = "retry", _("Retry of the unscored")
        PROBE = "probe", _("Probes")
        EXAM = "exam", _("Exam")
        EVALUATION = "evaluation", _("Evaluation")
        ITEM = "item", _("Trial of a checklist item")
        SEARCH = "search", _("Trial of a rewritten prompt")
        WATCH = "watch", _("Watch")
        CANARY = "canary", _("Canaries")

    class State(models.TextChoices):
        RUNNING = "running", _("Running")
        FINISHED = "finished", _("Finished")
        STOPPED = "stopped", _("Stopped")

    class Stop(models.TextChoices):
        """Why it stopped, unless a person stopped it. `detail` is the `message`."""

        SPENDING_CAP = "spending_cap", _("The next call could pass the spending cap of %(detail)s.")
        CONNECTION_CHANGED = "connection_changed", _("The operator changed the connection.")
        EXPORTED = "exported", _("It was under way when the project was exported.")
        OWN_FAULT = "own_fault", _("Jurat met a fault of its own: %(detail)s. The server's log has more.")
        CALL_FAILED = "call_failed", "%(detail)s"
        REFUSED = "refused", "%(detail)s"

    # These have cases or verdicts of their own, so they stand in no other run's way.
    SIDE_BY_SIDE = (Purpose.EVALUATION, Purpose.WATCH, Purpose.CANARY)
    # Steps of something else, which has its own page and its own lines in the log.
    UNLISTED = (Purpose.SEARCH, Purpose.WATCH, Purpose.CANARY)

    version = models.ForeignKey(JudgeVersion, models.PROTECT, related_name="runs")
    connection = models.ForeignKey(Connection, models.PROTECT, null=True, related_name="runs")
    parent = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        related_name="parts",
        help_text="The panel's run that asks this member.",
    )
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.DEV)
    started_by = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    concurrency = models.PositiveSmallIntegerField()
    spending_cap = models.FloatField(null=True)
    last_verdict = models.BigIntegerField(help_text="The newest one that was known when this was planned.")
    after_verdict = models.BigIntegerField(default=0, help_text="Replies up to this one's are outdated.")
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=16, choices=State, default=State.RUNNING)
    answered = models.BooleanField(default=False, help_text="The endpoint has shown that the settings work.")
    pauses = models.PositiveSmallIntegerField(default=0, help_text="Back-offs since its last answer.")
    failing = models.PositiveIntegerField(default=0, help_text="Calls that began to fail since then.")
    spent = models.FloatField(default=0)
    longest_reply = models.BigIntegerField(default=0, help_text="In tokens. Thinking can pass a token cap.")
    stop_cause = models.CharField(max_length=32, blank=True)
    message = models.TextField(blank=True, help_text="With no cause, a whole sentence.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version"],
                condition=Q(state="running") & ~Q(purpose__in=["evaluation", "watch", "canary"]),
                name="one_run_at_a_time",
            )
        ]
        indexes = [models.Index(fields=["version", "purpose"], name="run_by_purpose")]

    @property
    def is_for_tuning(self) -> bool:
        """So it may judge dev cases only."""
        return self.purpose not in (self.Purpose.EXAM, *self.SIDE_BY_SIDE)

    @property
    def why_stopped(self) -> str:
        """In the reader's language, although it is stored in English."""
        if self.stop_cause == self.Stop.SPENDING_CAP:
            detail = respelled(self.message)
        else:
            detail = retold(self.message)
        return str(self.Stop(self.stop_cause).label) % {"detail": detail} if self.stop_cause else detail

    @property
    def has_key(self) -> bool:
        return self.connection is None or self.connection.has_key

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING

    @property
    def lanes(self) -> int:
        """Until the endpoint answers, at first or after a back-off, one call goes alone."""
        return self.concurrency if self.answered and not self.pauses else 1


class Call(models.Model):
    """One verdict to get. This row is the record of work; the broker only wakes workers."""

    class State(models.TextChoices):
        WAITING = "waiting"
        CLAIMED = "claimed"
        DONE = "done"
        # Its case has left dev or been withdrawn, or it failed and another call has taken its place.
        DROPPED = "dropped"

    run = models.ForeignKey(Run, models.PROTECT, related_name="calls", db_index=False)
    case = models.ForeignKey(Case, models.PROTECT, related_name="calls")
    order = models.CharField(max_length=16, blank=True)
    repeat = models.PositiveIntegerField(default=1)
    probe = models.CharField(max_length=32, blank=True)

    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    claims = models.PositiveIntegerField(default=0, help_text="Only the latest claim may store a verdict.")
    failures = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, help_text="When to try it, or when its lease ends.")
    sent_at = models.DateTimeField(null=True)
    reserved = models.FloatField(default=0, help_text="The most that the request under way should cost.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run", "case", "order", "repeat", "probe"],
                condition=~Q(state="dropped"),
                name="call_once_per_run",
            )
        ]
        indexes = [
            models.Index(fields=["run", "state", "due_at", "id"], name="call_queue"),
            models.Index(fields=["run"], condition=Q(state="claimed"), name="call_under_way"),
        ]
