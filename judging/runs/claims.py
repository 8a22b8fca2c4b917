"""Claiming a run's next calls, within its limits and those of its connection."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from common.clock import Lease, holds
from common.db.prepared import Given, prepared
from common.db.raw_writes import update_rows
from judging.llm import costs
from judging.llm.call_requests import Asking, Request, fill_from_cache
from judging.models import Call, Connection, Exchange, Run
from judging.models.connections import LONGEST_GAP, MAX_CONCURRENCY
from judging.runs.retry_policy import MAX_PAUSE
from judging.runs.store_replies import (
    Claim,
    answered_meanwhile,
    finish_if_done,
    halt,
    hold_run,
    store_verdicts,
)
from labeling.models import Case
from labeling.projects.backlog import (
    has_backlog,
)
from labeling.visibility import is_split

# Short, so that a killed worker's calls are soon taken up. A living worker keeps renewing it.
LEASE = Lease("due_at", timedelta(seconds=15))
# A worker wakes a little late. Without this, each delay would be lost to the rate limit for good.
LATENESS = timedelta(milliseconds=50)


@dataclass(frozen=True)
class Turn:
    """`settled` counts the calls that needed no request, thanks to the cache or a check."""

    run: Run
    claims: list[Claim] = field(default_factory=list)
    settled: int = 0


@dataclass(frozen=True)
class Share:
    """This worker's place among those on a run. Each has its own calls to look at first, and its own lanes.

    Otherwise all would prepare the same calls, and the first to come would keep every lane.
    """

    place: int = 0
    workers: int = 1

    def of(self, lanes: int) -> int:
        return math.ceil(lanes / self.workers)


ALONE = Share()


def claim_calls(run: Run, *, wanted: int, share: Share = ALONE, depth: int = 1) -> Turn:
    """Looks at so many of the due calls. Checks and prompts are worked out before any lock is taken.

    With a `depth`, so many are claimed for each lane, and the worker sends them in turn.
    """
    askings = [Asking(run.version, run.connection, call) for call in _next_calls(run, wanted, share)]
    fill_from_cache(askings, retrying=run.purpose == Run.Purpose.RETRY, after_verdict=run.after_verdict)
    requests = {asking: asking.next_request() for asking in askings}
    verdicts = {asking: asking.verdict() for asking in askings if requests[asking] is None}
    has_worked = run.answered or Exchange.objects.filter(call__run__version__in=run.version.siblings).exists()

    with transaction.atomic():
        run = hold_run(run)
        # In a split that is half written, a dev case would look held back.
        if not run.is_running or has_backlog(run.version.project):
            return Turn(run)
        untouched = _untouched(run, [asking.call for asking in askings])
        needless = answered_meanwhile(run, [one.call for one in askings if one.call.pk in untouched])
        if needless:
            Call.objects.filter(pk__in=needless).update(state=Call.State.DONE)
            untouched -= needless
        ready = [verdict for asking, verdict in verdicts.items() if asking.call.pk in untouched]
        store_verdicts(run, ready)
        unsent = [
            Claim(asking, request, run.pauses, run.answered, has_worked)
            for asking, request in requests.items()
            if request and asking.call.pk in untouched
        ]
        claims = _lease(run, run.connection, unsent, depth) if run.connection and unsent else []
    for claim in claims:
        claim.asking.load_images()
    if not claims:
        run = finish_if_done(run)
    return Turn(run, claims, len(ready) + len(needless))


@transaction.atomic
def tend_leases(run: Run, mine: Sequence[Claim] = (), *, take_back: bool = True) -> list[Claim]:
    """Renews this worker's leases, and takes back those that have run out, of any run on the connection.

    It gives the claims that are no longer this worker's.
    """
    hold_run(run)
    for count in {claim.call.claims for claim in mine}:
        held = Call.objects.filter(pk__in=[claim.call.pk for claim in mine if claim.call.claims == count])
        held.filter(claims=count, state=Call.State.CLAIMED).update(due_at=LEASE.end())
    if take_back:
        ended = _under_way(run).exclude(LEASE.held())
        ended.update(state=Call.State.WAITING, due_at=run.created_at)
    own = Call.objects.filter(pk__in=[claim.call.pk for claim in mine], state=Call.State.CLAIMED)
    kept = set(own.values_list("pk", "claims"))
    return [claim for claim in mine if (claim.call.pk, claim.call.claims) not in kept]


def _next_calls(run: Run, wanted: int, share: Share) -> Sequence[Call]:
    keys = _due_calls(run, share)[:wanted] if wanted else []
    found = {call.pk: call for call in _with_cases(calls=keys)} if keys else {}
    for call in found.values():
        call.run = run
    return [found[pk] for pk in keys if pk in found]


def _due_calls(run: Run, share: Share) -> list[int]:
    now = timezone.now()
    # Until the endpoint answers, one call uses up its attempts before another is tried.
    if not run.answered:
        retried = run.calls.filter(state=Call.State.WAITING, failures__gt=0).order_by("-failures", "pk")
        if first := retried.first():
            return list(_due(run.pk, now).filter(pk=first.pk).values_list("pk", flat=True))
    if share.workers > 1 and run.lanes > 1:
        own = _first_due_in_share(run=run.pk, now=now, workers=share.workers, place=share.place)
        if own:
            return own
    return _first_due(run=run.pk, now=now)


def _due(run: int | Given, now: datetime | Given) -> QuerySet[Call]:
    waiting = Call.objects.filter(Q(run=run), state=Call.State.WAITING)
    # Only a call that has failed waits on its own. Any other waits with its whole connection.
    return waiting.exclude(holds("due_at", MAX_PAUSE, now), failures__gt=0).order_by("due_at", "pk")


@prepared
def _first_due(run: Given, now: Given) -> QuerySet[Call, int]:
    return _due(run, now).values_list("pk", flat=True)[:MAX_CONCURRENCY]


@prepared
def _first_due_in_share(run: Given, now: Given, workers: Given, place: Given) -> QuerySet[Call, int]:
    own = _due(run, now).alias(place=F("pk") % workers).filter(place=place)
    return own.values_list("pk", flat=True)[:MAX_CONCURRENCY]


@prepared
def _with_cases(calls: Given) -> QuerySet[Call]:
    return Call.objects.filter(pk__in=calls).select_related("case")


def _under_way(run: Run) -> QuerySet[Call]:
    return Call.objects.filter(state=Call.State.CLAIMED, run__connection=run.connection_id)


def _untouched(run: Run, calls: Sequence[Call]) -> set[int]:
    """Those that nobody has claimed since they were read, and that no split or withdrawal has taken out."""
    if not calls:
        return set()
    waiting = run.calls.filter(state=Call.State.WAITING)
    rows = _as_they_stand(calls=[call.pk for call in calls])
    if run.is_for_tuning and any(row[4] for row in rows):
        waiting.filter(case__is_withdrawn=True).update(state=Call.State.DROPPED)
        rows = [row for row in rows if not row[4]]
    dev = [row for row in rows if row[3] == Case.Split.DEV]
    if dev != rows and run.is_for_tuning and is_split(run.version.project):
        waiting.exclude(case__split=Case.Split.DEV).update(state=Call.State.DROPPED)
        rows = dev
    as_read = {(call.pk, call.claims, Call.State.WAITING) for call in calls}
    return {row[0] for row in rows if row[:3] in as_read}


def _lease(run: Run, connection: Connection, unsent: Sequence[Claim], depth: int) -> list[Claim]:
    now, busy = timezone.now(), _reservations(connection=connection.pk)
    own = [reserved for run_id, reserved in busy if run_id == run.pk]
    reserved = sum(own)
    lanes = min(run.lanes * depth - len(own), connection.concurrency * depth - len(busy))
    claims: list[Claim] = []
    for claim in unsent[: max(lanes, 0)]:
        if connection.wait_left:
            break
        # Also without a cap, because one may be set while the call is under way.
        claim.call.reserved = costs.most_cost(connection, run, claim.request)
        reserved += claim.call.reserved
        if run.spending_cap is not None and run.spent + reserved > run.spending_cap:
            if not (claims or own):
                halt(run, Run.Stop.SPENDING_CAP, costs.money(run.spending_cap))
            break
        if claim.call.reserved:
            update_rows(Call, [claim.call.pk], reserved=claim.call.reserved)
        if gap := _gap_after(connection, run, claim.request):
            earliest = max(min(connection.next_call_at, timezone.now()), now - LATENESS)
            connection.next_call_at = earliest + gap
            connection.save(update_fields=["next_call_at"])
        claim.call.claims += 1
        claims.append(claim)
    for count in {claim.call.claims for claim in claims}:
        keys = [claim.call.pk for claim in claims if claim.call.claims == count]
        update_rows(Call, keys, state=Call.State.CLAIMED, claims=count, due_at=LEASE.end(), sent_at=now)
    return claims


def _gap_after(connection: Connection, run: Run, request: Request) -> timedelta:
    """Calls are spread evenly, because providers enforce a minute's limit over shorter spans too."""
    minutes = [1 / connection.requests_per_minute] if connection.requests_per_minute else []
    if connection.tokens_per_minute:
        output = run.version.definition.token_cap or costs.output_tokens(run.version, request)
        minutes.append((costs.input_tokens(request) + output) / connection.tokens_per_minute)
    return min(timedelta(minutes=max(minutes, default=0)), LONGEST_GAP)


@prepared
def _as_they_stand(calls: Given) -> QuerySet[Call, tuple[int, int, str, str, bool]]:
    columns = ("pk", "claims", "state", "case__split", "case__is_withdrawn")
    return Call.objects.filter(pk__in=calls).values_list(*columns)


@prepared
def _reservations(connection: Given) -> QuerySet[Call, tuple[int, float]]:
    """Each call that is under way, as its run and what it may cost."""
    under_way = Call.objects.filter(state=Call.State.CLAIMED, run__connection=connection)
    return under_way.values_list("run", "reserved")
