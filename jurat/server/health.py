"""For an orchestrator or a monitor. Neither route needs a sign-in, so they tell states and no names."""

import os
import secrets
import shutil
import sys
from pathlib import Path

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from common.disk import NO_ROOM, is_disk_full, was_full
from judging.runs.heartbeats import live_workers
from labeling.models import Worker

NO_DATABASE = {"status": "the database does not answer"}
# More than the gaps in a database's pages could hold, and about what a few votes take.
TRIAL_BYTES = 64 * 1024


@login_not_required
@require_safe
@never_cache
def health(request: HttpRequest) -> HttpResponse:
    try:
        # A kept connection looks open until it is used.
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except (DatabaseError, InterfaceError):
        return JsonResponse(NO_DATABASE, status=503)
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
@never_cache
def readiness(request: HttpRequest) -> HttpResponse:
    """People can label without Redis or a worker, so lacking one must not take the site out of service."""
    try:
        parts: dict[str, bool | None] = {
            "workers": live_workers().exists(),
            "uploads": uploads_are_writable(),
        }
        is_full = disk_is_full(workers_seem_gone=not parts["workers"])
    except (DatabaseError, InterfaceError):
        return JsonResponse(NO_DATABASE, status=503)
    if settings.JURAT_REDIS_URL:
        from jurat.celery import redis_answers

        parts["redis"] = redis_answers()
    if is_full:
        # A worker says that it lives by writing, so its silence tells nothing now.
        parts |= {"workers": parts["workers"] or None, "uploads": False}
        return JsonResponse({"status": "degraded", "cause": "the disk is full", **parts})
    return JsonResponse({"status": "ok" if all(parts.values()) else "degraded", **parts})


def uploads_are_writable() -> bool:
    """The folder is made with the first upload."""
    folder = Path(settings.MEDIA_ROOT)
    return os.access(folder if folder.exists() else folder.parent, os.W_OK)


def disk_is_full(*, workers_seem_gone: bool) -> bool:
    """The database may be on another machine, so only a write can tell. It is tried only on suspicion."""
    home = Path(settings.MEDIA_ROOT).parent
    if home.exists() and shutil.disk_usage(home).free < TRIAL_BYTES:
        return True
    if not (workers_seem_gone or was_full.is_set()):
        return False
    try:
        with transaction.atomic():
            filling = [secrets.token_urlsafe(TRIAL_BYTES)]
            Worker.objects.create(name=secrets.token_hex(), connections=filling).delete()
    except DatabaseError as error:
        return is_disk_full(error)
    was_full.clear()
    return False


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, be it a view's or a middleware's."""
    if is_disk_full(sys.exception()):
        return HttpResponse(render_to_string("507.html", {"cause": NO_ROOM}), status=507)
    return defaults.server_error(request)
