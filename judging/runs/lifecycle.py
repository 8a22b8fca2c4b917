"""Starting, stopping and resuming a judge's pass over cases."""

import math
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Max, QuerySet, Value
from django.db.models.functions import Greatest
from django.utils.translation import gettext as _

from common.background import wake
from common.clock import within
from common.errors import Refused
from common.text import quoted
from judging.calling import body_for
from judging.judges.sources import check_fit, source_has_changed
from judging.llm.costs import Estimate, estimate
from judging.llm.material import Material
from judging.models import Call, Connection, Fault, JudgeVersion, Run, Verdict
from judging.models.connections import MAX_CONCURRENCY
from judging.runs.plans import Plan
from judging.runs.progress import LONG_WAIT
from judging.tasks import work_on_run
from labeling.models import Participant, Project
from labeling.projects.backlog import (
    for_rows,
    long_change,
)
from labeling.projects.event_log import record_event

DEFAULT_CONCURRENCY = 4
# A call's case, order, repeat and probe.
Slot = tuple[int, str, int, str]


class Owed(NamedTuple):
    """A plan's calls, worked out before the transaction that starts their run."""

    last_verdict: int
    slots: list[Slot]

    @classmethod
    def by(cls, plan: Plan) -> "Owed":
        # Read before the plan, so that a verdict stored meanwhile counts as newer.
        last_verdict = Verdict.objects.aggregate(last=Max("pk", default=0))["last"]
        return cls(
            last_verdict, [(call.case_id, call.order, call.repeat, call.probe) for call in plan.calls()]
        )


def estimate_plan(plan: Plan) -> Estimate:
    connection = connection_of(plan.version)
    if plan.version.members:
        # At most, since a member is not called once the others have settled a case.
        return Estimate.total([estimate_plan(one) for one in plan.of_members()])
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
    parent: Run | None = None,
    owed: Owed | None = None,
) -> Run | None:
    """Joins the same kind of run if one is under way. None when there is nothing left to ask.

    A `parent` is a panel's run, whose worker makes these calls too.
    """
    version = plan.version
    connection = _check_and_hold(version, plan.purpose, concurrency, spending_cap)
    # Held, so that it cannot finish between being found and being given more calls.
    running = _active_runs(version).select_for_update(no_key=True)
    if plan.purpose not in Run.SIDE_BY_SIDE and (run := running.first()):
        if run.purpose != plan.purpose or run.parent_id or parent:
            raise _busy(run)
        _add_calls(run, (owed or Owed.by(plan)).slots)
        return _go_on(run, concurrency, spending_cap)
    last_verdict, slots = owed or Owed.by(plan)
    if not slots:
        return None
    run = Run.objects.create(
        version=version,
        connection=connection,
        parent=parent,
        purpose=plan.purpose,
        started_by=actor,
        concurrency=concurrency or DEFAULT_CONCURRENCY,
        spending_cap=spending_cap,
        spent=parent.spent if parent else _spent_before_stop(version, plan.purpose),
        longest_reply=_longest_reply(version),
        last_verdict=last_verdict,
        after_verdict=plan.after_verdict,
    )
    _add_calls(run, slots)
    if parent or plan.purpose in Run.UNLISTED:
        return run
    cases = len({case_id for case_id, *_rest in slots})
    record_event(version.project, "run.started", actor=actor, run=run.pk, cases=cases)
    return _go_on(run, None, None)


def resume_run(*, run: Run, spending_cap: float | None = None, actor: Participant | None = None) -> Run:
    """A new cap is for the whole run, with what it has spent so far."""
    with long_change(run.version.project):
        if run.purpose == Run.Purpose.EXAM:
            raise Refused(
                _("To go on with an exam, take it again. What it has stored is not asked twice."),
                "retake_exam",
            )
        if run.purpose == Run.Purpose.CANARY:
            raise Refused(_("Canaries are not resumed. Each check asks them all afresh."), "not_resumed")
        # A run that came in an archive has no connection of its own.
        connection = _check_and_hold(run.version, run.purpose, None, spending_cap)
        if Run.objects.filter(pk=run.parent_id or run.pk, evaluation__cancellation__isnull=False).exists():
            raise Refused(_("This run's evaluation was cancelled."), "cancelled")
        if run.purpose not in Run.SIDE_BY_SIDE and (active := active_run(run.version)) and active != run:
            raise _busy(active)
        if _restart(run, connection):
            for part in run.parts.filter(state=Run.State.STOPPED):
                if run.purpose not in Run.SIDE_BY_SIDE and (active := _active_runs(part.version).first()):
                    raise _busy(active)
                _restart(part, connection_of(part.version))
            if run.purpose not in Run.UNLISTED:
                record_event(run.version.project, "run.resumed", actor=actor, run=run.pk)
        run.refresh_from_db()
        return _go_on(run, None, spending_cap)


