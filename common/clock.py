"""The one rule for every stored lease, wait and heartbeat, so that a corrected clock stalls nothing.

Whatever was given for a length of time holds only while its end is ahead, and no further ahead than that
length. An end that lies further off was written before the clock was set back, and counts as reached.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Expression, F, Q
from django.db.models.lookups import LessThanOrEqual
from django.utils import timezone

# The clocks of two machines differ a little, and a row may be written just after its reader took the time.
LEEWAY = timedelta(seconds=10)


def time_left(end: datetime, length: timedelta) -> timedelta:
    """Zero once it is over."""
    left = end - timezone.now()
    if timedelta() < left <= length + LEEWAY:
        return left
    return timedelta()


def holds(end: str, length: timedelta | F, now: datetime | Expression | None = None) -> Q:
    """The rows that have time left until their field `end`."""
    now = now or timezone.now()
    return Q(LessThanOrEqual(F(end) - (length + LEEWAY), now), **{f"{end}__gt": now})


def within(moment: str, span: timedelta) -> Q:
    """The rows whose field `moment` lies in the last `span`."""
    now = timezone.now()
    return Q(**{f"{moment}__gt": now - span, f"{moment}__lte": now + LEEWAY})


@dataclass(frozen=True)
class Lease:
    """The right to a row for a length of time, whose end is kept in one of the row's fields."""

    field: str
    length: timedelta

    def held(self, now: datetime | Expression | None = None) -> Q:
        return holds(self.field, self.length, now)

    def end(self) -> datetime:
        """Of one that is taken or renewed now."""
        return timezone.now() + self.length
