from celery import shared_task

from common.background import swept, wake
from common.clock import within
from judging.checklist.model_advice import HEAD_START
from reports.improving.lifecycle import SILENCE
from reports.improving.work import carry_out
from reports.models import Improvement


@shared_task
def improve(improvement_id: int) -> None:
    carry_out(improvement_id)


@swept
def sweep_improvements() -> None:
    """Those whose task was lost, or went to a worker without the key."""
    awaited = Improvement.objects.filter(within("created_at", SILENCE), alive_at=None, ended_at=None)
    for key in awaited.exclude(within("created_at", HEAD_START)).values_list("pk", flat=True):
        wake(improve, key)
