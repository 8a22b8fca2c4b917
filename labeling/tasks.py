"""Finishing large changes, and bringing the search index up to date.

The index is never urgent, so it gives way to people and to imports.
"""

import time
from contextlib import suppress
from datetime import timedelta

from celery import shared_task

from common.background import leaving, swept, wake
from common.clock import within
from common.db.turns import has_one_writer
from common.errors import Conflict, StuckChange
from labeling.cases.search_index import index_next_block, projects_to_index
from labeling.imports.staging import SILENCE
from labeling.models import Chore, Event, Import, Project
from labeling.projects.backlog import turns_at_chores

LOOKING_SECONDS = 10
# The server counts as in use for so long after anything was logged, and a block waits so long meanwhile.
PAUSE = timedelta(seconds=5)

_look_at = 0.0


@swept
def sweep_chores() -> None:
    """Those that a page has handed on, or that a killed process has left."""
    if has_one_writer():
        for project_id in Chore.objects.values_list("project", flat=True).distinct():
            wake(work_off_chores, project_id)


@shared_task
def work_off_chores(project_id: int) -> None:
    for project in Project.objects.filter(pk=project_id):
        with suppress(StuckChange):
            for _turn in turns_at_chores(project):
                if leaving.is_set():
                    return


@swept
def sweep_search_index() -> None:
    global _look_at
    if time.monotonic() >= _look_at:
        _look_at = time.monotonic() + LOOKING_SECONDS
        if any(projects_to_index()):
            wake(index_cases)


@shared_task
def index_cases() -> None:
    for project in projects_to_index():
        # It may be deleted meanwhile.
        with suppress(Conflict):
            while _wait_for_turn():
                if not index_next_block(project):
                    break


def _wait_for_turn() -> bool:
    """False if the work must be left for a later sweep."""
    latest = Event.objects.order_by("-pk").values("pk")[:1]
    is_in_use = Event.objects.filter(within("created_at", PAUSE), pk__in=latest).exists()
    if leaving.wait(PAUSE.total_seconds() if is_in_use else 0):
        return False
    return not Import.objects.filter(within("touched_at", SILENCE), published=False).exists()
