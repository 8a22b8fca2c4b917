"""The operator's page of stuck work. They may hold no role in a project, so it shows none of its text."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Min, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_safe

from accounts.webhooks.addresses import all_webhooks
from accounts.webhooks.deliveries import log_of
from common.clock import within
from common.language.formats import numeral
from common.language.punctuation import captioned
from common.language.retelling import retold
from judging.models import Call, Connection, Run, Upload
from judging.runs.claims import LEASE
from judging.runs.heartbeats import live_workers
from jurat.server.health import disk_is_full, uploads_are_writable
from labeling.models import Chore, Delivery, Import, Worker
from releases.models import Evaluation
from transfer.tasks import LEASE as UPLOAD_LEASE

# Workers look for work every second, so what has waited this long is not merely next in line.
PATIENCE = timedelta(minutes=1)
# Of each kind, the oldest.
MOST_SHOWN = 50


@dataclass(frozen=True)
class Stuck:
    project: str
    what: str
    cause: str
    remedy: str
    since: datetime


@require_safe
def operations(request: HttpRequest) -> HttpResponse:
    if not getattr(request.user, "is_operator", False):
        raise Http404
    from jurat.celery import redis_answers

    workers, alive = list(Worker.objects.order_by("pk")), list(live_workers())
    for worker in workers:
        worker.started_at, worker.seen_at = _past(worker.started_at), _past(worker.seen_at)
    stuck = [
        *_runs(alive),
        *_leases(),
        *_uploads(),
        *_imports(),
        *_changes(),
        *_evaluations(),
        *_deliveries(),
    ]
    names = dict(Connection.objects.values_list("pk", "name"))
    context = {
        "stuck": sorted((replace(one, since=_past(one.since)) for one in stuck), key=lambda one: one.since),
        "running": Run.objects.filter(state=Run.State.RUNNING).count(),
        "workers": [
            (worker, worker in alive, [names[pk] for pk in worker.connections if pk in names])
            for worker in workers
        ],
        "connections": Connection.objects.order_by("name"),
        "webhooks": all_webhooks(),
        "alive": len(alive),
        "redis_is_down": settings.JURAT_REDIS_URL and not redis_answers(),
        "disk_is_full": disk_is_full(workers_seem_gone=not alive),
        "uploads_are_writable": uploads_are_writable(),
    }
    return render(request, "site/operations.html", context)


def _past(moment: datetime) -> datetime:
    """After the clock was set back, it would be shown as still to come."""
    return min(moment, timezone.now())


def _start_a_worker() -> str:
    return _("Start “jurat worker”.") if settings.JURAT_REDIS_URL else _("Start “jurat serve” again.")


def _running() -> QuerySet[Run]:
    return Run.objects.filter(state=Run.State.RUNNING).select_related("version__project", "connection")


def _stuck_run(run: Run, cause: str, remedy: str, since: datetime) -> Stuck:
    what = captioned(run.get_purpose_display(), run.version)
    return Stuck(run.version.project.slug, what, cause, remedy, since)


def _runs(alive: list[Worker]) -> Iterator[Stuck]:
    """A command that works on its own run is no listed worker, but its calls show that it lives."""
    attended = Call.objects.filter(LEASE.held(), state=Call.State.CLAIMED).values("run")
    runs = _running().exclude(pk__in=attended)
    if alive:
        with_key = {pk for worker in alive for pk in worker.connections}
        runs = runs.exclude(connection=None).exclude(connection__in=with_key).exclude(connection__key_env="")
    for run in runs.order_by("pk")[:MOST_SHOWN]:
        if alive and run.connection:
            cause = _("No worker has the key for the connection %(connection)s.") % {
                "connection": run.connection.name
            }
            remedy = _("Set %(variable)s for the workers, and start them again.") % {
                "variable": run.connection.key_env
            }
        else:
            cause, remedy = _("No worker is alive."), _start_a_worker()
        yield _stuck_run(run, cause, remedy, run.created_at)


def _leases() -> Iterator[Stuck]:
    expired = Call.objects.filter(~LEASE.held(), state=Call.State.CLAIMED, run__state="running")
    found = list(expired.values_list("run").annotate(Count("pk"), Min("due_at")).order_by("run")[:MOST_SHOWN])
    runs = _running().in_bulk([run for run, _calls, _since in found])
    for run, calls, since in found:
        cause = ngettext(
            "The lease of %(count)s call has run out.", "The leases of %(count)s calls have run out.", calls
        )
        remedy = _("Its worker died. The next worker with the key makes the lost calls again.")
        if run in runs:
            yield _stuck_run(runs[run], cause % {"count": numeral(calls)}, remedy, since)


def _uploads() -> Iterator[Stuck]:
    attended = UPLOAD_LEASE.held() | within("due_at", PATIENCE)
    unclaimed = Upload.objects.filter(state=Upload.State.RUNNING).exclude(attended)
    for one in unclaimed.select_related("project").order_by("pk")[:MOST_SHOWN]:
        what = _("Upload: %(kind)s") % {"kind": one.get_kind_display()}
        yield Stuck(one.project.slug, what, _("No worker has taken it up."), _start_a_worker(), one.due_at)


def _imports() -> Iterator[Stuck]:
    dead = Import.objects.filter(published=False).exclude(within("touched_at", PATIENCE))
    kinds = {
        "votes": _("Import of votes"),
        "labels": _("Import of labels"),
        "verdicts": _("Import of verdicts"),
    }
    for one in dead.select_related("project").order_by("pk")[:MOST_SHOWN]:
        yield Stuck(
            one.project.slug,
            kinds.get(one.kind, _("Import of cases")),
            _("It stopped part of the way. None of its rows can be seen."),
            _("Import the file again. The project’s next import clears these rows away."),
            one.touched_at,
        )


def _changes() -> Iterator[Stuck]:
    failed = Chore.objects.exclude(failed_at=None).values_list("project__slug", "job", "failure")
    for slug, job, failure, since in failed.annotate(Min("due_at")).order_by("project")[:MOST_SHOWN]:
        yield Stuck(
            slug,
            _("A large change"),
            _("%(job)s fails with %(error)s. The project waits for it.") % {"job": job, "error": failure},
            _("The log has the cause. Jurat keeps trying, so the project goes on once that is mended."),
            since,
        )


def _evaluations() -> Iterator[Stuck]:
    waiting = Evaluation.objects.filter(conclusion=None).exclude(within("created_at", PATIENCE))
    halted = waiting.filter(Q(run=None) | ~Q(run__state=Run.State.RUNNING))
    for one in halted.select_related("project", "run").order_by("-pk")[:MOST_SHOWN]:
        if one.run and one.run.state == Run.State.STOPPED:
            cause = _("Its run stopped before every answer was judged.")
            remedy = _("An owner can read why on its page, and resume it.")
        else:
            cause = _("It is judged, but its audit has not been drawn.")
            remedy = _("A worker does that. If one is alive, its log has the cause.")
        yield Stuck(
            one.project.slug,
            _("Evaluation %(number)d") % {"number": one.number},
            cause,
            remedy,
            one.created_at,
        )


def _deliveries() -> Iterator[Stuck]:
    """For each webhook, the oldest that it has not taken."""
    for webhook in all_webhooks():
        if one := log_of(webhook).filter(state=Delivery.State.WAITING).exclude(result="").last():
            what = _("Delivery to the webhook %(webhook)s") % {"webhook": webhook.name}
            remedy = _(
                "Jurat keeps trying for three days. Once it is mended, send it a test to end the wait."
            )
            yield Stuck(one.project.slug, what, retold(one.result), remedy, one.created_at)
