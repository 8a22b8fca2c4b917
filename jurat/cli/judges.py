import os
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from jurat.boot import boot
from jurat.cli.common import INTERRUPTED, JudgeName, Slug, open_project, read_document, warn
from labeling.errors import Refused

if TYPE_CHECKING:
    from judging.models import Run

connection_app = typer.Typer(help="Name the endpoints that judges may call.", no_args_is_help=True)
judge_app = typer.Typer(help="Add and run judges.", no_args_is_help=True)

POLL_SECONDS = 0.2
LOG_SECONDS = 10


@connection_app.command("add")
def add_connection(
    name: str,
    provider: Annotated[str, typer.Option(help="openai, for OpenAI and any compatible server.")],
    base_url: Annotated[
        str | None, typer.Option(help="Such as http://localhost:8080/v1. By default, OpenAI's.")
    ] = None,
    key_env: Annotated[str | None, typer.Option(help="The environment variable that holds the key.")] = None,
) -> None:
    """Add an endpoint, or change one. The key stays in the environment."""
    boot()
    from judging.connections import save_connection

    connection = save_connection(name=name, provider=provider, base_url=base_url, key_env=key_env)
    print(f"Connection {connection.name} calls {connection.base_url}.")


@judge_app.command("add")
def add(slug: Slug, file: Annotated[Path, typer.Argument(help="The judge file.")]) -> None:
    """Add a judge, or its next version."""
    project = open_project(slug)
    from judging.versions import add_judge, verdicts_of

    version, created = add_judge(project=project, file=read_document(file))
    print(f"Added {version}." if created else f"No change from {version}.")
    if created and version.number > 1:
        kept = verdicts_of(version).count()
        warn(
            f"It reuses {kept:,} stored verdicts."
            if kept
            else "It has no verdicts yet: run it, or import them."
        )


@judge_app.command("run")
def run(
    slug: Slug,
    name: JudgeName,
    concurrency: Annotated[int | None, typer.Option(help="Calls at a time; 4 by default.")] = None,
) -> None:
    """Judge the dev cases, or all cases before a split. Waits, and resumes where it left off."""
    project = open_project(slug)
    from judging.models import Verdict
    from judging.runs import progress_of, start_run, stop_run
    from judging.versions import find_version
    from jurat.celery import start_embedded_worker

    version = find_version(project, name)
    started = start_run(version=version, concurrency=concurrency)
    if started is None:
        print(f"Every case already has a verdict from {version}.")
        return
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        start_embedded_worker(only_run=started.pk)
        _follow(started)
    except KeyboardInterrupt:
        # Left running, it would go on spending as soon as a server started.
        stop_run(run=started)
        warn("Stopped. Run the same command to go on.")
        # A normal exit would wait for the calls under way, which may take minutes.
        os._exit(INTERRUPTED)

    progress = progress_of(started)
    for fault, count in progress.faults.items():
        warn(f"{fault}: {count:,} unscored.")
    if str(Verdict.Fault.TRUNCATED.label) in progress.faults:
        warn("Raise max_tokens or max_completion_tokens under `parameters` in the judge file.")
    if failed := Verdict.objects.filter(call__run=started, fault=Verdict.Fault.ERROR).order_by("pk").last():
        warn(f"Run the same command to try the failed calls again. The last one: {failed.explanation}")
    if started.state == started.State.STOPPED:
        raise Refused(
            f"The run stopped after {progress.done:,} of {progress.total:,} cases. {started.message}".strip()
        )
    print(f"Cases judged by {version}: {progress.done:,}.")


def _follow(run: "Run") -> None:
    from django.utils import timezone

    from judging.runs import progress_of

    live = sys.stderr.isatty()
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "{task.description}"
    with Progress(*columns, console=Console(stderr=True), disable=not live) as bar:
        task, next_log = bar.add_task("", total=progress_of(run).total), time.monotonic()
        while run.state == run.State.RUNNING:
            time.sleep(POLL_SECONDS)
            run.refresh_from_db()
            progress = progress_of(run)
            pause = (run.connection.paused_until - timezone.now()).total_seconds()
            note = f"(the endpoint is busy or down: next try in {pause:.0f} s)" if pause > 0 else ""
            bar.update(task, completed=progress.done, total=progress.total, description=note)
            if not live and time.monotonic() >= next_log:
                warn(f"{progress.done:,} of {progress.total:,} judged {note}".strip())
                next_log += LOG_SECONDS
