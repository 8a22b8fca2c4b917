"""A watch's inbox, and its limits. docs/guides/traffic.md states them."""

import json
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from common.batches import light_batches
from common.clock import time_left
from common.db.sqlite.erase import overwrite_freed_space
from common.errors import TryLater
from common.language.formats import numeral
from labeling.imports.cases import text_key
from releases.models import Arrival, Inbox, ReceivedSpan, Watch
from releases.watches.sampling import rank_of

MAX_INBOX_BYTES = 5 * 1024**3
# What a row and its indexes take beside its text.
ROW_BYTES = 200
FULL_RETRY_SECONDS = 60

ROWS_A_SECOND = 5_000
# Traffic may run so far ahead of that rate.
BURST = timedelta(seconds=10)
LONGEST_LEAD = timedelta(seconds=60)

# Of one process's threads, some must stay free for people. More at work would only share one core.
_senders = threading.BoundedSemaphore(12)
_at_work = threading.BoundedSemaphore(2)
TURN_SECONDS = 8


def take_in(watch: Watch, arrivals: Iterable[Arrival]) -> int:
    """Says how many were new. An id that was received before is not counted again.

    Each batch is a transaction of its own, so whatever could refuse them must come first.
    """
    added = 0
    for batch in light_batches((filled_in(watch, one) for one in arrivals), lambda one: one.size):
        with held_inbox(watch) as inbox:
            added += add_new(inbox, batch)
    return added


def filled_in(watch: Watch, arrival: Arrival) -> Arrival:
    arrival.watch_id, arrival.rank = watch.pk, rank_of(watch, arrival.external_id)
    arrival.text_key = arrival.text_key or text_key(arrival.content)
    arrival.size = arrival.size or ROW_BYTES + len(json.dumps([arrival.content, arrival.metadata]))
    return arrival


@contextmanager
def held_inbox(watch: Watch) -> Iterator[Inbox]:
    """One transaction, at whose end the inbox is saved."""
    # Also when adding: SQLite moves rows between pages, and would leave copies that no deletion reaches.
    overwrite_freed_space()
    with transaction.atomic():
        watch.hold()
        inbox = _inbox_of(watch)
        inbox.watch = watch
        yield inbox
        inbox.save()


def add_new(inbox: Inbox, arrivals: Sequence[Arrival]) -> int:
    """They are one batch, and `filled_in`."""
    watch = inbox.watch
    new: dict[str, Arrival] = {}
    for one in arrivals:
        new.setdefault(one.external_id, one)
    for known in (watch.arrivals, watch.cases):
        for case_id in known.filter(external_id__in=list(new)).values_list("external_id", flat=True):
            new.pop(case_id, None)
    if not new:
        return 0
    # After a migration has rebuilt its table, SQLite counts on from the last row that is left.
    newest = watch.arrivals.aggregate(newest=Max("pk", default=0))["newest"]
    watch.sampled_up_to = min(watch.sampled_up_to, newest)
    watch.received, watch.received_at = watch.received + len(new), timezone.now()
    watch.save(update_fields=["sampled_up_to", "received", "received_at"])
    add_rows(inbox, list(new.values()))
    return len(new)


def add_rows(inbox: Inbox, rows: Sequence[Arrival] | Sequence[ReceivedSpan]) -> None:
    if not rows:
        return
    # None conflicts, but this way no key is read back. For each row that is read or written alone, a
    # thread gives way to the others, and it would do so while every vote waits.
    type(rows[0])._base_manager.bulk_create(rows, ignore_conflicts=True)  # type: ignore[arg-type]
    inbox.size += sum(row.size for row in rows)
    lead = time_left(inbox.paced_until, LONGEST_LEAD) + timedelta(seconds=len(rows) / ROWS_A_SECOND)
    inbox.paced_until = timezone.now() + min(lead, LONGEST_LEAD)


@contextmanager
def admitted(watch: Watch) -> Iterator[None]:
    """Around the reading and storing of one request, which is so taken whole or not at all."""
    _check_limits(_inbox_of(watch))
    crowded = TryLater(_("Too much traffic is being sent at once. Try again in a moment."), "crowded", 1)
    if not _senders.acquire(blocking=False):
        raise crowded
    try:
        if not _at_work.acquire(timeout=TURN_SECONDS):
            raise crowded
        try:
            yield
        finally:
            _at_work.release()
    finally:
        _senders.release()


def size_of_inbox(watch: Watch) -> int:
    return _inbox_of(watch).size


def _check_limits(inbox: Inbox) -> None:
    if inbox.size >= MAX_INBOX_BYTES:
        cause = _(
            "The watch's inbox is full, at %(size)d GB. Room is made as the judge reads, and as traffic ages."
        )
        raise TryLater(cause % ({"size": MAX_INBOX_BYTES // 1024**3}), "inbox_full", FULL_RETRY_SECONDS)
    if (ahead := time_left(inbox.paced_until, LONGEST_LEAD) - BURST) > timedelta():
        cause = _("A watch takes %(count)s cases and spans a second. Try again in a moment.")
        raise TryLater(
            cause % {"count": numeral(ROWS_A_SECOND)}, "too_fast", math.ceil(ahead.total_seconds())
        )


def _inbox_of(watch: Watch) -> Inbox:
    return Inbox.objects.filter(watch=watch).first() or Inbox(watch=watch)
