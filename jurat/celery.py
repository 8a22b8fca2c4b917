"""The Celery app, and the worker that runs inside the web process or a command."""

import os
import pkgutil
import sys
import threading
import time
from functools import cache
from importlib import import_module

from celery import Celery
from django.apps import apps

from labeling.background import SWEEPS, TASKS_AT_A_TIME, leaving, sweep_once

SWEEP_SECONDS = 1

_swept: dict[str, int | None] = {}

# Celery lets these variables override its settings, and they may be set for some other program.
for _name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[_name]
os.environ["CELERY_SKIP_CHECKS"] = "1"

# Celery puts the working folder first on the path, where a user's openai.py would stand in for the SDK.
_path = list(sys.path)
app = Celery("jurat")
sys.path[:] = _path

app.conf.update(
    broker_url="memory://localhost/",
    broker_transport_options={"polling_interval": 0.1},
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


@cache
def _start_threads() -> None:
    import_tasks()
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=TASKS_AT_A_TIME,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    threading.Thread(target=_keep_sweeping, name="sweep", daemon=True).start()


def import_tasks() -> None:
    """A worker must know every task and every sweep."""
    for config in apps.get_app_configs():
        for module in pkgutil.iter_modules([config.path]):
            if module.name.endswith("tasks"):
                import_module(f"{config.name}.{module.name}")


def _keep_sweeping() -> None:
    from judging.tasks import sweep

    def sweep_own_run() -> None:
        sweep(run_id=_swept["run_id"])

    while not leaving.is_set():
        sweep_once(SWEEPS if _swept["run_id"] is None else [sweep_own_run])
        time.sleep(SWEEP_SECONDS)
