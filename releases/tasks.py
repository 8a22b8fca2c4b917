"""Celery tasks. They carry no work of their own, so one that is lost or doubled does no harm."""

import time

from celery import shared_task
from django.db.models import Exists, OuterRef, Q, QuerySet

from common.background import swept, wake
from releases.evaluations.lifecycle import conclude_evaluations
from releases.models import Arrival, Watch, WatchedCase
from releases.watches.expiry import tidy_inbox
from releases.watches.rounds import take_step
from releases.watches.traces import Uptime, close_quiet_traces, quiet_traces
from releases.watches.upkeep import keep_up

UPKEEP_SECONDS = 10
TIDYING_SECONDS = 60
_upkeep_at = _tidying_at = 0.0
_uptime = Uptime()

swept(conclude_evaluations)


@shared_task
def step_watch(watch_id: int) -> None:
    for watch in _watches().filter(pk=watch_id):
        take_step(watch)


@shared_task
def keep_up_watch(watch_id: int) -> None:
    for watch in _watches().filter(pk=watch_id):
        keep_up(watch)


@swept
def sweep_watches() -> None:
    global _upkeep_at
    arrived = Arrival.objects.filter(
        watch=OuterRef("pk"), pk__gt=OuterRef("sampled_up_to"), rank__lt=OuterRef("sample")
    )
    unjudged = WatchedCase.objects.filter(start__watch=OuterRef("pk"), stage="")
    has_work = Q(sample__gt=0) & Q(Exists(arrived)) | Q(Exists(unjudged))
    for key in _watches().filter(has_work).values_list("pk", flat=True):
        wake(step_watch, key)
    if time.monotonic() >= _upkeep_at:
        _upkeep_at = time.monotonic() + UPKEEP_SECONDS
        for key in _watches().values_list("pk", flat=True):
            wake(keep_up_watch, key)


@shared_task
def close_watch_traces(watch_id: int) -> None:
    for watch in _watches().filter(pk=watch_id):
        close_quiet_traces(watch, _uptime.so_far())


@shared_task
def tidy_watch_inbox(watch_id: int) -> None:
    for watch in _watches().filter(pk=watch_id):
        tidy_inbox(watch)


@swept
def sweep_inboxes() -> None:
    global _tidying_at
    quiet = quiet_traces(_uptime.so_far()).filter(watch=OuterRef("pk"))
    watches = dict(_watches().values_list("pk", Exists(quiet)))
    _uptime.note()
    is_tidying = time.monotonic() >= _tidying_at
    if is_tidying:
        _tidying_at = time.monotonic() + TIDYING_SECONDS
    for key, has_quiet_traces in watches.items():
        if has_quiet_traces:
            wake(close_watch_traces, key)
        if is_tidying:
            wake(tidy_watch_inbox, key)


def _watches() -> QuerySet[Watch]:
    return Watch.objects.filter(project__hidden_at=None).select_related("project")
