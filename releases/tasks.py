"""Celery tasks. They carry no work of their own, so one that is lost or doubled does no harm."""

import time

from celery import shared_task
from django.db.models import Exists, OuterRef, Q, QuerySet

from common.background import swept, wake
from releases.evaluations.lifecycle import conclude_evaluations
from releases.models import Arrival, Watch, WatchedCase
from releases.watches.rounds import take_step
from releases.watches.upkeep import keep_up

UPKEEP_SECONDS = 10
_upkeep_at = 0.0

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


def _watches() -> QuerySet[Watch]:
    return Watch.objects.filter(project__hidden_at=None).select_related("project")
