import os
import shutil
import signal
import socket
import tempfile
from functools import partial
from ipaddress import ip_address
from typing import Annotated, NoReturn

import typer

from common.errors import Refused
from common.text import quoted
from jurat.cli.common import INTERRUPTED, warn
from jurat.server.boot import boot

server_app = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]


def demo(port: Port = 8000) -> None:
    """Open a sample project. It needs no key or network, and nothing in it is kept."""
    with tempfile.TemporaryDirectory(prefix="jurat-demo-") as home:
        _remove_if_stopped(home)
        os.environ["JURAT_HOME"] = home
        boot("demo")
        from jurat.demo.samples import load_samples
        from jurat.server import web

        address, port = web.reserve_address("127.0.0.1", port)
        load_samples()
        web.serve(address, port, greeting=partial(_demo_greeting, f"http://{address}:{port}"))


def _demo_greeting(url: str) -> str:
    return f"The Jurat demo is at {url}/ (Ctrl+C stops it)"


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
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    processes: Annotated[int, typer.Option(min=1, max=64, help="Web processes; one for each core.")] = 1,
) -> None:
    """Run the web app. Without REDIS_URL it does the background work too."""
    boot()
    from django.conf import settings

    from jurat.server import web
    from jurat.server.home import open_home, remember_address

    address, port = web.reserve_address(host, port)
    name = f"[{host}]" if ":" in host else host
    if ip_address(address).is_unspecified:
        name = "localhost"
    if not (ip_address(address).is_loopback or settings.SECURE_SSL_REDIRECT):
        warn("Other machines can reach this server, over plain HTTP. Put it behind a proxy that adds HTTPS.")
    if not (os.environ.get("JURAT_ALLOWED_HOSTS") or settings.JURAT_URL):
        allowed = "*" if ip_address(address).is_unspecified else name
        # The variable is for a web process that is spawned, the setting for one that is forked.
        os.environ["JURAT_ALLOWED_HOSTS"] = allowed
        settings.ALLOWED_HOSTS.append(allowed)

    listening = f"http://{name}:{port}"
    url = settings.JURAT_URL or listening
    remember_address(open_home(), url)
    behind = "" if url == listening else f", and listens on {listening}/"
    greeting = f"Jurat is at {url}/{behind} (Ctrl+C stops it)"
    web.serve(address, port, greeting=partial(_with_setup_link, greeting, url), processes=processes)


def _with_setup_link(greeting: str, url: str) -> str:
    from django.urls import reverse

    from accounts.users import make_setup_token, needs_first_account

    if not needs_first_account():
        return greeting
    path = reverse("first_account", args=[make_setup_token()])
    return f"{greeting}\nCreate the first account with this one-time link: {url}{path}"


@server_app.command()
def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Only tell whether a worker on this machine is alive.")
    ] = False,
) -> None:
    """Do the background work: judge calls, uploads and evaluations. Start as many as you need."""
    boot()
    from django.conf import settings

    from judging.runs.heartbeats import live_workers
    from jurat.celery import work_until_stopped

    if check:
        if not live_workers().filter(host=socket.gethostname()).exists():
            raise Refused("No worker on this machine has been heard from lately.")
        print("A worker is alive.")
        return
    if not settings.JURAT_REDIS_URL:
        warn("REDIS_URL is not set, so this worker finds work only by looking once a second.")
    work_until_stopped(greeting="The worker is ready (Ctrl+C stops it)")


@server_app.command("check")
def check_settings() -> None:
    """Run Django's checks of a deployment on these settings."""
    boot()
    from django.conf import settings
    from django.core.management import CommandError, call_command

    try:
        call_command("check", deploy=True, fail_level="WARNING")
    except CommandError as found:
        advice = "" if settings.SECURE_SSL_REDIRECT else "\nSet JURAT_URL to an https:// address."
        raise Refused(f"{found}{advice}") from None


@server_app.command()
def operator(
    name: Annotated[str, typer.Argument(help="The name that they sign in with.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take it away.")] = False,
) -> None:
    """Let a person see the server's stuck work, and own the projects that commands make."""
    boot()
    from accounts.users import find_user

    if (user := find_user(name)) is None:
        raise Refused(f"There is no user {quoted(name)}. Add one with `jurat user add`.")
    user.is_operator = not remove
    user.save(update_fields=["is_operator"])
    print(f"{user.username} is {'no' if remove else 'an'} operator.")
