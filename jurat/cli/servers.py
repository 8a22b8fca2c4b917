import os
import signal
import tempfile
from ipaddress import ip_address
from typing import Annotated

import typer

from jurat.boot import boot
from jurat.cli.common import warn

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]


def demo(port: Port = 8000) -> None:
    """Open a sample project. It needs no key or network, and nothing in it is kept."""
    # Stopped while it loads, before the server takes over the signals, it must still remove its home.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="jurat-demo-") as home:
        os.environ["JURAT_HOME"] = home
        boot("demo")
        from jurat import server
        from jurat.samples import load_samples

        address, port = server.reserve_address("127.0.0.1", port)
        load_samples()
        server.serve(
            address, port, greeting=f"The Jurat demo is at http://{address}:{port}/ (Ctrl+C stops it)"
        )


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
