"""The `jurat` command.

Models cannot be imported before `boot` has chosen the settings, so each command imports its workflow inside.
"""

import atexit
import gc
import os
import sys
import traceback
from importlib.metadata import version
from typing import Annotated

import typer
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError

from common.disk import is_disk_full
from common.errors import Refused, StuckChange, UnknownWords
from jurat.cli import (
    archives,
    backups,
    cases,
    connections,
    erasure,
    exams,
    exports,
    imports,
    judges,
    projects,
    releases,
    reports,
    rubrics,
    servers,
    watches,
    webhooks,
)
from jurat.cli.common import BAD_INPUT, BUDGET_FAILS, CRASHED, PIPE_CLOSED, warn

DISK_FULL = "The disk is full, or refuses to write. Make room, and run the command again."

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

app.command()(servers.demo)
app.command()(servers.serve)
app.command()(reports.calibrate)
app.command()(projects.split)
app.command()(projects.unsplit)
app.command()(projects.lock)
app.command()(reports.report)
app.command()(reports.compare)
app.command()(reports.plan)
app.command()(exams.exam)
app.command()(exams.ledger)
app.command()(exams.freeze)
app.command()(exams.verify)
app.command()(releases.gate)
app.command()(backups.backup)
app.command()(backups.restore)
projects.project_app.command("export")(archives.export_archive)
projects.project_app.command("import")(archives.import_archive)
projects.project_app.command()(erasure.delete)
projects.project_app.command()(erasure.deleted)
projects.user_app.command()(erasure.anonymise)
app.add_typer(projects.project_app, name="project")
app.add_typer(rubrics.rubric_app, name="rubric")
app.add_typer(projects.user_app, name="user")
app.add_typer(imports.import_app, name="import")
app.add_typer(cases.case_app, name="case")
app.command()(exports.export)
app.add_typer(servers.server_app)
app.add_typer(connections.connection_app, name="connection")
app.add_typer(webhooks.webhook_app, name="webhook")
app.add_typer(judges.judge_app, name="judge")
app.add_typer(releases.evaluation_app, name="evaluation")
app.add_typer(watches.watch_app, name="watch")


def _print_version(asked: bool) -> None:
    if asked:
        print(version("jurat"))
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Jurat tells you whether your LLM judge can be trusted."""


def main() -> None:
    # A fifth of a short command's time went on searching freshly imported modules for garbage.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        status = _run()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain of what is left to flush.
        os._exit(PIPE_CLOSED)
    except (Refused, StuckChange, ImproperlyConfigured) as refusal:
        warn(str(refusal))
        if isinstance(refusal, UnknownWords):
            warn("Give each word's meaning with --word WORD=MEANING. Grades need a rubric with their scale.")
        # A manifest that is not the one it should be fails the gate.
        status = BUDGET_FAILS if getattr(refusal, "code", "") == "mismatch" else BAD_INPUT
    except OperationalError as error:
        warn(DISK_FULL if is_disk_full(error) else f"Cannot use the database: {error}")
        status = BAD_INPUT
    except OSError as error:
        warn(DISK_FULL if is_disk_full(error) else f"Cannot use a file or folder: {error}")
        status = BAD_INPUT
    except Exception as error:
        if is_disk_full(error):
            warn(DISK_FULL)
            status = BAD_INPUT
        else:
            traceback.print_exc()
            warn("Jurat crashed. This is a fault of Jurat's, and says nothing of the judge.")
            status = CRASHED
    sys.exit(status)


def _run() -> int | str | None:
    """Python, Typer, Rich and Granian all exit with 1 when in trouble. Here, 1 means that a budget fails."""
    try:
        return app()  # type: ignore[no-any-return]
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):
            raise stop.__context__ from None
        asked_for = isinstance(stop.__context__, typer.Exit)
        return CRASHED if stop.code == BUDGET_FAILS and not asked_for else stop.code
