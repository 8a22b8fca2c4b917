"""Working through a run. One thread has the database, and stores and claims in batches; the others only wait
for the endpoint. So a run takes one database connection, whatever its concurrency.
"""

import json
import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from queue import Empty, SimpleQueue
from weakref import WeakSet

from django.conf import settings
from django.db import InterfaceError, OperationalError, connections
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from common.background import leaving
from common.language.english import in_english
from judging.calling import call
from judging.llm import costs
from judging.llm.call_requests import Request
from judging.llm.context_window import may_be_cut, tokens_in, was_cut
from judging.llm.providers.base import CallFailed, Trouble
from judging.models import Exchange, Run
from judging.runs.claims import ALONE, LEASE, Share, claim_calls, tend_leases
from judging.runs.heartbeats import own_name, workers_for
from judging.runs.store_replies import Arrival, CaseFails, Claim, replies_in, store_arrivals
from labeling.projects.backlog import catch_up, do_next_chore

logger = logging.getLogger(__name__)

IDLE_SECONDS = 0.25
TENDING_SECONDS = 2
OUTAGE_SECONDS = 1
# So many calls are looked at in one turn while they prove to need no request.
BATCH_SIZE = 100
# Under a rate limit, few can start at once.
PACED_SIZE = 4
# A quick function is handed about so much work at once, or the turns would cost more than its calls.
QUEUED_SECONDS = 0.1


_shifts: "WeakSet[_Shift]" = WeakSet()


def calls_in_hand() -> int:
    """Those of this process that are sent and not yet stored."""
    return sum(len(shift.claims) for shift in list(_shifts))


@in_english()
def work_through(run: Run, *, after_turn: Callable[[], object] | None = None) -> None:
    """Returns when the run is over or this worker is leaving, and this worker's calls are stored."""
    catch_up(run.version.project)
    if not run.parent_id and (prelude := settings.JURAT_RUN_PRELUDES.get(run.purpose)):
        import_string(prelude)(run)
        run.refresh_from_db(fields=["state"])
    if run.version.members:
        # Starting a run wakes a worker, so that module needs this one first.
        from judging.runs.panel_runs import next_part

        # Without its key, it is for another worker.
        while not leaving.is_set() and (part := next_part(run)) and part.has_key:
            work_through(part, after_turn=after_turn)
        return
    shift = _Shift(run)
    _shifts.add(shift)
    while shift.goes_on:
        try:
            shift.take_turn()
            if after_turn:
                after_turn()
        except (OperationalError, InterfaceError):
            if not shift.claims:
                raise
            # These calls are paid for, so their replies wait here until the database is back.
            if not shift.was_cut_off:
                logger.exception("Run %d waits for the database, and keeps its replies", run.pk)
            shift.was_cut_off = True
            # The other workers could not renew their leases either, and hold replies too.
            shift.take_back_at = time.monotonic() + LEASE.length.total_seconds()
            connections.close_all()
            time.sleep(OUTAGE_SECONDS)


