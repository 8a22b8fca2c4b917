"""Combining judges, and improving a prompt."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jurat.cli.checklists import LabFormat
from jurat.cli.common import (
    BAD_INPUT,
    BUDGET_FAILS,
    NOT_ENOUGH_EVIDENCE,
    JudgeName,
    Slug,
    check_outputs,
    confirm_coming_split,
    open_judge,
    open_project,
    say,
    warn,
)
from jurat.cli.progress import SpendingCap

if TYPE_CHECKING:
    from reports.models import Improvement

Budget = Annotated[
    float | None, typer.Option(help="The budget, such as 0.1. By default, the newest judge's.")
]


def combine(
    slug: Slug,
    false_accept: Budget = None,
    false_reject: Budget = None,
    deferred: Budget = None,
    save: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save what it finds as this judge.")
    ] = None,
    format_name: Annotated[
        LabFormat, typer.Option("--format", case_sensitive=False, help="For standard output.")
    ] = LabFormat.TEXT,
) -> None:
    """Find the panel or band that meets the budgets with the least work for people. Exits 1 if none does."""
    project = open_project(slug)
    from judging.runs.split_first import split_unsplit_cases
    from judging.wording import split_in_words
    from reports.combining.finding import find_combination, limits_for, save_combination
    from reports.combining.wording import combination_text

    limits = limits_for(project, false_accept=false_accept, false_reject=false_reject, deferred=deferred)
    confirm_coming_split(project)
    if placed := split_unsplit_cases(project=project):
        warn(split_in_words(placed))
    found = find_combination(project, limits)
    if format_name == LabFormat.JSON:
        print(json.dumps(asdict(found) | {"holds_up": found.holds_up}, indent=2))
    else:
        say(combination_text(found).rstrip())
    if not found.meets:
        raise typer.Exit(BUDGET_FAILS)
    if save is not None:
        warn(f"Added {save_combination(project=project, combined=found, name=save)}.")


def improve(
    slug: Slug,
    name: JudgeName,
    spending_cap: SpendingCap = None,
    output: Annotated[
        Path | None, typer.Option(help="Write the new judge file here, for `judge add`.")
    ] = None,
) -> None:
    """Have the judge's model rewrite its prompt from its dev mistakes. Exits 3 unless a gain is shown."""
    check_outputs([output], inputs=[])
    version = open_judge(slug, name)
    from judging.wording import split_in_words
    from reports.improving import wording
    from reports.improving.lifecycle import end_improvement, outcome_of, start_improvement
    from reports.improving.work import carry_out

    confirm_coming_split(version.project)
    improvement, placed = start_improvement(version=version, spending_cap=spending_cap)
    if placed:
        warn(split_in_words(placed))
    told = set()

    def tell(so_far: "Improvement") -> None:
        if (stage := (so_far.rewrites, so_far.is_checking)) not in told:
            told.add(stage)
            warn(wording.progress(so_far))

    try:
        carry_out(improvement.pk, on_progress=tell)
    except KeyboardInterrupt:
        end_improvement(improvement, "It was stopped.")
        raise
    improvement.refresh_from_db()
    if not improvement.ended_at:
        warn(f"{version} is being improved already. Follow that on its page.")
        raise typer.Exit(BAD_INPUT)
    outcome = outcome_of(improvement)
    say(wording.improvement_text(improvement, outcome).rstrip())
    if improvement.candidate and output:
        output.write_bytes(improvement.candidate.source.encode())
        warn(f"To save it: `jurat judge add {slug} {output}`.")
    elif improvement.candidate:
        warn("To save it, open the judge's Improve tab, or give --output next time.")
    elif improvement.trouble:
        raise typer.Exit(BAD_INPUT)
    if not (outcome and outcome.gain.is_shown):
        raise typer.Exit(NOT_ENOUGH_EVIDENCE)
