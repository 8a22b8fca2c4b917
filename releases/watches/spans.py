"""Traffic that comes as spans. They are stored as they come, and `traces` makes cases of them."""

import json
import re
from collections.abc import Iterable, Sequence

from django.db.models.functions import Concat
from django.utils import timezone
from django.utils.translation import gettext as _

from common.batches import light_batches
from common.errors import Refused
from common.files.traces.otlp import Event, OtelSpan
from releases.models import Inbox, ReceivedSpan, ReceivedTrace, Watch
from releases.watches.inbox import ROW_BYTES, add_rows, held_inbox

_TRACE_ID = re.compile("(?!0+$)[0-9a-f]{32}")
_SPAN_ID = re.compile("(?!0+$)[0-9a-f]{16}")


def take_spans(watch: Watch, spans: Iterable[OtelSpan]) -> int:
    """Says how many were rejected, for want of sound ids. One that came before is passed over."""
    if watch.project.rubric.is_pairwise:
        raise Refused(_("This project compares two answers, and a trace has one. Send rows."), "pairwise")
    rows, roots, rejected = {}, set(), 0
    for span in spans:
        if not (_TRACE_ID.fullmatch(span.trace_id) and _SPAN_ID.fullmatch(span.id)):
            rejected += 1
            continue
        data = json.dumps(span, default=vars)
        rows[span.trace_id, span.id] = ReceivedSpan(
            watch_id=watch.pk, trace_id=span.trace_id, span_id=span.id, data=data, size=ROW_BYTES + len(data)
        )
        if not span.parent.strip("0"):
            roots.add(span.trace_id)
    for batch in light_batches(rows.values(), lambda row: row.size):
        with held_inbox(watch) as inbox:
            _add_new(inbox, batch, roots)
    return rejected


def span_from(data: str) -> OtelSpan:
    stored = json.loads(data)
    return OtelSpan(**stored | {"events": [Event(**event) for event in stored["events"]]})


def _add_new(inbox: Inbox, spans: Sequence[ReceivedSpan], roots: set[str]) -> None:
    watch = inbox.watch
    alike = watch.spans.filter(trace_id__in={span.trace_id for span in spans})
    # As one text, these are compared in the rows found, and not looked up in every pairing with a trace.
    keys = [span.trace_id + span.span_id for span in spans]
    known = set(
        alike.alias(key=Concat("trace_id", "span_id")).filter(key__in=keys).values_list("trace_id", "span_id")
    )
    new = [span for span in spans if (span.trace_id, span.span_id) not in known]
    add_rows(inbox, new)
    ids = list(dict.fromkeys(span.trace_id for span in new))
    ReceivedTrace.objects.bulk_create(
        [ReceivedTrace(watch_id=watch.pk, trace_id=one) for one in ids], ignore_conflicts=True
    )
    watch.traces.filter(trace_id__in=ids).update(is_open=True, last_span_at=timezone.now())
    watch.traces.filter(trace_id__in=roots.intersection(ids)).update(has_root=True)
