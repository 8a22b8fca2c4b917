"""Which workers are alive. Each says so in the database, which answers when Redis does not."""

import os
import secrets
import socket
from collections.abc import Iterable
from datetime import timedelta
from functools import cache

from django.db.models import QuerySet
from django.utils import timezone

from common.clock import within
from labeling.models import Worker

BEAT = timedelta(seconds=5)
SILENCE = 3 * BEAT
# So long the operator can still see a worker that vanished.
REMEMBERED = timedelta(hours=1)


def own_name() -> str:
    return _name_of(os.getpid())


@cache
def _name_of(process: int) -> str:
    """A container that starts again has the same host name and process id."""
    return f"{socket.gethostname()}/{process}/{secrets.token_hex(2)}"


def beat(*, connections: Iterable[int]) -> None:
    fresh = {"seen_at": timezone.now(), "connections": sorted(connections)}
    if not Worker.objects.filter(name=own_name()).update(**fresh):
        Worker.objects.exclude(within("seen_at", REMEMBERED)).delete()
        Worker.objects.create(name=own_name(), host=socket.gethostname(), **fresh)


def sign_off() -> None:
    Worker.objects.filter(name=own_name()).delete()


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(within("seen_at", SILENCE)).order_by("name")


def workers_for(connection: int | None) -> list[str]:
    """The names of those that have its key."""
    return [one.name for one in live_workers() if connection is None or connection in one.connections]
