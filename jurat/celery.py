"""The Celery app, and the worker: in a process of its own, or inside the web process or a command."""

import os
import signal
import ssl
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

from celery import Celery
from django.conf import settings
from django.db import DatabaseError

from common.background import SWEEPS, TASKS_AT_A_TIME, is_busy, leaving, sweep_once

SWEEP_SECONDS = 1
REDIS_SECONDS = 3
# Less than the ten seconds that Docker gives a process before it kills it.
GRACE_SECONDS = 8

_swept: dict[str, int | None] = {}

# Celery lets these variables override its settings, and they may be set for some other program.
for _name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[_name]
os.environ["CELERY_SKIP_CHECKS"] = "1"

# Celery puts the working folder first on the path, where a user's openai.py would stand in for the SDK.
_path = list(sys.path)
app = Celery("jurat")
sys.path[:] = _path


def broker_settings(redis_url: str) -> dict[str, Any]:
    if not redis_url:
        return {"broker_url": "memory://localhost/", "broker_transport_options": {"polling_interval": 0.1}}
    return {
        "broker_url": redis_url,
        "broker_transport_options": {
            "global_keyprefix": "jurat:",
            "socket_connect_timeout": REDIS_SECONDS,
            "socket_timeout": REDIS_SECONDS,
            "socket_keepalive": True,
            # For a sender, whose message a sweep makes up for. A worker tries for as long as it takes.
            "max_retries": 0,
        },
        "broker_connection_max_retries": None,
        # Left to itself, Celery would take any certificate.
        "broker_use_ssl": redis_url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
    }


app.conf.update(
    **broker_settings(settings.JURAT_REDIS_URL),
    broker_connection_retry_on_startup=True,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    task_ignore_result=True,
    # With a limit, the memory transport delivers further tasks only every few seconds.
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
)
app.set_default()


def start_embedded_worker(*, only_run: int | None = None) -> None:
    """A process has one. A command that goes on to another run points its sweep there."""
    _swept["run_id"] = only_run
    _start_threads()


def work_until_stopped(*, greeting: str) -> NoReturn:
    """A signal lets the work under way end, for a few seconds. What is left goes to another worker."""

    signals: list[int] = []
    for stop in signal.Signals:
        if stop.name in ("SIGINT", "SIGTERM") or (stop.name == "SIGHUP" and not signal.getsignal(stop)):
            signal.signal(stop, lambda number, _frame: signals.append(number))
    start_embedded_worker()
    print(greeting, flush=True)
    while not signals:
        time.sleep(0.1)

    wind_down(GRACE_SECONDS, is_patient=lambda: len(signals) == 1)


def wind_down(seconds: float, *, is_patient: Callable[[], bool]) -> NoReturn:
    """Takes on nothing new, and ends the process once the work under way is stored."""
    from celery.worker.state import active_requests

    from judging.runs.heartbeats import sign_off

    leaving.set()
    deadline = time.monotonic() + seconds
    while (is_busy() or active_requests) and is_patient() and time.monotonic() < deadline:
        time.sleep(0.05)
    with suppress(DatabaseError):
        sign_off()
    # A normal exit would wait for the calls that are still under way, which may take minutes.
    os._exit(0)


def redis_answers() -> bool:
    from redis import Redis, RedisError

    timeouts: dict[str, Any] = {"socket_timeout": 1, "socket_connect_timeout": 1, "retry": None}
    try:
        with Redis.from_url(settings.JURAT_REDIS_URL, **timeouts) as redis:
            return bool(redis.ping())
    except RedisError:
        return False


@cache
def _start_threads() -> None:
    # A worker must know every task and every sweep.
    app.autodiscover_tasks(force=True)
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=TASKS_AT_A_TIME,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    threading.Thread(target=_keep_sweeping, name="sweep", daemon=True).start()


def _keep_sweeping() -> None:
    from judging.tasks import sweep

    def sweep_own_run() -> None:
        sweep(run_id=_swept["run_id"])

    while not leaving.is_set():
        sweep_once(SWEEPS if _swept["run_id"] is None else [sweep_own_run])
        time.sleep(SWEEP_SECONDS)
