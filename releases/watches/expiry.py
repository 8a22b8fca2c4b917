"""Deleting from a watch's inbox, in short transactions."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import QuerySet, Sum
from django.utils import timezone

from common.background import leaving
from common.batches import BATCH_SIZE, light_batches
from common.db.sqlite.erase import empty_write_ahead_log
from releases.models import Arrival, Inbox, ReceivedTrace, Watch
from releases.watches.inbox import MAX_INBOX_BYTES, held_inbox, size_of_inbox

KEPT_FOR = timedelta(days=7)
# From this size on, what will never be read again goes early, so that new traffic is not refused for it.
CROWDED_BYTES = MAX_INBOX_BYTES // 2


def tidy_inbox(watch: Watch) -> None:
    limit, deleted = timezone.now() - KEPT_FOR, False
    closed = watch.traces.filter(is_open=False).order_by("received_at")
    old = watch.arrivals.filter(received_at__lt=limit).order_by("received_at")
    while not leaving.is_set() and (
        _delete_traces(watch, closed.filter(received_at__lt=limit)) or _delete_arrivals(watch, old)
    ):
        deleted = True
    passed = watch.arrivals.filter(pk__lte=watch.sampled_up_to).order_by("pk")
    while not leaving.is_set() and size_of_inbox(watch) > CROWDED_BYTES:
        if not (_delete_traces(watch, closed) or _delete_arrivals(watch, passed)):
            break
        deleted = True
    if deleted:
        empty_write_ahead_log()


def _delete_arrivals(watch: Watch, arrivals: QuerySet[Arrival]) -> bool:
    """The first few. Says whether there were any."""
    found = list(arrivals.values_list("pk", "size")[:BATCH_SIZE])
    for batch in light_batches(found, lambda one: one[1]):
        with _briefly_held(watch) as inbox:
            _delete(inbox, Arrival.objects.filter(pk__in=[key for key, _size in batch]))
    return bool(found)


def _delete_traces(watch: Watch, traces: QuerySet[ReceivedTrace]) -> bool:
    """Likewise, with their spans."""
    sizes = dict.fromkeys(traces.values_list("trace_id", flat=True)[:BATCH_SIZE], 0)
    sizes.update(watch.spans.filter(trace_id__in=list(sizes)).values_list("trace_id").annotate(Sum("size")))
    for batch in light_batches(sizes, sizes.__getitem__):
        with _briefly_held(watch) as inbox:
            # A late span may just have opened one again.
            gone = watch.traces.filter(trace_id__in=batch, is_open=False)
            _delete(inbox, watch.spans.filter(trace_id__in=gone.values("trace_id")))
            gone.delete()
    return bool(sizes)


def _delete(inbox: Inbox, rows: QuerySet[Any]) -> None:
    inbox.size -= rows.aggregate(size=Sum("size", default=0))["size"]
    rows.delete()


@contextmanager
def _briefly_held(watch: Watch) -> Iterator[Inbox]:
    began = time.monotonic()
    with held_inbox(watch) as inbox:
        yield inbox
    if connection.vendor == "sqlite":
        # Writers in other processes do not queue. They try again now and then, and must find it free.
        time.sleep(time.monotonic() - began)
