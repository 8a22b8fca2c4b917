"""Starting, following, stopping and resuming a judge's pass over cases."""

import math
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, F, Max, Min, Q, QuerySet, Sum, Value
from django.db.models.functions import Greatest
from django.utils import timezone
from django.utils.translation import gettext as _

from common.background import wake
from common.clock import within
from common.errors import Refused
from common.text import quoted
from judging.calling import body_for
from judging.judges.sources import check_fit, source_has_changed
from judging.llm.costs import Estimate, estimate
from judging.models import Call, Connection, Exchange, Fault, JudgeVersion, Run, Verdict
from judging.models.connections import MAX_CONCURRENCY
from judging.runs.claims import LEASE
from judging.runs.plans import Plan
from judging.tasks import work_on_run
from labeling.models import Participant, Project
from labeling.projects.event_log import record_event
from labeling.rubrics.definition import UNCERTAIN

DEFAULT_CONCURRENCY = 4
# The time left goes by the pace of so many of the latest verdicts, if they are recent.
PACE_VERDICTS = 1_000
PACE_SPAN = timedelta(minutes=2)
# A call that has had no reply for this long is worth telling of, and Resume does not wait for it.
LONG_WAIT = timedelta(seconds=10)


@dataclass(frozen=True)
class Progress:
    """Counts of calls only. Accept and reject stay hidden while cases may still be labelled."""

    total: int
    done: int
    causes: dict[str, int]
    requests: int
    input_tokens: int
    output_tokens: int
    pause_seconds: int
    under_way: int
    minutes_left: int | None
    # Of the call that has waited longest, once that is long.
    waited_seconds: int

    @property
    def failed(self) -> int:
        return sum(self.causes.values())

    @property
    def faults(self) -> dict[str, int]:
        """The causes in words."""
        names = dict(Fault.choices) | {UNCERTAIN: _("The judge said uncertain")}
        return {str(names[cause]): count for cause, count in self.causes.items()}


def estimate_plan(plan: Plan) -> Estimate:
    connection = connection_of(plan.version)
    retrying = plan.purpose == Run.Purpose.RETRY
    return estimate(
        plan.version, connection, plan.calls(), retrying=retrying, after_verdict=plan.after_verdict
    )


@transaction.atomic
def start_run(
    plan: Plan,
    *,
    concurrency: int | None = None,
    spending_cap: float | None = None,
    actor: Participant | None = None,
) -> Run | None:
    """Joins the same kind of run if one is under way. None when there is nothing left to ask."""
    version = plan.version
    connection = _check_and_hold(version, plan.purpose, concurrency, spending_cap)
    # Held, so that it cannot finish between being found and being given more calls.
    running = _active_runs(version).select_for_update(no_key=True)
    if plan.purpose != Run.Purpose.EVALUATION and (run := running.first()):
        if run.purpose != plan.purpose:
            raise _busy(run)
        _add_calls(run, plan.calls())
        return _go_on(run, concurrency, spending_cap)
    # Read before the plan, so that a verdict stored meanwhile counts as newer.
    last_verdict = Verdict.objects.aggregate(last=Max("pk", default=0))["last"]
    if not (calls := plan.calls()):
        return None
    run = Run.objects.create(
        version=version,
        connection=connection,
        purpose=plan.purpose,
        started_by=actor,
        concurrency=concurrency or DEFAULT_CONCURRENCY,
        spending_cap=spending_cap,
        spent=_spent_before_stop(version, plan.purpose),
        longest_reply=_longest_reply(version),
        last_verdict=last_verdict,
        after_verdict=plan.after_verdict,
    )
    _add_calls(run, calls)
    cases = len({call.case_id for call in calls})
    record_event(version.project, "run.started", actor=actor, run=run.pk, cases=cases)
    return _go_on(run, None, None)


@transaction.atomic
def resume_run(*, run: Run, spending_cap: float | None = None, actor: Participant | None = None) -> Run:
    """A new cap is for the whole run, with what it has spent so far."""
    if run.purpose == Run.Purpose.EXAM:
        raise Refused(
            _("To go on with an exam, take it again. What it has stored is not asked twice."), "retake_exam"
        )
    # A run that came in an archive has no connection of its own.
    connection = _check_and_hold(run.version, run.purpose, None, spending_cap)
    if run.purpose != Run.Purpose.EVALUATION and (active := active_run(run.version)) and active != run:
        raise _busy(active)
    if Run.objects.filter(pk=run.pk, state=Run.State.STOPPED).update(
        spent=Greatest("spent", Value(_spent_before_stop(run.version, run.purpose))),
        state=Run.State.RUNNING,
        connection=connection,
        stop_cause="",
        message="",
        answered=False,
        pauses=0,
        failing=0,
    ):
        _ask_again(run)
        record_event(run.version.project, "run.resumed", actor=actor, run=run.pk)
    run.refresh_from_db()
    return _go_on(run, None, spending_cap)


