from celery import shared_task

from labeling.background import swept, wake
from releases.deletion import abandoned_projects, remove_rows
from releases.evaluations import conclude_evaluations

swept(conclude_evaluations)


@shared_task
def remove_project(project_id: int) -> None:
    remove_rows(project_id)


@swept
def sweep_abandoned_projects() -> None:
    for project in abandoned_projects():
        wake(remove_project, project.pk)
