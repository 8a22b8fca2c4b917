import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from common.errors import Refused
from common.files.writing import TableFormat
from jurat.cli.common import Slug, offer_to_split, open_project, warn
from jurat.cli.output import writing_to
from transfer.exports.kinds import MAX_NUMBER, Kind


def export(
    table: Annotated[Kind, typer.Argument(case_sensitive=False, help="What to export.")],
    slug: Slug,
    file_format: Annotated[
        TableFormat | None,
        typer.Option("--format", case_sensitive=False, help="By default that of --output, or else jsonl."),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The file to write, in place of the screen.")] = None,
    judge: Annotated[str, typer.Option(help="Whose verdicts, if there are several judges.")] = "",
    evaluation: Annotated[
        int | None, typer.Option(min=1, max=MAX_NUMBER, help="Its cases, in place of the calibration set.")
    ] = None,
    exam: Annotated[
        int | None, typer.Option(min=1, max=MAX_NUMBER, help="Its verdicts, which are on test cases.")
    ] = None,
    spend_test_cases: Annotated[
        bool, typer.Option("--spend-test-cases", help="With --exam: agree that its test cases are spent.")
    ] = False,
) -> None:
    """Export a table as JSON Lines, CSV or XLSX, with the columns that an import reads."""
    by_extension = {f".{one}": one for one in TableFormat}
    file_format = file_format or by_extension.get(output.suffix.lower() if output else "", TableFormat.JSONL)
    if file_format == TableFormat.XLSX and output is None and sys.stdout.isatty():
        raise Refused("A workbook cannot be shown here. Name a file with --output.")
    project = open_project(slug)
    from transfer.exports.export import export_table, judge_to_export

    if table == "verdicts" and evaluation is None and exam is None:
        offer_to_split(judge_to_export(project, judge))
    # The file is opened first, so that a mistyped folder spends nothing.
    with writing_to(output) if output else nullcontext(sys.stdout.buffer) as stream:
        exported = export_table(
            project=project,
            kind=table,
            file_format=file_format,
            judge=judge,
            evaluation=evaluation,
            exam=exam,
            spend_test_cases=spend_test_cases,
        )
        stream.writelines(exported)
        stream.flush()
    if output:
        warn(f"Rows written to {output}: {exported.writer.rows_written:,}.")
    for note in exported.notes:
        warn(note)
