"""One judge call: claimed with a lease, made outside any transaction, and stored once."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import DatabaseError, connections, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from judging.models import Call, Connection, Run, Verdict
from judging.provider import CallFailed, Reply, Trouble, ask, has_key
from judging.replies import read_reply
from judging.versions import replies_of
from labeling.models import Case
from labeling.visibility import is_split

logger = logging.getLogger(__name__)

# Short, so that a killed worker's calls are soon taken up. A living worker keeps renewing it.
LEASE = timedelta(seconds=15)
FIRST_BACKOFF = timedelta(seconds=1)
MAX_PAUSE = timedelta(minutes=10)
ATTEMPTS = {Trouble.PASSING: 3, Trouble.UNAVAILABLE: 4, Trouble.RATE_LIMIT: 10}
# No case is to blame for these, so every worker waits, and if they last the run stops.
OF_THE_ENDPOINT = (Trouble.RATE_LIMIT, Trouble.UNAVAILABLE)


def free_lanes(run: Run) -> int:
    """How many more calls may start. Until the endpoint answers, at first or after an outage, one."""
    if run.state != Run.State.RUNNING or run.connection.paused_until > timezone.now():
        return 0
    return (run.concurrency if run.answered else 1) - run.calls.filter(state=Call.State.CLAIMED).count()


def due_calls(run: Run) -> QuerySet[Call]:
    waiting = run.calls.filter(state=Call.State.WAITING)
    # Likewise, one call uses up its attempts before another is tried.
    if not run.answered and (retried := waiting.filter(failures__gt=0).order_by("-failures", "pk").first()):
        waiting = waiting.filter(pk=retried.pk)
    return waiting.filter(due_at__lte=timezone.now())


@transaction.atomic
def claim_call(run_id: int) -> Call | None:
    run = _hold(run_id)
    # Workers share a database but not an environment. The one that began the run has the key.
    if not has_key(run.connection) or free_lanes(run) <= 0:
        return None
    while call := due_calls(run).select_related("case").order_by("due_at", "pk").first():
        if call.case.split != Case.Split.DEV and is_split(run.version.project):
            # The split was drawn after the run began.
            run.calls.filter(state=Call.State.WAITING).exclude(case__split=Case.Split.DEV).delete()
        elif _has_reply(run, call):
            Call.objects.filter(pk=call.pk).update(state=Call.State.DONE)
        else:
            call.state, call.claims, call.due_at = Call.State.CLAIMED, call.claims + 1, timezone.now() + LEASE
            call.save()
            return call
    _finish_if_done(run)
    return None


def make_call(call: Call) -> None:
    run = call.run
    started = time.monotonic()
    try:
        with _renewing_lease(call):
            reply = ask(run.connection, run.version, call.case.content)
        _record_reply(call, reply, time.monotonic() - started)
    except CallFailed as failure:
        _record_failure(call, failure)
    except Exception as error:
        # Left alone, the lease would run out and the same call would be paid for again, without end.
        logger.error("Judge call %d raised %s", call.pk, type(error).__name__)
        _record_failure(
            call, CallFailed(Trouble.BAD_REQUEST, _("The call raised %s.") % type(error).__name__)
        )


@transaction.atomic
def tidy_run(run_id: int) -> Run:
    """Takes back expired leases, and finishes a run that has nothing left to do."""
    run = _hold(run_id)
    run.calls.filter(state=Call.State.CLAIMED, due_at__lt=timezone.now()).update(state=Call.State.WAITING)
    _finish_if_done(run)
    return run


@transaction.atomic
def _record_reply(call: Call, reply: Reply, seconds: float) -> None:
    run = _hold(call.run_id)
    verdict = Verdict(fault=reply.fault, model=reply.model, reply=reply.raw, seconds=seconds)
    if not reply.fault:
        if reading := read_reply(reply.text, call.run.version.questions):
            verdict.answers, verdict.evidence = reading.answers, reading.evidence
        else:
            verdict.fault = Verdict.Fault.INVALID
    if not run.answered:
        Run.objects.filter(pk=run.pk).update(answered=True)
    _store(run, call, verdict)


@transaction.atomic
def _record_failure(call: Call, failure: CallFailed) -> None:
    run = _hold(call.run_id)
    if not _still_mine(call).exists():
        return
    failures, trouble = call.failures + 1, failure.trouble
    if failures < ATTEMPTS.get(trouble, 1):
        seconds = failure.retry_after or (FIRST_BACKOFF * 2**call.failures).total_seconds()
        due_at = timezone.now() + timedelta(seconds=min(seconds, MAX_PAUSE.total_seconds()))
        _still_mine(call).update(state=Call.State.WAITING, failures=failures, due_at=due_at)
        if trouble in OF_THE_ENDPOINT:
            Run.objects.filter(pk=run.pk).update(answered=False)
            Connection.objects.filter(pk=run.connection_id, paused_until__lt=due_at).update(
                paused_until=due_at
            )
    elif trouble in (Trouble.SETTINGS, *OF_THE_ENDPOINT) or not (
        run.answered or trouble == Trouble.THIS_CASE
    ):
        _still_mine(call).update(state=Call.State.WAITING)
        _stop(run, str(failure))
    else:
        _store(run, call, Verdict(fault=Verdict.Fault.ERROR, explanation=str(failure)))


def _store(run: Run, call: Call, verdict: Verdict) -> None:
    if not _still_mine(call).update(state=Call.State.DONE):
        return
    # A stopped run and the next can each have a call on this case, and their own locks keep neither out.
    Case.objects.select_for_update(no_key=True, of=["self"]).only("pk").get(pk=call.case_id)
    if not _has_reply(run, call):
        verdict.project, verdict.version, verdict.case, verdict.call = (
            run.version.project,
            run.version,
            call.case,
            call,
        )
        verdict.before_split = not is_split(run.version.project)
        verdict.save()
    _finish_if_done(run)


def _has_reply(run: Run, call: Call) -> bool:
    """A call left over from a stopped run, or an import, may have got there first."""
    return replies_of(run.version).filter(case=call.case_id).exists()


def _finish_if_done(run: Run) -> None:
    unfinished = run.calls.filter(state__in=[Call.State.WAITING, Call.State.CLAIMED])
    if run.state == Run.State.RUNNING and not unfinished.exists():
        run.state = Run.State.FINISHED
        run.save(update_fields=["state"])


def _stop(run: Run, message: str) -> None:
    Run.objects.filter(pk=run.pk, state=Run.State.RUNNING).update(state=Run.State.STOPPED, message=message)


def _hold(run_id: int) -> Run:
    runs = Run.objects.select_related("connection", "version__project", "version__rubric_version")
    return runs.select_for_update(no_key=True, of=["self"]).get(pk=run_id)


def _still_mine(call: Call) -> QuerySet[Call]:
    """Empty once another worker has claimed the call. A lease that merely ran out does not waste a reply."""
    return Call.objects.filter(pk=call.pk, claims=call.claims).exclude(state=Call.State.DONE)


@contextmanager
def _renewing_lease(call: Call) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(LEASE.total_seconds() / 3):
            # A lease outlasts one missed renewal.
            with suppress(DatabaseError):
                _still_mine(call).filter(state=Call.State.CLAIMED).update(due_at=timezone.now() + LEASE)
            # Kept open, these would double the connections that a run takes from PostgreSQL.
            connections.close_all()

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        finished.set()
        renewer.join()
