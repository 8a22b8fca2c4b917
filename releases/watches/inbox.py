"""A watch's inbox."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from common.db.raw_writes import insert_rows
from releases.models import Arrival, Watch
from releases.watches.sampling import rank_of


@transaction.atomic
def take_in(watch: Watch, arrivals: Sequence[Arrival]) -> int:
    """Says how many were new. An id that was received before is not counted again."""
    watch.hold()
    new = {one.external_id: one for one in reversed(arrivals)}
    for known in (watch.arrivals, watch.cases):
        for case_id in known.filter(external_id__in=list(new)).values_list("external_id", flat=True):
            new.pop(case_id, None)
    for one in new.values():
        one.watch, one.rank = watch, rank_of(watch, one.external_id)
    if new:
        insert_rows(list(new.values())[::-1])
        watch.received, watch.received_at = watch.received + len(new), timezone.now()
        watch.save(update_fields=["received", "received_at"])
    return len(new)
