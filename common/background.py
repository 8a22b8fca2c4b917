"""Work that goes on after a request has ended.

The database is the record of work. A task carries only the id of a row, and claims that row itself, so a
task that is lost or doubled does no harm. `wake` makes it start sooner, and a `@swept` function finds it
if that fails. Workers import each app's `tasks` module.
"""

import logging
import threading
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any

from django.db import close_old_connections, connections, transaction

from common.errors import StuckChange

if TYPE_CHECKING:
    from celery import Task

logger = logging.getLogger(__name__)

TASKS_AT_A_TIME = 32

Sweep = Callable[[], object]
SWEEPS: list[Sweep] = []
# Set when this worker has been told to stop. A long task may look at it, and take on nothing new.
leaving = threading.Event()

_is_sweeping = ContextVar("is_sweeping", default=False)
_failing: set[Sweep] = set()
_under_way: set[Hashable] = set()
_starting = threading.Lock()


def swept(function: Sweep) -> Sweep:
    """Every worker calls it about once a second. It should be one quick query, and `wake` what it finds."""
    SWEEPS.append(function)
    return function


def wake(task: "Task[Any, Any]", *arguments: Hashable) -> None:
    """Has a worker run the task once this transaction commits. It never raises, and never waits for Redis.

    A sweep's own worker takes what the sweep finds, unless it is already at it. So sweeps send nothing to
    Redis and go on without it, and every worker can join the same run.
    """
    key = (task.name, arguments)
    deliver: Callable[[], object]
    if _is_sweeping.get():
        deliver = partial(_start, key, partial(task, *arguments))
    elif task.app.conf.broker_url.startswith("memory:"):
        deliver = partial(task.delay, *arguments)
    else:
        deliver = partial(_start, ("send", key), partial(_send, task, arguments))
    transaction.on_commit(deliver)


def sweep_once(sweeps: list[Sweep]) -> None:
    token = _is_sweeping.set(True)
    for sweep in sweeps:
        try:
            sweep()
            _failing.discard(sweep)
        except Exception:
            # Once for each outage, not once a second.
            if sweep not in _failing:
                logger.exception("A sweep failed, and will keep trying")
            _failing.add(sweep)
            close_old_connections()
    _is_sweeping.reset(token)


def is_busy() -> bool:
    """Whether this process is still at something that a sweep found."""
    return bool(_under_way)


def _send(task: "Task[Any, Any]", arguments: tuple[Hashable, ...]) -> None:
    try:
        task.apply_async(arguments, retry=False)
    except Exception as error:
        logger.warning("Redis did not take %s (%s). A sweep will find it.", task.name, type(error).__name__)


def _start(key: Hashable, work: Callable[[], object]) -> None:
    """What finds no room is dropped, and the next sweep finds it again."""
    with _starting:
        if leaving.is_set() or key in _under_way or len(_under_way) >= TASKS_AT_A_TIME:
            return
        _under_way.add(key)
    threading.Thread(target=_carry_out, args=[key, work], name="task", daemon=True).start()


def _carry_out(key: Hashable, work: Callable[[], object]) -> None:
    try:
        work()
    except StuckChange:
        # Its cause is in the log once. The next sweep finds this work again.
        pass
    except Exception:
        logger.exception("Task %s failed", key)
    finally:
        _under_way.discard(key)
        connections.close_all()
