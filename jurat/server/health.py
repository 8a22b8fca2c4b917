"""For an orchestrator or a monitor. Neither route needs a sign-in, so they tell states and no names."""

import os
from pathlib import Path

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, InterfaceError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from judging.runs.heartbeats import live_workers

NO_DATABASE = {"status": "the database does not answer"}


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
        parts = {"workers": live_workers().exists(), "uploads": uploads_are_writable()}
    except (DatabaseError, InterfaceError):
        return JsonResponse(NO_DATABASE, status=503)
    if settings.JURAT_REDIS_URL:
        from jurat.celery import redis_answers

        parts["redis"] = redis_answers()
    return JsonResponse({"status": "ok" if all(parts.values()) else "degraded", **parts})


def uploads_are_writable() -> bool:
    """The folder is made with the first upload."""
    folder = Path(settings.MEDIA_ROOT)
    return os.access(folder if folder.exists() else folder.parent, os.W_OK)
