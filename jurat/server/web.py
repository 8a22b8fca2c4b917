"""Granian. Without Redis, each web process also holds a worker."""

import copy
import errno
import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from multiprocessing.synchronize import Semaphore
from typing import Any

from django.conf import settings
from django.db import connections
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from common.errors import Refused

THREADS = 16
# For the judges' calls under way, which are paid for. A second Ctrl+C does not wait.
GRACE_SECONDS = 30
# After each call to the database, a request waits this long for a busy thread to let it run. At Python's
# own 5 ms, that makes a vote wait for tenths of a second beside an import.
SWITCH_SECONDS = 0.001


def reserve_address(host: str, port: int) -> tuple[str, int]:
    """The address and port to bind. Granian would share a busy port with whoever has it, and say nothing."""
    try:
        # IPv4 first, so that `localhost` is where every client looks for it.
        family, *_rest, address = min(
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda found: found[0]
        )
        with socket.create_server(address[:2], family=family) as probe:
            return probe.getsockname()[:2]  # type: ignore[no-any-return]
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refused(f"Port {port} is in use. Choose another with --port.", "port_in_use") from None
        raise Refused(
            f"Cannot listen on {host}: {error.strerror}.",
            "cannot_listen",
        ) from None


def serve(address: str, port: int, *, greeting: Callable[[], str], processes: int = 1) -> None:
    """A web process calls `greeting`, so that this one need not load the pages to link to one."""
    # The web process may be a fork, and must not inherit this one's database connection.
    connections.close_all()
    server = Granian(
        "jurat",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=processes,
        respawn_failed_workers=True,
        blocking_threads=THREADS,
        websockets=False,
        log_level=LogLevels.error,
        # Its own handlers would print an exception's message.
        log_dictconfig=copy.deepcopy(settings.LOGGING),
        workers_kill_timeout=GRACE_SECONDS + 2,
    )
    stops, interrupt = multiprocessing.RawValue("i", 0), server.signal_handler_interrupt

    def count_stop(*arguments: Any) -> None:
        stops.value += 1
        interrupt(*arguments)  # type: ignore[no-untyped-call]

    server.signal_handler_interrupt = count_stop  # type: ignore[method-assign]
    # Granian takes a hang-up for a request to reload, and would outlive its terminal. `nohup` asks for that.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        server.signal_handler_reload = server.signal_handler_interrupt  # type: ignore[method-assign]
    unsaid = multiprocessing.Semaphore()
    server.serve(target_loader=partial(_load_application, greeting, unsaid, stops), wrap_loader=False)


def _load_application(greeting: Callable[[], str], unsaid: Semaphore, stops: Any) -> Callable[..., Any]:
    from django.core.wsgi import get_wsgi_application

    application = get_wsgi_application()
    # Or the first request would wait for every page's code.
    import_module(settings.ROOT_URLCONF)
    from jurat.celery import start_embedded_worker

    if not settings.JURAT_REDIS_URL:
        start_embedded_worker()
    # What is loaded stays for good. An import's many small objects would have it searched again and again.
    gc.freeze()
    sys.setswitchinterval(SWITCH_SECONDS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    threading.Thread(target=_wind_down_when_stopped, args=[stops]).start()
    if unsaid.acquire(block=False):
        print(greeting(), flush=True)
        connections.close_all()
    return application


def _exit_with_parent() -> None:
    """Otherwise a killed `jurat serve` would leave this process serving and calling judges."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _wind_down_when_stopped(stops: Any) -> None:
    """`stops` counts the signals that the parent has had. The process lasts for as long as this thread."""
    from django.conf import settings

    from common.background import leaving
    from judging.runs.worker import calls_in_hand
    from jurat.celery import wind_down

    while not stops.value and threading.main_thread().is_alive():
        time.sleep(0.1)
    leaving.set()

    def calls_to_wait_for() -> int:
        """What a demo stores is thrown away."""
        return 0 if settings.JURAT_DEMO else calls_in_hand()

    if under_way := calls_to_wait_for():
        print(
            f"Waiting for the calls under way: {under_way}. Ctrl+C gives them up.",
            file=sys.stderr,
            flush=True,
        )
    # Requests that are being answered get a moment too.
    threading.main_thread().join(2)
    wind_down(GRACE_SECONDS - 2, is_patient=lambda: stops.value == 1 and calls_to_wait_for() > 0)
