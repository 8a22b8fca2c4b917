"""Granian. Without Redis, each web process also holds a worker."""

import copy
import errno
import gc
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.synchronize import Semaphore
from typing import Any

from django.conf import settings
from django.db import connections
from django.utils.translation import gettext as _
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from common.errors import Refused

THREADS = 16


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
            raise Refused(_("Port %d is in use. Choose another with --port.") % port, "port_in_use") from None
        raise Refused(
            _("Cannot listen on %(host)s: %(cause)s.") % {"host": host, "cause": error.strerror},
            "cannot_listen",
        ) from None


def serve(address: str, port: int, *, greeting: str, processes: int = 1) -> None:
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
        # A judge call under way is not waited for: its lease runs out, and it is made again.
        workers_kill_timeout=2,
    )
    # Granian takes a hang-up for a request to reload, and would outlive its terminal. `nohup` asks for that.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        server.signal_handler_reload = server.signal_handler_interrupt  # type: ignore[method-assign]
    unsaid = multiprocessing.Semaphore()
    server.serve(target_loader=partial(_load_application, greeting, unsaid), wrap_loader=False)


def _load_application(greeting: str, unsaid: Semaphore) -> Callable[..., Any]:
    from django.core.wsgi import get_wsgi_application

    application = get_wsgi_application()
    from jurat.celery import start_embedded_worker

    if not settings.JURAT_REDIS_URL:
        start_embedded_worker()
    # What is loaded stays for good. An import's many small objects would have it searched again and again.
    gc.freeze()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if unsaid.acquire(block=False):
        print(greeting, flush=True)
    return application


def _exit_with_parent() -> None:
    """Otherwise a killed `jurat serve` would leave this process serving and calling judges."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
