"""Following a run, with its progress on standard error. Without Redis, this process also does the work."""

import atexit
import gc
import math
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from common.errors import Refused
from jurat.cli.common import INTERRUPTED, confirm_uneven_split, warn

if TYPE_CHECKING:
    from judging.models import Run
    from judging.runs.plans import Plan

Concurrency = Annotated[int | None, typer.Option(help="Calls at a time; 4 by default.")]
SpendingCap = Annotated[float | None, typer.Option("--max-cost", help="Stop before this run spends more.")]

POLL_SECONDS = 0.25
LOG_SECONDS = 10


def carry_out(
    plan: "Plan", concurrency: int | None, spending_cap: float | None, *, all_cases: bool = False
) -> "Run | None":
    """None when there was nothing to ask."""
    from judging.runs.split_first import SPLITS_FIRST, forecast_run, launch_run
    from judging.wording import cost_of_all_cases, estimate_in_words, split_in_words
    from labeling.visibility import is_split

    forecast = forecast_run(plan, all_cases=all_cases)
    if forecast.placed and forecast.placed.warning:
        confirm_uneven_split(forecast.placed.warning)
    launch = launch_run(plan, all_cases=all_cases, concurrency=concurrency, spending_cap=spending_cap)
    if launch.placed:
        warn(split_in_words(launch.placed))
    if launch.run:
        if plan.purpose in SPLITS_FIRST and not is_split(plan.version.project):
            warn(cost_of_all_cases())
        warn(estimate_in_words(forecast.estimate))
        wait_for_run(launch.run)
    return launch.run


def wait_for_run(
    run: "Run", *, how_to_go_on: str = "Run the same command to go on.", with_runs: Sequence["Run"] = ()
) -> None:
    """Refuses if the run stops short. Ctrl+C stops the other runs too."""
    from django.conf import settings

    from judging.runs.progress import progress_of
    from judging.wording import advice_on, spending
    from jurat.celery import start_embedded_worker

    # Collecting an SDK's thousands of classes would hold up the exit by half a second.
    atexit.register(gc.freeze)
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if not settings.JURAT_REDIS_URL:
            start_embedded_worker(only_run=run.pk)
        # Someone may resume it on its page while this waits.
        while run.is_running:
            _follow(run)
            _wait_for_calls(run, math.inf)
            run.refresh_from_db()
    except KeyboardInterrupt:
        _leave(run, how_to_go_on, with_runs)

    progress = progress_of(run)
    unscored = [f"{fault}: {count:,} unscored." for fault, count in progress.faults.items()]
    for line in filter(None, [spending(run, progress), *unscored, *advice_on(run, progress)]):
        warn(line)
    if run.state == run.State.STOPPED:
        how_far = f"The run stopped after {progress.done:,} of {progress.total:,} verdicts."
        raise Refused(f"{how_far} {run.why_stopped}".strip())


def _leave(run: "Run", how_to_go_on: str, with_runs: Sequence["Run"]) -> NoReturn:
    from judging.runs.lifecycle import stop_run
    from jurat.celery import GRACE_SECONDS

    # Left running, it would go on spending as soon as a server started.
    for one in {run, *with_runs}:
        stop_run(run=one)
    run.refresh_from_db()
    with suppress(KeyboardInterrupt):
        _wait_for_calls(run, GRACE_SECONDS)
    warn(f"Stopped. {how_to_go_on}")
    # A normal exit would wait for the calls that are still under way, which may take minutes.
    os._exit(INTERRUPTED)


def _wait_for_calls(run: "Run", seconds: float) -> None:
    """After a stop, those under way are paid for, so their replies are worth having."""
    from judging.runs.progress import calls_under_way

    deadline = time.monotonic() + seconds
    if under_way := calls_under_way(run):
        warn(f"Waiting for the calls under way: {under_way}. Ctrl+C gives them up.")
    while calls_under_way(run) and not run.is_running and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        run.refresh_from_db()


def _follow(run: "Run") -> None:
    from judging.runs.progress import progress_of
    from judging.wording import pause_note, spending

    live = sys.stderr.isatty()
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), disable=not live) as bar:
        task, next_log = bar.add_task("", total=None), time.monotonic()
        while run.is_running:
            time.sleep(POLL_SECONDS)
            run.refresh_from_db()
            if live or time.monotonic() >= next_log:
                progress = progress_of(run)
                note = _missing_worker(run) or pause_note(progress) or spending(run, progress)
                bar.update(task, completed=progress.done, total=progress.total, description=note)
                if not live and run.is_running:
                    warn(f"{progress.done:,} of {progress.total:,} judged. {note}".strip())
                    next_log += LOG_SECONDS


def _missing_worker(run: "Run") -> str:
    from django.conf import settings

    from judging.runs.heartbeats import workers_for

    if not settings.JURAT_REDIS_URL or workers_for(run.connection_id):
        return ""
    key = f" with {run.connection.key_env} set" if run.connection and run.connection.key_env else ""
    return f"Waiting for a worker. Start `jurat worker`{key}."
