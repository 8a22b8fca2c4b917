"""Erasing text from the inboxes of a project's watches. They are large, so it is found by its keys alone."""

from collections.abc import Collection

from common.batches import batches
from labeling.models import Project
from releases.models import Arrival, Inbox, ReceivedSpan, ReceivedTrace, Watch
from releases.models.traffic import OPEN_TRACE
from releases.watches.traces import close_traces, read_traces

INBOX_MODELS = (Arrival, Inbox, ReceivedSpan, ReceivedTrace)


def close_trace(watch: Watch, trace_id: str) -> None:
    """Until then, its text has no key."""
    for readings in read_traces(watch, [trace_id]):
        close_traces(watch, readings)


def close_copies(project: Project, text_keys: Collection[str]) -> None:
    """Likewise, for the open traces that say the same."""
    for watch in project.watches.all():
        open_ids = list(watch.traces.filter(OPEN_TRACE).values_list("trace_id", flat=True))
        for readings in read_traces(watch, open_ids):
            close_traces(
                watch, [one for one in readings if one.arrival and one.arrival.text_key in text_keys]
            )


def erase_copies(project: Project, text_keys: Collection[str]) -> None:
    for watch in project.watches.order_by("pk"):
        watch.hold()
        copies = watch.arrivals.filter(text_key__in=text_keys).values_list("external_id", flat=True)
        erase_ids(watch, list(copies))


def erase_ids(watch: Watch, case_ids: Collection[str]) -> None:
    """The ids stay, so that sending them again brings nothing back."""
    watch.hold()
    for ids in batches(case_ids):
        watch.arrivals.filter(external_id__in=ids).update(content={}, metadata={}, group="")
        watch.spans.filter(trace_id__in=ids).update(data="")
        watch.traces.filter(trace_id__in=ids).update(cause="")
