"""Celery tasks. They carry no work of their own, so one that is lost or doubled does no harm."""

from celery import shared_task

from judging.calls import claim_call, due_calls, free_lanes, make_call, tidy_run
from judging.models import Run


@shared_task
def work_on_run(run_id: int) -> None:
    """One lane of a run: makes calls one after another, for as long as it can claim any."""
    while call := claim_call(run_id):
        make_call(call)
        if not call.run.answered:
            wake_workers(tidy_run(run_id))


@shared_task
def sweep(run_id: int | None = None) -> None:
    """Takes back the calls of killed workers, and starts those whose wait is over. One run's, or all."""
    runs = Run.objects.filter(state=Run.State.RUNNING)
    for pk in (runs.filter(pk=run_id) if run_id else runs).values_list("pk", flat=True):
        wake_workers(tidy_run(pk))


def wake_workers(run: Run) -> None:
    for _call in due_calls(run).values("pk")[: max(free_lanes(run), 0)]:
        work_on_run.delay(run.pk)