@transaction.atomic
def stop_run(*, run: Run, actor: Participant | None = None) -> None:
    """Calls under way still store their verdicts."""
    # The project before the run, as in starting and resuming: the other order could deadlock.
    run.version.project.hold()
    if Run.objects.filter(pk=run.pk, state=Run.State.RUNNING).update(state=Run.State.STOPPED):
        record_event(run.version.project, "run.stopped", actor=actor, run=run.pk)


def active_run(version: JudgeVersion) -> Run | None:
    return _active_runs(version).first()


def active_runs_in(project: Project) -> dict[tuple[str, str, bool], Run]:
    """By their version's `family`."""
    runs = _running().filter(version__project=project).select_related("version").order_by("-pk")
    return {run.version.family: run for run in runs}


def progress_of(run: Run) -> Progress:
    calls = run.calls.exclude(state=Call.State.DROPPED)
    pause = run.connection.pause_left.total_seconds() if run.connection else 0
    counts = calls.aggregate(total=Count("pk"), done=Count("pk", filter=Q(state=Call.State.DONE)))
    return Progress(
        **counts,
        under_way=calls_under_way(run),
        minutes_left=_minutes_for(run, counts["total"] - counts["done"]) if run.is_running else None,
        waited_seconds=_longest_wait(run),
        causes=_unscored_by_cause(run),
        **Exchange.objects.filter(call__run=run).aggregate(
            requests=Count("pk"),
            input_tokens=Sum("input_tokens", default=0),
            output_tokens=Sum("output_tokens", default=0),
        ),
        pause_seconds=math.ceil(pause) if run.is_running else 0,
    )


def calls_under_way(run: Run) -> int:
    """A killed worker's calls count until their leases run out."""
    return run.calls.filter(LEASE.held(), state=Call.State.CLAIMED).count()


def check_run(
    version: JudgeVersion, purpose: str, concurrency: int | None, spending_cap: float | None
) -> Connection | None:
    """Refuses a run that could not start."""
    if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
        raise Refused(_("Concurrency must be between 1 and %d.") % MAX_CONCURRENCY, "bad_concurrency")
    if spending_cap is not None and not 0 < spending_cap < math.inf:
        raise Refused(_("The spending cap must be a number above zero."), "bad_cap")
    # A stale judge may still be used to explore.
    if version.is_outdated and purpose != Run.Purpose.EVALUATION:
        raise Refused(
            _("The rubric has changed its meaning since %s. Add the judge again, and run that.") % version,
            "rubric_changed",
        )
    if (connection := connection_of(version)) is None:
        return None
    if source_has_changed(version):
        cause = _("The function's source has changed since %s. Run the judge, which makes a new version.")
        raise Refused(cause % version, "source_changed")
    if spending_cap is not None and connection.is_program:
        raise Refused(
            _("Jurat cannot see what a function or a service spends, so it takes no cap."), "no_price"
        )
    if not connection.has_key:
        raise Refused(
            _("The environment variable %s, which should hold the key, is not set.") % connection.key_env,
            "no_key",
        )
    if spending_cap is not None and version.definition.model not in connection.prices:
        cause = _("A spending cap needs the price of %s. The operator sets it with `jurat connection price`.")
        raise Refused(cause % quoted(version.definition.model), "no_price")
    return connection


def connection_of(version: JudgeVersion) -> Connection | None:
    """None for a judge of checks alone."""
    definition = version.definition
    if not version.kind.can_run:
        raise Refused(
            _("%s has no connection, so its verdicts can only be imported.") % version, "cannot_run"
        )
    if not version.kind.is_called:
        return None
    connection = Connection.objects.filter(name=definition.connection).first()
    if connection is None:
        cause = _("There is no connection %s. The operator adds it with `jurat connection add`.")
        raise Refused(cause % quoted(str(definition.connection)), "no_connection")
    check_fit(definition, connection)
    payload = version.kind.payload(version.prompts[0], {})
    body_for(connection, definition, payload)
    return connection