@transaction.atomic
def stop_run(*, run: Run, actor: Participant | None = None) -> None:
    """Calls under way still store their verdicts."""
    # The project before the run, as in starting and resuming: the other order could deadlock.
    run.version.project.hold()
    was_running = Run.objects.filter(pk=run.pk, state=Run.State.RUNNING).update(state=Run.State.STOPPED)
    if was_running and run.purpose != Run.Purpose.SEARCH:
        run.parts.filter(state=Run.State.RUNNING).update(state=Run.State.STOPPED)
        carry_up_spending(run)
        if actor or run.purpose not in Run.UNLISTED:
            record_event(run.version.project, "run.stopped", actor=actor, run=run.pk)


def carry_up_spending(run: Run) -> None:
    """Each part of a panel's run goes on from what the ones before it spent."""
    if last := run.parts.order_by("pk").last():
        run.spent = last.spent
        run.save(update_fields=["spent"])


def active_run(version: JudgeVersion) -> Run | None:
    run = _active_runs(version).first()
    return run and (run.parent or run)


def active_runs_in(project: Project) -> dict[tuple[str, str, bool], Run]:
    """By their version's `family`."""
    runs = _running().filter(version__project=project, parent=None).select_related("version").order_by("-pk")
    return {run.version.family: run for run in runs}


def check_run(
    version: JudgeVersion, purpose: str, concurrency: int | None, spending_cap: float | None
) -> Connection | None:
    """Refuses a run that could not start."""
    if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
        raise Refused(
            _("Concurrency must be between 1 and %(limit)d.") % {"limit": MAX_CONCURRENCY}, "bad_concurrency"
        )
    if spending_cap is not None and not 0 < spending_cap < math.inf:
        raise Refused(_("The spending cap must be a number above zero."), "bad_cap")
    if version.has_lost_text:
        cause = _("%(judge)s held the text of a case that has been erased. Save a new version without that.")
        raise Refused(cause % {"judge": version}, "lost_text")
    # A stale judge may still be used to explore.
    if version.is_outdated and purpose not in Run.SIDE_BY_SIDE:
        raise Refused(
            _("The rubric has changed its meaning since %(judge)s. Add the judge again, and run that.")
            % {"judge": version},
            "rubric_changed",
        )
    for member in version.members:
        if member.kind.can_run:
            check_run(member, purpose, concurrency, cap_for(member, spending_cap))
    if (connection := connection_of(version)) is None:
        return None
    if source_has_changed(version):
        cause = _(
            "The function's source has changed since %(judge)s. Run the judge, which makes a new version."
        )
        raise Refused(cause % {"judge": version}, "source_changed")
    if spending_cap is not None and connection.is_program:
        raise Refused(
            _("Jurat cannot see what a function or a service spends, so it takes no cap."), "no_price"
        )
    connection.check_key()
    if spending_cap is not None and version.definition.model not in connection.prices:
        cause = _(
            "A spending cap needs the price of %(model)s. The operator sets it with `jurat connection price`."
        )
        raise Refused(cause % {"model": quoted(version.definition.model)}, "no_price")
    return connection


def cap_for(member: JudgeVersion, spending_cap: float | None) -> float | None:
    """A panel's cap holds for the members that call a model."""
    return spending_cap if member.definition.model else None


def connection_of(version: JudgeVersion) -> Connection | None:
    """None for a judge of checks alone, or a panel."""
    definition = version.definition
    if version.members and not version.kind.can_run:
        raise Refused(
            _("The members of %(judge)s have imported verdicts, so it needs no run.") % {"judge": version},
            "cannot_run",
        )
    if not version.kind.can_run:
        raise Refused(
            _("%(judge)s has no connection, so its verdicts can only be imported.") % {"judge": version},
            "cannot_run",
        )
    if not version.kind.is_called:
        return None
    connection = Connection.objects.filter(name=definition.connection).first()
    if connection is None:
        cause = _(
            "There is no connection %(connection)s. The operator adds it on the Server page, "
            "or with `jurat connection add`."
        )
        raise Refused(cause % {"connection": quoted(str(definition.connection))}, "no_connection")
    check_fit(definition, connection)
    payload = version.kind.payload(version.prompts[0], Material({}))
    body_for(connection, definition, payload)
    return connection


