"""Importing an upload under a lease, so that another worker takes over from one that was killed."""

import logging
from dataclasses import asdict
from datetime import timedelta
from functools import partial

from celery import shared_task
from django.db import InterfaceError, OperationalError
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.background import swept, wake
from common.clock import Lease
from common.disk import NO_ROOM, DiskFull, is_disk_full, write_or_postpone
from common.errors import Conflict, Refused, StuckChange
from common.language.english import in_english
from common.language.formats import numeral
from judging.models import Upload
from labeling.imports.staging import Pace
from labeling.projects.backlog import has_backlog
from transfer.erasure.delete_project import abandoned_projects, remove_rows
from transfer.imports.uploads import import_upload, mark_started, remove, table_of

logger = logging.getLogger(__name__)

LEASE = Lease("due_at", timedelta(seconds=30))
KEPT_FOR = timedelta(days=1)
# A file that kills its worker must not kill them all in turn.
MAX_TRIES = 3


def start_import(upload: Upload, *, at_once: bool) -> None:
    """A short file is imported before this returns."""
    mark_started(upload)
    if at_once:
        work_on_upload(upload.pk)
    else:
        wake(work_on_upload, upload.pk)


@shared_task
@in_english()
def work_on_upload(upload_id: int) -> None:
    """A page may call it too. Its problems and notes are stored, and `retold` to whoever reads them."""
    running = Upload.objects.filter(pk=upload_id, state=Upload.State.RUNNING)
    if not (upload := running.exclude(LEASE.held()).first()):
        return
    claim = {"claims": F("claims") + 1, "tries": F("tries") + 1, "due_at": LEASE.end()}
    if not running.filter(claims=upload.claims).update(**claim):
        return
    mine = running.filter(claims=upload.claims + 1)

    def go_on(line: int) -> None:
        if not mine.update(line=line, due_at=LEASE.end()):
            raise Conflict(_("The import was cancelled."), "cancelled")

    def fail(refusal: Refused) -> int:
        problems = str(refusal).splitlines()
        return mine.update(state=Upload.State.DRAFT, problems=problems, outcome={"cause": refusal.code})

    try:
        if upload.tries >= MAX_TRIES:
            raise Refused(
                ngettext(
                    "The import was cut off %(count)s time, and was given up.",
                    "The import was cut off %(count)s times, and was given up.",
                    MAX_TRIES,
                )
                % {"count": numeral(MAX_TRIES)},
                "given_up",
            )
        mine.update(lines=table_of(upload).count_lines())
        imported = import_upload(upload, Pace(go_on))
    except Refused as refusal:
        fail(refusal)
    except Exception as error:
        if isinstance(error, StuckChange) or (is_disk_full(error) and has_backlog(upload.project)):
            # The change that has to wait may be this import, which is then stored. So it begins again later.
            write_or_postpone(partial(mine.update, tries=upload.tries))
        elif is_disk_full(error):
            write_or_postpone(partial(fail, DiskFull(str(NO_ROOM))))
        elif isinstance(error, InterfaceError | OperationalError):
            # The database is away. The lease will run out, and the import begin again.
            raise
        elif fail(Refused(_("The import failed. The server's log says why."), "server_error")):
            logger.exception("Upload %d could not be imported", upload_id)
    else:
        # Even if its lease ran out while it was publishing: the worker that took over would find nothing new.
        running.update(state=Upload.State.DONE, outcome=asdict(imported))
        upload.file.delete(save=False)


@swept
def sweep_uploads() -> None:
    now = timezone.now()
    is_running = Q(state=Upload.State.RUNNING)
    for upload in Upload.objects.filter(
        (is_running & ~LEASE.held()) | (~is_running & Q(due_at__lte=now - KEPT_FOR))
    ):
        if upload.state == Upload.State.RUNNING:
            wake(work_on_upload, upload.pk)
        else:
            remove(upload)


@shared_task
def remove_project(project_id: int) -> None:
    remove_rows(project_id)


@swept
def sweep_abandoned_projects() -> None:
    for project in abandoned_projects():
        wake(remove_project, project.pk)
