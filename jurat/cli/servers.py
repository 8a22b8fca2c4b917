import os
import shutil
import signal
import tempfile
from ipaddress import ip_address
from typing import Annotated, NoReturn

import typer

from jurat.boot import boot
from jurat.cli.common import INTERRUPTED, warn

server_app = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]


def demo(port: Port = 8000) -> None:
    """Open a sample project. It needs no key or network, and nothing in it is kept."""
    with tempfile.TemporaryDirectory(prefix="jurat-demo-") as home:
        _remove_if_stopped(home)
        os.environ["JURAT_HOME"] = home
        boot("demo")
        from jurat import server
        from jurat.samples import load_samples

        address, port = server.reserve_address("127.0.0.1", port)
        load_samples()
        server.serve(
            address, port, greeting=f"The Jurat demo is at http://{address}:{port}/ (Ctrl+C stops it)"
        )


def _remove_if_stopped(home: str) -> None:
    """For the time that the demo loads. After that the server takes over the signals."""

    # It raises nothing: during an import, a KeyboardInterrupt may be lost or change the exit status.
    def leave(*_frame: object) -> NoReturn:
        shutil.rmtree(home, ignore_errors=True)
        os._exit(INTERRUPTED)

    for stop in signal.Signals:
        if stop.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, leave)


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1", port: Port = 8000
) -> None:
    """Run the web app, with its worker."""
    boot()
    from django.conf import settings
    from django.urls import reverse

    from jurat import server
    from labeling.accounts import make_setup_token, needs_first_account

    address, port = server.reserve_address(host, port)
    name = "localhost" if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
    if not ip_address(address).is_loopback:
        warn("Other machines can reach this server, over plain HTTP. Put it behind a proxy that adds HTTPS.")
    if not os.environ.get("JURAT_ALLOWED_HOSTS"):
        allowed = "*" if ip_address(address).is_unspecified else name
        # The variable is for a web process that is spawned, the setting for one that is forked.
        os.environ["JURAT_ALLOWED_HOSTS"] = allowed
        settings.ALLOWED_HOSTS.append(allowed)

    greeting = f"Jurat is at http://{name}:{port}/ (Ctrl+C stops it)"
    if needs_first_account():
        path = reverse("first_account", args=[make_setup_token()])
        greeting += f"\nCreate the first account with this one-time link: http://{name}:{port}{path}"
    server.serve(address, port, greeting=greeting)
