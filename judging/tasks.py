"""Celery tasks. They carry no work of their own, so one that is lost or doubled does no harm."""

import logging
import threading
import time
import traceback
from collections import defaultdict

from celery import shared_task
from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet

from common.background import leaving, swept, wake
from common.errors import Refused, StuckChange
from judging.checklist.model_advice import consult, unsent_consultations
from judging.models import Connection, Run
from judging.programs.processes import end_idle_children
from judging.runs.heartbeats import BEAT, beat
from judging.runs.store_replies import halt
from judging.runs.worker import work_through

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.1

# A second worker on a run is harmless, but in the same process it is of no use.
_working_on: dict[int, threading.Lock] = defaultdict(threading.Lock)
_beat_at = 0.0


@shared_task
def work_on_run(run_id: int) -> None:
    if not _working_on[run_id].acquire(blocking=False):
        return
    try:
        if run := next(iter(_workable(Run.objects.filter(pk=run_id))), None):
            _work_or_halt(run)
    finally:
        _working_on[run_id].release()


def wait_for_end(run_id: int) -> None:
    """Makes the run's calls in this thread, or waits for the worker that does. It gives up at a shutdown."""
    running = Run.objects.filter(pk=run_id, state=Run.State.RUNNING)
    work_on_run(run_id)
    while running.exists() and not leaving.is_set():
        time.sleep(POLL_SECONDS)
        work_on_run(run_id)


@shared_task
def sweep(run_id: int | None = None) -> None:
    """Finds a worker for runs that have lost theirs. One run, or all."""
    for run in _workable(Run.objects.filter(pk=run_id) if run_id else Run.objects.all()):
        if not _working_on[run.pk].locked():
            wake(work_on_run, run.pk)


swept(sweep)
swept(end_idle_children)


@swept
def keep_beating() -> None:
    """Tells other workers, and the operator, that this one lives and which keys it has."""
    global _beat_at
    if time.monotonic() >= _beat_at:
        beat(connections=[one.pk for one in Connection.objects.all() if one.has_key])
        _beat_at = time.monotonic() + BEAT.total_seconds()


@swept
def sweep_consultations() -> None:
    for consultation in unsent_consultations():
        wake(consult, consultation.pk)


def _workable(runs: QuerySet[Run]) -> list[Run]:
    """Workers share a database but not an environment. The one that began a run has its key."""
    running = runs.filter(state=Run.State.RUNNING, parent=None).select_related("connection")
    return [run for run in running if run.has_key]


def _work_or_halt(run: Run) -> None:
    try:
        work_through(run)
    except (OperationalError, InterfaceError, StuckChange):
        # The sweep finds the run again once that is over.
        raise
    except Refused as refusal:
        halt(run, Run.Stop.REFUSED, str(refusal))
    except Exception as error:
        # Left running, it would meet the same fault, and perhaps pay for the same call, without end.
        logger.error(
            "Run %d raised %s\n%s",
            run.pk,
            type(error).__name__,
            "".join(traceback.format_tb(error.__traceback__)),
        )
        halt(run, Run.Stop.OWN_FAULT, type(error).__name__)