def _restart(run: Run, connection: Connection | None) -> bool:
    """False unless it had stopped."""
    was_stopped = Run.objects.filter(pk=run.pk, state=Run.State.STOPPED).update(
        spent=Greatest("spent", Value(_spent_before_stop(run.version, run.purpose))),
        state=Run.State.RUNNING,
        connection=connection,
        stop_cause="",
        message="",
        answered=False,
        pauses=0,
        failing=0,
    )
    if was_stopped:
        _ask_again(run)
    return bool(was_stopped)


def _ask_again(run: Run) -> None:
    """The calls that failed, and those that hang. A reply that comes after all is kept."""
    hanging = run.calls.filter(state=Call.State.CLAIMED).exclude(within("sent_at", LONG_WAIT))
    hanging.update(state=Call.State.WAITING, claims=F("claims") + 1, due_at=run.created_at)
    failed = run.calls.filter(state=Call.State.DONE, verdict__fault=Fault.ERROR)
    again = list(failed.order_by("pk").values_list("case", "order", "repeat", "probe"))
    Call.objects.filter(pk__in=failed.values("pk")).update(state=Call.State.DROPPED)
    _add_calls(run, again)


def _spent_before_stop(version: JudgeVersion, purpose: str) -> float:
    """A run that takes up a stopped one's work takes its spending too. Or a cap could be spent many times."""
    if purpose in (*Run.SIDE_BY_SIDE, Run.Purpose.SEARCH):
        return 0.0
    earlier = (
        Run.objects.filter(version__in=version.siblings, purpose=purpose, parent=None).order_by("pk").last()
    )
    return earlier.spent if earlier and earlier.state == Run.State.STOPPED else 0.0


def _longest_reply(version: JudgeVersion) -> int:
    earlier = Run.objects.filter(version__in=version.siblings)
    return int(earlier.aggregate(tokens=Max("longest_reply", default=0))["tokens"])


def _active_runs(version: JudgeVersion) -> QuerySet[Run]:
    return _running().filter(version__in=version.siblings)


def _running() -> QuerySet[Run]:
    return Run.objects.filter(state=Run.State.RUNNING).exclude(purpose__in=Run.SIDE_BY_SIDE)


def _add_calls(run: Run, slots: list[Slot]) -> None:
    for_rows(run.version.project, store_calls, slots, run_id=run.pk)


def store_calls(_project: Project, slots: list[Slot], *, run_id: int) -> None:
    """A job. Those that the run has already are left as they are."""
    due_at = Run.objects.values_list("created_at", flat=True).get(pk=run_id)
    calls = [
        Call(run_id=run_id, case_id=case_id, order=order, repeat=repeat, probe=probe, due_at=due_at)
        for case_id, order, repeat, probe in slots
    ]
    Call.objects.bulk_create(calls, ignore_conflicts=True)


def _check_and_hold(
    version: JudgeVersion, purpose: str, concurrency: int | None, spending_cap: float | None
) -> Connection | None:
    version.project.hold()
    connection = check_run(version, purpose, concurrency, spending_cap)
    return connection and Connection.objects.select_for_update(no_key=True).get(pk=connection.pk)


def _go_on(run: Run, concurrency: int | None, spending_cap: float | None) -> Run:
    run.concurrency, run.spending_cap = concurrency or run.concurrency, spending_cap or run.spending_cap
    run.save(update_fields=["concurrency", "spending_cap"])
    for part in run.parts.exclude(state=Run.State.FINISHED):
        part.concurrency, part.spending_cap = run.concurrency, cap_for(part.version, run.spending_cap)
        part.save(update_fields=["concurrency", "spending_cap"])
    wake(work_on_run, run.pk)
    return run


def _busy(run: Run) -> Refused:
    cause = _("%(judge)s is busy (%(purpose)s). Wait for that to end, or stop it.")
    return Refused(cause % {"judge": run.version, "purpose": run.get_purpose_display()}, "judge_busy")
