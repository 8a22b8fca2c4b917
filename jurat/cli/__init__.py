"""The `jurat` command.

Models cannot be imported before `boot` has chosen the settings, so each command imports its workflow inside.
"""

import sys
from importlib.metadata import version
from typing import Annotated

import typer
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError

from jurat.cli import files, judges, projects, reports, servers
from jurat.cli.common import BAD_INPUT, warn
from labeling.errors import Refused

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

app.command()(servers.demo)
app.command()(servers.serve)
app.command()(reports.calibrate)
app.command()(projects.split)
app.command()(projects.lock)
app.command()(reports.report)
app.add_typer(projects.project_app, name="project")
app.add_typer(projects.user_app, name="user")
app.add_typer(files.import_app, name="import")
app.add_typer(judges.connection_app, name="connection")
app.add_typer(judges.judge_app, name="judge")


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
    try:
        app()
    except Refused as refusal:
        warn(str(refusal))
        sys.exit(BAD_INPUT)
    except (OperationalError, ImproperlyConfigured, OSError) as error:
        # Python's own exit status for a crash is 1, which would read as a failed budget.
        warn(f"Cannot use the data folder or the database: {error}")
        sys.exit(BAD_INPUT)
