"""Working through a run. One thread has the database, and stores and claims in batches; the others only wait
for the endpoint. So a run takes one database connection, whatever its concurrency.
"""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from django.utils import timezone
from django.utils.translation import gettext as _

from judging import costs
from judging.asking import Request
from judging.claims import claim_calls, tend_leases
from judging.models import Exchange, Run
from judging.providers import ask
from judging.providers.base import CallFailed, Trouble
from judging.storing import CaseFails, Claim, Outcome, store_outcomes

logger = logging.getLogger(__name__)

IDLE_SECONDS = 0.25
TENDING_SECONDS = 2
# So many calls are looked at in one turn while they prove to need no request.
BATCH_SIZE = 100
# Under a rate limit, few can start at once.
PACED_SIZE = 4


def work_through(run: Run) -> None:
    """Returns when the run has finished or stopped, and this worker's calls are stored."""
    arrivals: SimpleQueue[Outcome] = SimpleQueue()
    claims: dict[int, Claim] = {}
    tend_at, settled = 0.0, 0
    while run.is_running or claims:
        if time.monotonic() >= tend_at:
            tend_leases(run, list(claims.values()))
            tend_at = time.monotonic() + TENDING_SECONDS

        turn = claim_calls(run, wanted=BATCH_SIZE if settled else _room(run, len(claims)))
        run, settled = turn.run, turn.settled
        for claim in turn.claims:
            claims[id(claim)] = claim
            threading.Thread(target=lambda one: arrivals.put(send(one)), args=[claim], daemon=True).start()

        is_over = not (run.is_running or claims)
        if outcomes := _collect(arrivals, 0 if settled or is_over else _patience(run, turn.claims)):
            run = store_outcomes(run, outcomes)
            for claim, _came in outcomes:
                del claims[id(claim)]


def send(claim: Claim) -> Outcome:
    """Makes the request, outside any transaction and without the database."""
    try:
        return claim, _exchange_or_blame(claim)
    except CallFailed as failure:
        return claim, failure
    except Exception as error:
        # Its message may hold the key or the case, so only its kind is told.
        logger.error("Judge call %d raised %s", claim.call.pk, type(error).__name__)
        return claim, CallFailed(Trouble.BAD_REQUEST, _("The call raised %s.") % type(error).__name__)


def _exchange_or_blame(claim: Claim) -> Exchange:
    """A case that a gateway always fails on looks like an outage. Only another request tells them apart."""
    try:
        return _exchange(claim, claim.request)
    except CallFailed as failure:
        if not claim.needs_control(failure.trouble):
            raise
        try:
            control = _exchange(claim, claim.asking.control_for(claim.request))
        except CallFailed:
            raise failure from None
        raise CaseFails(failure, control) from None


def _exchange(claim: Claim, request: Request) -> Exchange:
    version, connection = claim.asking.version, claim.asking.connection
    assert connection
    trip = ask(connection, request.body)
    reply = trip.reply
    # A server that counts no tokens must not get past a spending cap.
    read = costs.input_tokens(request) if reply.input_tokens is None else reply.input_tokens
    written = costs.tokens_in(reply.text) if reply.output_tokens is None else reply.output_tokens
    return Exchange(
        project_id=version.project_id,
        call=claim.call,
        key=request.key,
        request=trip.sent,
        reply=trip.received,
        text=reply.text,
        fault=reply.fault,
        model=reply.model,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cost=connection.cost(version.definition.model, read, written),
        seconds=trip.seconds,
        looks_cut=costs.looks_cut(request, reply.input_tokens),
    )


def _room(run: Run, under_way: int) -> int:
    """How many calls are worth preparing. `claim_calls` decides how many may start."""
    if (connection := run.connection) is None:
        return BATCH_SIZE
    lanes = min(run.lanes, connection.concurrency) - under_way
    is_paced = connection.requests_per_minute or connection.tokens_per_minute
    return (
        0 if connection.ready_at > timezone.now() else max(min(lanes, PACED_SIZE) if is_paced else lanes, 0)
    )


def _patience(run: Run, just_claimed: Sequence[Claim]) -> float:
    """How long to wait for a reply before looking for more calls to make."""
    wait = (run.connection.ready_at - timezone.now()).total_seconds() if run.connection else 0
    return (
        min(wait, IDLE_SECONDS) if wait > 0 else 0 if just_claimed and wait > -IDLE_SECONDS else IDLE_SECONDS
    )


def _collect(arrivals: SimpleQueue[Outcome], seconds: float) -> list[Outcome]:
    outcomes = []
    with suppress(Empty):
        outcomes.append(arrivals.get(timeout=seconds))
        while True:
            outcomes.append(arrivals.get_nowait())
    return outcomes