def _ask_again(run: Run) -> None:
    """The calls that failed, and those that hang. A reply that comes after all is kept."""
    hanging = run.calls.filter(state=Call.State.CLAIMED).exclude(within("sent_at", LONG_WAIT))
    hanging.update(state=Call.State.WAITING, claims=F("claims") + 1, due_at=run.created_at)
    failed = run.calls.filter(state=Call.State.DONE, verdict__fault=Fault.ERROR)
    again = [Call(**slot) for slot in failed.order_by("pk").values("case_id", "order", "repeat", "probe")]
    Call.objects.filter(pk__in=failed.values("pk")).update(state=Call.State.DROPPED)
    _add_calls(run, again)


def _longest_wait(run: Run) -> int:
    now = timezone.now()
    oldest = (
        run.calls.filter(LEASE.held(), state=Call.State.CLAIMED).aggregate(at=Min("sent_at"))["at"] or now
    )
    return int((now - oldest).total_seconds()) if now - oldest >= LONG_WAIT else 0


def _unscored_by_cause(run: Run) -> dict[str, int]:
    verdicts = Verdict.objects.filter(call__run=run, call__state=Call.State.DONE)
    faults = verdicts.exclude(fault="").values_list("fault").annotate(Count("pk"))
    causes = dict(sorted(faults))
    doubts = verdicts.filter(answers__icontains=UNCERTAIN).values_list("answers").annotate(Count("pk"))
    if uncertain := sum(count for answers, count in doubts if run.version.questions.accepts(answers) is None):
        causes[UNCERTAIN] = uncertain
    return causes


def _minutes_for(run: Run, calls: int) -> int | None:
    """None until there are enough verdicts to tell."""
    now = timezone.now()
    recent = Verdict.objects.filter(within("created_at", PACE_SPAN), call__run=run).order_by("-pk")
    moments = list(recent.values_list("created_at", flat=True)[:PACE_VERDICTS])
    if len(moments) < max(5, 2 * run.concurrency):
        return None
    taken = max(now - min(moments), timedelta())
    return math.ceil(taken / timedelta(minutes=1) * calls / len(moments))


def _spent_before_stop(version: JudgeVersion, purpose: str) -> float:
    """A run that takes up a stopped one's work takes its spending too. Or a cap could be spent many times."""
    if purpose == Run.Purpose.EVALUATION:
        return 0.0
    earlier = Run.objects.filter(version__in=version.siblings, purpose=purpose).order_by("pk").last()
    return earlier.spent if earlier and earlier.state == Run.State.STOPPED else 0.0


def _longest_reply(version: JudgeVersion) -> int:
    earlier = Run.objects.filter(version__in=version.siblings)
    return int(earlier.aggregate(tokens=Max("longest_reply", default=0))["tokens"])


def _active_runs(version: JudgeVersion) -> QuerySet[Run]:
    return _running().filter(version__in=version.siblings)


def _running() -> QuerySet[Run]:
    """An evaluation has cases of its own, so its run stands in no other's way."""
    return Run.objects.filter(state=Run.State.RUNNING).exclude(purpose=Run.Purpose.EVALUATION)


def _add_calls(run: Run, calls: list[Call]) -> None:
    """Those that it has already are left as they are."""
    for call in calls:
        call.run, call.due_at = run, run.created_at
    Call.objects.bulk_create(calls, batch_size=1000, ignore_conflicts=True)


def _check_and_hold(
    version: JudgeVersion, purpose: str, concurrency: int | None, spending_cap: float | None
) -> Connection | None:
    version.project.hold()
    connection = check_run(version, purpose, concurrency, spending_cap)
    return connection and Connection.objects.select_for_update(no_key=True).get(pk=connection.pk)


def _go_on(run: Run, concurrency: int | None, spending_cap: float | None) -> Run:
    run.concurrency, run.spending_cap = concurrency or run.concurrency, spending_cap or run.spending_cap
    run.save(update_fields=["concurrency", "spending_cap"])
    wake(work_on_run, run.pk)
    return run


def _busy(run: Run) -> Refused:
    cause = _("%(judge)s is busy (%(purpose)s). Wait for that to end, or stop it.")
    return Refused(cause % {"judge": run.version, "purpose": run.get_purpose_display().lower()}, "judge_busy")
