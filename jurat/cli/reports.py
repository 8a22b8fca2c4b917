import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jurat.boot import boot
from jurat.cli.common import (
    BUDGET_FAILS,
    NOT_ENOUGH_EVIDENCE,
    Format,
    JudgeName,
    Slug,
    open_project,
    read_document,
    read_table,
    warn,
)
from labeling.errors import Refused

if TYPE_CHECKING:
    from reports.data import Report

FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False)]


def calibrate(
    rubric: Annotated[Path, typer.Option(help="The rubric file.")],
    cases: Annotated[Path, typer.Option(help="The answers.")],
    verdicts: Annotated[Path, typer.Option(help="What the judge said of them.")],
    votes: Annotated[Path | None, typer.Option(help="Each person's votes.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Final labels, which settle their cases.")] = None,
    judge: Annotated[
        Path | None, typer.Option(help="A judge file, for budgets, a threshold or a checklist.")
    ] = None,
    min_votes: Annotated[int, typer.Option(help="Agreeing votes that settle a case.")] = 2,
    format_name: FormatOption = Format.TEXT,
) -> None:
    """Make a calibration report from files, with no server and nothing left behind."""
    if votes is None and labels is None:
        raise Refused("Give --votes, --labels or both: the judge is compared with what people said.")
    boot("base")
    from reports.from_files import calibrate_files

    result = calibrate_files(
        rubric=read_document(rubric),
        cases=read_table(cases),
        votes=read_table(votes) if votes else None,
        labels=read_table(labels) if labels else None,
        verdicts=read_table(verdicts),
        judge=read_document(judge) if judge else None,
        min_votes=min_votes,
        warn=warn,
    )
    _print_and_exit(result, format_name)


def report(slug: Slug, name: JudgeName, format_name: FormatOption = Format.TEXT) -> None:
    """Print a judge's calibration report, on dev or on all cases before a split."""
    project = open_project(slug)
    from judging.versions import find_version
    from reports.calibration import project_report

    _print_and_exit(project_report(find_version(project, name)), format_name)


def _print_and_exit(result: "Report", format_name: Format) -> None:
    from reports.formats import render_report
    from stats.budgets import Outcome

    # UTF-8 whatever the locale, which is what the HTML says of itself.
    sys.stdout.buffer.write(render_report(result, format_name).encode())
    statuses = {
        None: 0,
        Outcome.PASS: 0,
        Outcome.FAIL: BUDGET_FAILS,
        Outcome.NOT_ENOUGH_EVIDENCE: NOT_ENOUGH_EVIDENCE,
    }
    raise typer.Exit(statuses[result.outcome])
