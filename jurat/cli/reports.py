import math
import sys
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import Refused
from common.files.sheets.layout import Layout
from jurat.cli.common import (
    BUDGET_FAILS,
    Format,
    HtmlFile,
    JudgeName,
    Language,
    LanguageOption,
    Slug,
    check_outputs,
    exit_for,
    language_for,
    offer_to_split,
    open_judge,
    read_document,
    read_table,
    say,
    warn,
)
from jurat.cli.imports import LowerIsBetter, SheetMaps, Threshold, Words
from jurat.server.boot import boot

if TYPE_CHECKING:
    from reports.calibration.schema import Report

FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="For standard output.")]


def calibrate(
    sheet: Annotated[
        Path | None,
        typer.Argument(
            help="One row per answer, with people's and the judge's columns. Or another tool's file."
        ),
    ] = None,
    rubric: Annotated[Path | None, typer.Option(help="The rubric file. A sheet needs none.")] = None,
    cases: Annotated[Path | None, typer.Option(help="The answers.")] = None,
    verdicts: Annotated[Path | None, typer.Option(help="What the judge said of them.")] = None,
    votes: Annotated[Path | None, typer.Option(help="Each person's votes.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Final labels, which settle their cases.")] = None,
    judge: Annotated[
        Path | None, typer.Option(help="A judge file, for budgets, a threshold or a checklist.")
    ] = None,
    maps: SheetMaps = None,
    words: Words = None,
    threshold: Threshold = "",
    lower_is_better: LowerIsBetter = False,
    min_votes: Annotated[
        int | None,
        typer.Option(help="Agreeing votes that settle a case: 2, or 1 in a sheet of one person's."),
    ] = None,
    format_name: FormatOption = Format.TEXT,
    html_file: HtmlFile = None,
    language: LanguageOption = Language.ENGLISH,
) -> None:
    """Make a calibration report from a sheet or from files, with no server and nothing left behind."""
    if not (table := sheet or cases) or (sheet and cases):
        raise Refused("Give one sheet, or else --rubric, --cases, --verdicts, and --votes or --labels.")
    if cases and not (rubric and verdicts):
        raise Refused(
            f"With --cases, give --rubric and --verdicts too. If {cases} has it all, leave out --cases."
        )
    if cases and votes is None and labels is None:
        raise Refused("Give --votes, --labels or both: the judge is compared with what people said.")
    check_outputs([html_file], inputs=[table, rubric, verdicts, votes, labels, judge])
    boot("base")
    from jurat.standalone.calibrate import calibrate_files

    result = calibrate_files(
        rubric=read_document(rubric) if rubric else None,
        cases=read_table(table),
        votes=read_table(votes) if votes else None,
        labels=read_table(labels) if labels else None,
        verdicts=read_table(verdicts) if verdicts else None,
        judge=read_document(judge) if judge else None,
        min_votes=min_votes,
        warn=warn,
        layout=Layout.typed(maps, words, threshold=threshold, lower_is_better=lower_is_better),
        is_sheet=bool(sheet),
    )
    if html_file:
        html_file.write_bytes(_rendered(result, Format.HTML, language))
    print_and_exit(result, format_name, language)


def report(
    slug: Slug,
    name: JudgeName,
    format_name: FormatOption = Format.TEXT,
    language: LanguageOption = Language.ENGLISH,
) -> None:
    """Print a judge's calibration report, on dev or on all cases before a split."""
    version = open_judge(slug, name)
    from reports.calibration.build import project_report

    offer_to_split(version)
    with language_for(format_name, language):
        result = project_report(version)
    print_and_exit(result, format_name, language)


def compare(
    slug: Slug,
    before: Annotated[str, typer.Argument(help="The judge to compare with, such as NAME@1.")],
    after: Annotated[str, typer.Argument(help="The newer one: NAME for its latest version, or NAME@2.")],
) -> None:
    """Show what one judge version fixed and broke against another, on the same dev cases."""
    old = open_judge(slug, before)
    from judging.judges.versions import find_version
    from reports.calibration.comparison import compare_versions
    from reports.render.text import comparison_text

    new = find_version(old.project, after)
    offer_to_split(old, new)
    say(comparison_text(compare_versions(old, new)).rstrip())


def plan(
    budget: Annotated[float, typer.Option(help="The false accept budget, such as 0.05.")],
    rate: Annotated[float, typer.Option(help="The judge's true false accept rate, as you expect it.")],
    bad_share: Annotated[float | None, typer.Option(help="The share of your cases that are bad.")] = None,
) -> None:
    """Say how many independent cases an exam needs for an 80% chance of passing."""
    if not (0 < budget < 1 and 0 <= rate <= 1 and (bad_share is None or 0 < bad_share <= 1)):
        raise Refused("The budget, the rate and the share lie between 0 and 1: give 5% as 0.05.")
    from stats import planning

    if (needed := planning.plan(budget, true_rate=rate)) is None:
        print("No number of cases is likely to pass a judge at that rate.")
    else:
        print(
            f"Bad answers needed: {needed:,}."
            + (f" Cases: {math.ceil(needed / Fraction(str(bad_share))):,}." if bad_share else "")
        )


def print_and_exit(result: "Report", format_name: Format, language: Language) -> None:
    sys.stdout.buffer.write(_rendered(result, format_name, language))
    if result.stale:
        raise typer.Exit(BUDGET_FAILS)
    exit_for(result.outcome)


def _rendered(result: "Report", format_name: Format, language: Language) -> bytes:
    from reports.render.formats import render_report

    # UTF-8 whatever the locale, which is what the HTML says of itself.
    with language_for(format_name, language):
        return render_report(result, format_name).encode()
