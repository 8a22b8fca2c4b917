"""The Celery app, and the worker that runs inside the web process or a command."""

import logging
import os
import sys
import threading
import time
from functools import cache

from celery import Celery
from django.db import close_old_connections

from judging.checklist.consulting import consult  # noqa: F401  A worker must know every task.
from judging.tasks import sweep
from releases.evaluations import conclude_evaluations

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
RUNS_AT_A_TIME = 32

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
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=RUNS_AT_A_TIME,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    threading.Thread(target=_keep_sweeping, name="sweep", daemon=True).start()


def _keep_sweeping() -> None:
    while True:
        try:
            sweep(**_swept)
            if _swept.get("run_id") is None:
                conclude_evaluations()
        except Exception:
            # Without the sweep, a run that has lost its worker would wait for ever.
            logger.exception("The sweep failed, and will try again")
            close_old_connections()
        time.sleep(SWEEP_SECONDS)
