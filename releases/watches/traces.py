"""Making one case of each trace, once its spans have stopped coming. Any worker may do so, and twice."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic

from django.db import InterfaceError, OperationalError
from django.db.models import Count, Max, Q, QuerySet, Sum
from django.utils.translation import gettext as _

from common.background import leaving
from common.batches import batches, light_batches
from common.clock import within
from common.errors import Refused
from common.files.source_file import TextFile
from common.files.tools.traces import case_of_trace
from common.language.english import in_english
from common.language.retelling import retold
from common.text import storable
from labeling.cases.attachments import change_texts
from releases.models import Arrival, Inbox, ReceivedTrace, Watch
from releases.models.traffic import OPEN_TRACE
from releases.watches.inbox import add_new, add_rows, held_inbox
from releases.watches.spans import span_from
from releases.watches.tables import TrafficReader

logger = logging.getLogger(__name__)

Outcome = ReceivedTrace.Outcome

# Nothing marks a trace as finished. Exporters send every five seconds, and the root usually comes last.
QUIET = timedelta(seconds=15)
QUIET_WITHOUT_ROOT = timedelta(minutes=5)
MAX_TRACE_BYTES = 64 * 1024**2
TRACES_AT_A_TIME = 200


class Uptime:
    """How long this process has had the database without a break. Silence before that says nothing."""

    LONGEST_GAP_SECONDS = 10

    def __init__(self) -> None:
        self._since = self._last = -float("inf")

    def note(self) -> None:
        now = monotonic()
        if now - self._last > self.LONGEST_GAP_SECONDS:
            self._since = now
        self._last = now

    def so_far(self) -> timedelta:
        is_up = monotonic() - self._last <= self.LONGEST_GAP_SECONDS
        return timedelta(seconds=self._last - self._since if is_up else 0)


@dataclass(frozen=True)
class TraceCounts:
    """Of those in the inbox that are no case, or not a whole one. `cause` is the last unreadable one's."""

    waiting: int
    no_message: int
    unreadable: int
    late: int
    cause: str


@dataclass(frozen=True)
class Reading:
    """Of a trace's spans up to the key `last_span`. With neither arrival nor cause, they hold no message."""

    trace_id: str
    last_span: int
    arrival: Arrival | None = None
    cause: str = ""


def trace_counts(watch: Watch, *, with_cause: bool) -> TraceCounts:
    flawed = watch.traces.filter(outcome__in=[Outcome.NO_MESSAGE, Outcome.UNREADABLE, Outcome.LATE])
    counts = defaultdict(int, flawed.values_list("outcome").annotate(Count("pk")))
    unreadable = watch.traces.filter(outcome=Outcome.UNREADABLE).order_by("pk").last()
    return TraceCounts(
        waiting=watch.traces.filter(OPEN_TRACE).count(),
        no_message=counts[Outcome.NO_MESSAGE],
        unreadable=counts[Outcome.UNREADABLE],
        late=counts[Outcome.LATE],
        cause=retold(unreadable.cause) if unreadable and with_cause else "",
    )


def quiet_traces(uptime: timedelta) -> QuerySet[ReceivedTrace]:
    is_quiet = Q(pk__in=[])
    if uptime >= QUIET:
        is_quiet |= Q(has_root=True) & ~within("last_span_at", QUIET)
    if uptime >= QUIET_WITHOUT_ROOT:
        is_quiet |= ~within("last_span_at", QUIET_WITHOUT_ROOT)
    return ReceivedTrace.objects.filter(OPEN_TRACE, is_quiet)


def close_quiet_traces(watch: Watch, uptime: timedelta) -> None:
    quiet = quiet_traces(uptime).filter(watch=watch).order_by("last_span_at")
    for readings in read_traces(
        watch, list(quiet.values_list("trace_id", flat=True)[: 50 * TRACES_AT_A_TIME])
    ):
        close_traces(watch, readings)
        if leaving.is_set():
            return


