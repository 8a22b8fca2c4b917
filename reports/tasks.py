import logging
import time

from celery import shared_task

from accounts.webhooks.announcing import projects_listened_to
from common.background import swept, wake
from common.clock import within
from judging.checklist.model_advice import HEAD_START
from reports.canaries.concluding import conclude_stopped_checks
from reports.improving.lifecycle import SILENCE
from reports.improving.work import carry_out
from reports.manifests.stale_notices import STALE, announce_stale_manifests
from reports.models import Improvement

logger = logging.getLogger(__name__)

STALENESS_SECONDS = 300

_look_at = 0.0


@shared_task
def improve(improvement_id: int) -> None:
    carry_out(improvement_id)


@swept
def sweep_improvements() -> None:
    """Those whose task was lost, or went to a worker without the key."""
    awaited = Improvement.objects.filter(within("created_at", SILENCE), alive_at=None, ended_at=None)
    for key in awaited.exclude(within("created_at", HEAD_START)).values_list("pk", flat=True):
        wake(improve, key)


@shared_task
def look_for_stale_manifests() -> None:
    for project in projects_listened_to(STALE):
        try:
            announce_stale_manifests(project)
        except Exception:
            # One project's trouble must not silence the others.
            logger.exception("The manifests of project %d could not be checked", project.pk)


@swept
def sweep_manifests() -> None:
    global _look_at
    if time.monotonic() >= _look_at:
        wake(look_for_stale_manifests)
        _look_at = time.monotonic() + STALENESS_SECONDS


swept(conclude_stopped_checks)