class _Shift:
    """One worker's time on one run."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.share = ALONE
        self.claims: dict[int, Claim] = {}
        self.arrivals: SimpleQueue[Arrival] = SimpleQueue()
        self.unstored: list[Arrival] = []
        self.was_cut_off = False
        self.tend_at = self.take_back_at = 0.0
        self.settled = 0
        self.given_up: set[int] = set()
        # How many calls may wait in each lane.
        self.depth = 1
        self.lanes = threading.Semaphore(
            min(run.concurrency, run.connection.concurrency if run.connection else 1)
        )

    @property
    def goes_on(self) -> bool:
        return bool(self.claims) or (self.run.is_running and not leaving.is_set())

    def take_turn(self) -> None:
        if time.monotonic() >= self.tend_at:
            lost = tend_leases(
                self.run, list(self.claims.values()), take_back=time.monotonic() >= self.take_back_at
            )
            self.given_up = set(map(id, lost))
            self.share = _share_of(self.run)
            self.tend_at = time.monotonic() + TENDING_SECONDS
        if self.was_cut_off:
            self._recover()
        started = [] if leaving.is_set() else self._start_calls()
        is_pressed = (self.settled and not leaving.is_set()) or self.unstored or not self.goes_on
        self.unstored += _collect(self.arrivals, 0 if is_pressed else _patience(self.run, started))
        if self.depth > 1:
            self._linger()
        if self.unstored:
            self._set_depth()
            self.run = store_arrivals(self.run, self.unstored)
            self._forget_stored()

    def _start_calls(self) -> list[Claim]:
        wanted = (
            BATCH_SIZE
            if self.settled
            else _room(self.run, self.share, len(self.claims.keys() - self.given_up), self.depth)
        )
        turn = claim_calls(self.run, wanted=wanted, share=self.share, depth=self.depth)
        self.run, self.settled = turn.run, turn.settled
        if not (self.claims or turn.claims or turn.settled):
            # A large change holds up the calls, and its author may have been killed where nothing sweeps.
            do_next_chore(self.run.version.project)
        for claim in turn.claims:
            self.claims[id(claim)] = claim
            threading.Thread(target=self._send, args=[claim, self.depth > 1], daemon=True).start()
        return turn.claims

    def _send(self, claim: Claim, is_queued: bool) -> None:
        with self.lanes if is_queued else nullcontext():
            self.arrivals.put(send(claim))

    def _linger(self) -> None:
        """So that what was queued together is stored together."""
        deadline = time.monotonic() + QUEUED_SECONDS
        while len(self.unstored) < len(self.claims) and (left := deadline - time.monotonic()) > 0:
            self.unstored += _collect(self.arrivals, left)

    def _set_depth(self) -> None:
        connection = self.run.connection
        if connection and connection.function and not connection.is_paced:
            slowest = max((reply.seconds or 0 for reply in replies_in(self.unstored)), default=QUEUED_SECONDS)
            self.depth = max(
                min(int(QUEUED_SECONDS / max(slowest, 1e-6)), BATCH_SIZE // self.run.concurrency), 1
            )

    def _recover(self) -> None:
        """The connection may have broken just before a commit, or just after. The replies tell which."""
        replies = replies_in(self.unstored)
        first = replies[0] if replies else None
        if first and first.pk and Exchange.objects.filter(pk=first.pk, call=first.call_id).exists():
            self._forget_stored()
        for reply in replies:
            reply.pk = None
        self.was_cut_off = False

    def _forget_stored(self) -> None:
        for claim, _came in self.unstored:
            del self.claims[id(claim)]
        self.unstored = []


def _share_of(run: Run) -> Share:
    names = sorted({own_name(), *workers_for(run.connection_id)})
    return Share(names.index(own_name()), len(names))


def send(claim: Claim) -> Arrival:
    """Makes the request, outside any transaction and without the database."""
    try:
        return claim, _exchange_or_blame(claim)
    except CallFailed as failure:
        return claim, failure
    except Exception as error:
        # Its message may hold the key or the case, so only its kind is told.
        logger.error("Judge call %d raised %s", claim.call.pk, type(error).__name__)
        return claim, CallFailed(
            Trouble.BAD_REQUEST, _("The call raised %(error)s.") % {"error": type(error).__name__}
        )


def _exchange_or_blame(claim: Claim) -> Exchange:
    """A case that a gateway always fails on looks like an outage. Only another request tells them apart."""
    try:
        return _checked_for_cut(claim, _exchange(claim, claim.request))
    except CallFailed as failure:
        if not claim.needs_control(failure.trouble):
            raise
        try:
            control = _exchange(claim, claim.asking.control_for(claim.request))
        except CallFailed:
            raise failure from None
        raise CaseFails(failure, control) from None


def _checked_for_cut(claim: Claim, exchange: Exchange) -> Exchange:
    """What the check costs is added to the reply that it checks."""
    connection, counted = claim.asking.connection, exchange.input_tokens
    assert connection
    if not counted:
        return exchange
    if connection.context_size and counted + (exchange.output_tokens or 0) > connection.context_size:
        # The server made room for its reply by dropping the start of the prompt.
        exchange.looks_cut = True
    elif may_be_cut(claim.request.text, counted, connection.context_size):
        check = _exchange(claim, claim.asking.padded(claim.request))
        exchange.looks_cut = was_cut(counted, check.input_tokens)
        if exchange.cost is not None:
            exchange.cost += check.cost or 0
    return exchange


def _exchange(claim: Claim, request: Request) -> Exchange:
    version, connection = claim.asking.version, claim.asking.connection
    assert connection
    trip = call(connection, claim.asking.body_to_send(request), request.prompt.source_hash)
    reply = trip.reply
    # A server that counts no tokens must not get past a spending cap.
    read = costs.input_tokens(request) if reply.input_tokens is None else reply.input_tokens
    written = tokens_in(reply.text) if reply.output_tokens is None else reply.output_tokens
    return Exchange(
        project_id=version.project_id,
        call=claim.call,
        key=request.key,
        # Its images are stored already.
        request=json.dumps(request.body, ensure_ascii=False) if claim.asking.image_data else trip.sent,
        reply=trip.received,
        text=reply.text,
        fault=reply.fault,
        model=reply.model,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cost=connection.cost(version.definition.model, read, written, reply.cached_tokens),
        seconds=trip.seconds,
    )


def _room(run: Run, share: Share, under_way: int, depth: int) -> int:
    """How many calls are worth preparing. `claim_calls` decides how many may start."""
    if (connection := run.connection) is None:
        return BATCH_SIZE
    if connection.wait_left:
        return 0
    lanes = max(share.of(min(run.lanes, connection.concurrency)) * depth - under_way, 0)
    return min(lanes, PACED_SIZE) if connection.is_paced else lanes


def _patience(run: Run, just_claimed: Sequence[Claim]) -> float:
    """How long to wait for a reply before looking for more calls to make."""
    if run.connection is None:
        return IDLE_SECONDS
    if wait := run.connection.wait_left.total_seconds():
        return min(wait, IDLE_SECONDS)
    return 0 if just_claimed and run.connection.is_paced else IDLE_SECONDS


def _collect(arrivals: SimpleQueue[Arrival], seconds: float) -> list[Arrival]:
    outcomes = []
    with suppress(Empty):
        outcomes.append(arrivals.get(timeout=seconds))
        while True:
            outcomes.append(arrivals.get_nowait())
    return outcomes