def read_traces(watch: Watch, trace_ids: Collection[str]) -> Iterator[list[Reading]]:
    """In batches. It holds nothing, and changes nothing."""
    for ids in batches(trace_ids, TRACES_AT_A_TIME):
        reader = TrafficReader(watch, TextFile("traces.jsonl", b""))
        sizes = watch.spans.filter(trace_id__in=ids).values_list("trace_id").annotate(Sum("size"), Max("pk"))
        for batch in light_batches(list(sizes), lambda found: found[1]):
            spans: dict[str, list[str]] = {one: [] for one, size, _last in batch if size <= MAX_TRACE_BYTES}
            for trace_id, data in (
                watch.spans.filter(trace_id__in=spans).exclude(data="").values_list("trace_id", "data")
            ):
                spans[trace_id].append(data)
            yield [_read(reader, trace_id, last, spans.get(trace_id)) for trace_id, _size, last in batch]


def close_traces(watch: Watch, readings: Sequence[Reading]) -> None:
    """One that has had another span since it was read stays open."""
    if not readings:
        return
    by_id = {one.trace_id: one for one in readings}
    with held_inbox(watch) as inbox:
        # These queries find few rows, since every vote waits for them.
        newer = watch.spans.filter(trace_id__in=by_id, pk__gt=max(one.last_span for one in readings))
        traces = watch.traces.filter(trace_id__in=list(by_id))
        for moved_on in (newer, traces.filter(is_open=False)):
            for trace_id in list(moved_on.values_list("trace_id", flat=True)):
                by_id.pop(trace_id, None)
        for trace_id, outcome in list(traces.exclude(outcome="").values_list("trace_id", "outcome")):
            if outcome in (Outcome.CASE, Outcome.LATE) and trace_id in by_id:
                _join_late_spans(inbox, by_id.pop(trace_id))
        add_new(inbox, [one.arrival for one in by_id.values() if one.arrival])
        alike = defaultdict(list)
        for one in by_id.values():
            alike[_outcome_of(one), one.cause].append(one.trace_id)
        for (outcome, cause), ids in alike.items():
            watch.traces.filter(trace_id__in=ids).update(is_open=False, outcome=outcome, cause=cause)


def _outcome_of(reading: Reading) -> str:
    if reading.arrival:
        return Outcome.CASE
    return Outcome.UNREADABLE if reading.cause else Outcome.NO_MESSAGE


@in_english()
def _read(reader: TrafficReader, trace_id: str, last_span: int, spans: list[str] | None) -> Reading:
    if spans is None:
        return Reading(
            trace_id,
            last_span,
            cause=_("It is larger than %(size)d MB.") % ({"size": MAX_TRACE_BYTES // 1024**2}),
        )
    try:
        record = case_of_trace(sorted(map(span_from, spans), key=lambda span: span.id))
        # Nobody can mend a broken character and send the trace again.
        return Reading(
            trace_id, last_span, reader.arrival_from(change_texts(record, storable)) if record else None
        )
    except (InterfaceError, OperationalError):
        raise
    except Refused as refusal:
        cause = storable(str(refusal))
    except Exception:
        logger.exception("A trace could not be read")
        cause = _("Jurat does not understand its spans. The server's log has more.")
    return Reading(trace_id, last_span, cause=cause)


def _join_late_spans(inbox: Inbox, reading: Reading) -> None:
    """Its arrival gets a new key, so that a sample that has just read the old one passes that over."""
    watch, trace_id = inbox.watch, reading.trace_id
    old = watch.arrivals.filter(external_id=trace_id).first()
    if reading.arrival and old and old.content and old.pk > watch.sampled_up_to:
        inbox.size -= old.size
        reading.arrival.received_at = old.received_at
        old.delete()
        add_rows(inbox, [reading.arrival])
        outcome = Outcome.CASE
    else:
        # They serve nothing now, and may repeat what was erased.
        watch.spans.filter(trace_id=trace_id).update(data="")
        outcome = Outcome.LATE
    watch.traces.filter(trace_id=trace_id).update(is_open=False, outcome=outcome)
