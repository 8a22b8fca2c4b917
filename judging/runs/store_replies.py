"""Storing what came of calls: each reply as it came, each verdict once, and each failure for what it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from common.db.prepared import Given, prepared
from common.db.raw_writes import insert_row, insert_rows, update_rows
from judging.llm.call_requests import Asking, Request
from judging.llm.providers.base import CallFailed, Trouble
from judging.models import Call, Connection, Exchange, Fault, Run, Verdict
from judging.runs.answering_models import note_watch_models
from judging.runs.retry_policy import (
    MAY_BE_THE_CASE,
    OF_THE_CASE,
    History,
    Step,
    needs_control,
    step_after,
    wait_before_retry,
)
from judging.runs.stop_notices import announce_stop
from labeling.projects.backlog import (
    has_backlog,
)
from labeling.visibility import is_split


@dataclass(frozen=True)
class Claim:
    """The right to send one request of a call. `pauses` and `answered` are the run's when it was claimed.

    `has_worked` says that the judge has had a reply, in this run or an earlier one.
    """

    asking: Asking
    request: Request
    pauses: int = 0
    answered: bool = True
    has_worked: bool = True

    @property
    def call(self) -> Call:
        return self.asking.call

    def needs_control(self, trouble: Trouble) -> bool:
        history = History(self.call.failures, self.pauses, answered=self.answered)
        return needs_control(trouble, history, has_worked=self.has_worked)


class CaseFails(CallFailed):
    """The endpoint has answered the same request without the case."""

    def __init__(self, failure: CallFailed, control: Exchange) -> None:
        super().__init__(failure.trouble, str(failure))
        self.control = control


Arrival = tuple[Claim, Exchange | CallFailed]


def hold_run(run: Run) -> Run:
    """Reads it afresh, and keeps out every other worker on its connection until the transaction ends."""
    connection = _held_connection(pk=run.connection_id)[0] if run.connection_id else None
    if not (fresh := next(iter(_held_run(pk=run.pk)), None)):
        raise Run.DoesNotExist
    fresh.version, fresh.connection = run.version, connection
    return fresh


def replies_in(outcomes: Sequence[Arrival]) -> list[Exchange]:
    replies = (came.control if isinstance(came, CaseFails) else came for _claim, came in outcomes)
    return [reply for reply in replies if isinstance(reply, Exchange)]


@transaction.atomic
def store_arrivals(run: Run, outcomes: Sequence[Arrival]) -> Run:
    run = hold_run(run)
    # A reply is kept and paid for even if its call has since gone to another worker.
    exchanges = [insert_row(reply) for reply in replies_in(outcomes)]
    if exchanges and run.purpose == Run.Purpose.WATCH:
        note_watch_models(Exchange.objects.filter(pk__in=[one.pk for one in exchanges]))
    if exchanges:
        run.answered, run.pauses, run.failing = True, 0, 0
        run.spent += sum(exchange.cost or 0 for exchange in exchanges)
        run.longest_reply = max(run.longest_reply, *(one.output_tokens or 0 for one in exchanges))

    # A lease that merely ran out does not waste a reply.
    mine = set(_latest_claims(calls=[claim.call.pk for claim, _came in outcomes]))
    verdicts = []
    for claim, came in outcomes:
        if (claim.call.pk, claim.call.claims) not in mine:
            continue
        if isinstance(came, CallFailed):
            verdicts += _after_failure(run, claim, came)
            continue
        claim.asking.exchanges[came.key] = came
        if claim.asking.next_request():
            _put_back(claim.call, failures=0, due_at=run.created_at)
        else:
            verdicts.append(claim.asking.verdict())
    store_verdicts(run, verdicts)
    changed = ("answered", "pauses", "failing", "spent", "longest_reply")
    update_rows(Run, [run.pk], **{name: getattr(run, name) for name in changed})
    return run


def store_verdicts(run: Run, verdicts: Sequence[Verdict]) -> None:
    """The run must be held. A call left over from a stopped run may have got there first."""
    if not verdicts:
        return
    calls = [verdict.call for verdict in verdicts if verdict.call]
    update_rows(Call, [call.pk for call in calls], state=Call.State.DONE)
    taken = answered_meanwhile(run, calls)
    before_split = not is_split(run.version.project)
    for verdict in verdicts:
        verdict.before_split = before_split
    insert_rows([verdict for verdict in verdicts if verdict.call_id not in taken])


def answered_meanwhile(run: Run, calls: Sequence[Call]) -> set[int]:
    """Those that another run, or an import, has given a verdict since this run was planned."""
    if run.purpose == Run.Purpose.CANARY:
        return set()
    cases = [call.case_id for call in calls]
    # Usually there is none. Calls wait while this is asked, and the full query is slow to build.
    if not (calls and _a_newer_verdict(cases=cases, after=run.last_verdict)):
        return set()
    newer = Verdict.objects.filter(case__in=cases, pk__gt=run.last_verdict)
    slots = newer.filter(version__in=run.version.siblings).exclude(fault=Fault.ERROR)
    taken = set(slots.values_list("case", "order", "repeat", "probe"))
    return {call.pk for call in calls if (call.case_id, call.order, call.repeat, call.probe) in taken}


def finish_if_done(run: Run) -> Run:
    """What the run was for is concluded first, outside any transaction.

    So whoever sees a finished run finds its result, and after a crash the next worker concludes it.
    """
    calls_left = run.calls.filter(state__in=[Call.State.WAITING, Call.State.CLAIMED])
    # Chores may still add calls.
    if not run.is_running or has_backlog(run.version.project) or calls_left.exists():
        return run
    if conclusion := settings.JURAT_RUN_CONCLUSIONS.get(run.purpose):
        import_string(conclusion)(run)
    with transaction.atomic():
        run = hold_run(run)
        if run.is_running and not has_backlog(run.version.project) and not calls_left.exists():
            run.state = Run.State.FINISHED
            run.save(update_fields=["state"])
    return run


@transaction.atomic
def halt(run: Run, cause: str, detail: str = "") -> None:
    running = Run.objects.filter(Q(pk=run.pk) | Q(parent=run), state=Run.State.RUNNING)
    if running.update(state=Run.State.STOPPED, stop_cause=cause, message=detail):
        run.state, run.stop_cause, run.message = Run.State.STOPPED, cause, detail
        announce_stop(run)


def _after_failure(run: Run, claim: Claim, failure: CallFailed) -> list[Verdict]:
    """An unscored verdict, unless the call is to be made again or the whole run must stop."""
    call, trouble = claim.call, failure.trouble
    if isinstance(failure, CaseFails) or trouble in OF_THE_CASE:
        return [claim.asking.unanswered(OF_THE_CASE.get(trouble, Fault.ERROR), str(failure))]
    if trouble in MAY_BE_THE_CASE and not call.failures:
        run.failing += 1
    history = History(call.failures, claim.pauses, run.failing, run.answered)
    match step := step_after(trouble, history):
        case Step.PAUSE:
            # Calls that fail side by side are one attempt, so the count is that of the claim.
            run.pauses = max(run.pauses, claim.pauses + 1)
            until = timezone.now() + wait_before_retry(failure.retry_after, claim.pauses)
            _pause_connection(run, until)
            _put_back(call, due_at=until if trouble in MAY_BE_THE_CASE else run.created_at)
        case Step.RETRY:
            due_at = timezone.now() + wait_before_retry(failure.retry_after, call.failures)
            _put_back(call, failures=call.failures + 1, due_at=due_at)
        case Step.STOP:
            # It goes last, so that a case which stops a run cannot stop it again at its first call.
            _put_back(call, failures=0, due_at=timezone.now())
            halt(run, Run.Stop.CALL_FAILED, str(failure))
    return [claim.asking.unanswered(Fault.ERROR, str(failure))] if step == Step.GIVE_UP else []


def _pause_connection(run: Run, until: datetime) -> None:
    connection, length = run.connection, until - timezone.now()
    if connection and length > connection.pause_left:
        connection.paused_until, connection.pause_length = until, length
        connection.save(update_fields=["paused_until", "pause_length"])


def _put_back(call: Call, **changes: object) -> None:
    Call.objects.filter(pk=call.pk).update(state=Call.State.WAITING, **changes)


@prepared
def _held_connection(pk: Given) -> QuerySet[Connection]:
    return Connection.objects.select_for_update(no_key=True).filter(pk=pk)


@prepared
def _held_run(pk: Given) -> QuerySet[Run]:
    return Run.objects.select_for_update(no_key=True).filter(pk=pk)


@prepared
def _latest_claims(calls: Given) -> QuerySet[Call, tuple[int, int]]:
    unfinished = Call.objects.filter(pk__in=calls, state__in=[Call.State.CLAIMED, Call.State.WAITING])
    return unfinished.values_list("pk", "claims")


@prepared
def _a_newer_verdict(cases: Given, after: Given) -> QuerySet[Verdict, int]:
    return Verdict._base_manager.filter(case__in=cases, pk__gt=after).values_list("pk", flat=True)[:1]
