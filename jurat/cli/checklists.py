"""Adding a judge through the checklist's review, and the lab."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import Refused
from jurat.cli.common import (
    BUDGET_FAILS,
    NOT_ENOUGH_EVIDENCE,
    JudgeName,
    Slug,
    open_judge,
    open_project,
    read_document,
    read_table,
    say,
    warn,
)
from jurat.cli.progress import Concurrency, SpendingCap, carry_out

if TYPE_CHECKING:
    from judging.checklist.edit_review import EditReview
    from judging.models import JudgeVersion

Items = list[str] | None
OtherConnection = Annotated[str | None, typer.Option("--connection", help="By default, the judge's own.")]
OtherModel = Annotated[str | None, typer.Option("--model", help="By default, the judge's own.")]


class LabFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def add(
    slug: Slug,
    file: Annotated[Path, typer.Argument(help="The judge file.")],
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Confirm a change of the checklist's rule.")
    ] = False,
    accepted_only: Annotated[
        bool, typer.Option("--accepted-only", help="Leave out the changes that the review refuses.")
    ] = False,
    override: Annotated[str | None, typer.Option(help="Override the review, for this reason.")] = None,
    verdicts: Annotated[
        Path | None, typer.Option(help="An imported judge's answers to its new items.")
    ] = None,
    concurrency: Concurrency = None,
    spending_cap: SpendingCap = None,
) -> None:
    """Add a judge, or its next version. A changed checklist goes through the review."""
    if accepted_only and override is not None:
        raise Refused("Give --accepted-only or --override, not both.")
    project = open_project(slug)
    from judging.checklist.consent import Consent, Stopped
    from judging.checklist.edit_review import review_edit
    from judging.judges.provable import what_labels_could_prove
    from judging.judges.versions import add_judge, draft_version
    from judging.verdicts.imports import import_item_verdicts
    from judging.verdicts.results import verdicts_of
    from reports.lab.text import review_text

    document = read_document(file)
    draft = draft_version(project, document)
    if len(provable := what_labels_could_prove(project, draft.definition.budgets)) > 1:
        warn(" ".join(provable))
    if verdicts:
        import_item_verdicts(draft=draft, file=read_table(verdicts))
    elif override is None and draft.kind.is_called:
        _judge_new_items(draft, concurrency, spending_cap)
    if review := review_edit(draft, overriding=override is not None):
        say(review_text(review))
    try:
        consent = Consent(confirm=confirm, override=override, accepted_only=accepted_only)
        version, created = add_judge(project=project, file=document, consent=consent)
    except Stopped as stopped:
        warn("Nothing was saved. " + _ways_on(stopped.review))
        raise typer.Exit(BUDGET_FAILS if stopped.review.refused else NOT_ENOUGH_EVIDENCE) from None
    print(f"Added {version}." if created else f"No change from {version}.")
    if created and version.number > 1:
        kept = verdicts_of(version).count()
        warn(
            f"It reuses {kept:,} stored verdicts."
            if kept
            else "It has no verdicts yet: run it, or import them."
        )


def _judge_new_items(draft: "JudgeVersion", concurrency: int | None, spending_cap: float | None) -> None:
    """The cap is for all of them together."""
    from judging.checklist.edit_review import review_edit
    from judging.checklist.trials import plan_of, store_trial, trial_of

    review = review_edit(draft)
    for step in review.steps if review else ():
        if step.lacks_answers:
            warn(f"Judging {step.change.item} alone, on the labelled dev cases.")
            run = carry_out(
                plan_of(store_trial(trial_of(draft, step.change.item))), concurrency, spending_cap
            )
            if run and spending_cap:
                spending_cap -= run.spent


def _ways_on(review: "EditReview") -> str:
    ways = {
        "Give the new items' answers with --verdicts.": review.needs_answers
        and not review.draft.kind.is_called,
        "Confirm the rule with --confirm.": review.needs_confirming,
        "Keep the rest with --accepted-only.": 0 < len(review.stopped) < len(review.steps),
        "To save it all the same, give a reason with --override.": review.stopped,
    }
    return " ".join(way for way, applies in ways.items() if applies)


def show(slug: Slug, name: JudgeName) -> None:
    """Print a version's judge file."""
    say(open_judge(slug, name).source.rstrip("\r\n").replace("\r\n", "\n"))


def lab(
    slug: Slug,
    name: JudgeName,
    off: Annotated[Items, typer.Option(help="What if this item were switched off?")] = None,
    critical: Annotated[Items, typer.Option(help="What if this item were critical?")] = None,
    max_failures: Annotated[int | None, typer.Option(min=0, help="What if so many items could fail?")] = None,
    format_name: Annotated[
        LabFormat, typer.Option("--format", case_sensitive=False, help="For standard output.")
    ] = LabFormat.TEXT,
) -> None:
    """Show what each item of a checklist does on the labelled dev cases. It makes no call."""
    version = open_judge(slug, name)
    from reports.lab.text import lab_text
    from reports.lab.what_if import lab_as_data, what_if

    found = what_if(version, off=off or (), critical=critical or (), max_failures=max_failures)
    if format_name == LabFormat.TEXT:
        say(lab_text(found).rstrip())
    else:
        say(json.dumps(lab_as_data(found), indent=2))


def audit(slug: Slug, name: JudgeName, connection: OtherConnection = None, model: OtherModel = None) -> None:
    """Ask a model whether the task really requires each item."""
    _consult(slug, name, "audit", connection, model)


def propose(
    slug: Slug, name: JudgeName, connection: OtherConnection = None, model: OtherModel = None
) -> None:
    """Ask a model for edits, from the dev disagreements. They wait in the lab for an owner."""
    _consult(slug, name, "proposals", connection, model)


def _consult(slug: str, name: str, kind: str, connection: str | None, model: str | None) -> None:
    version = open_judge(slug, name)
    from judging.checklist.model_advice import consult, prepare_consultation
    from judging.models import Consultation
    from reports.lab.text import consultation_text

    asked = prepare_consultation(
        version=version, kind=Consultation.Kind(kind), connection=connection, model=model
    )
    consult(asked.pk)
    asked.refresh_from_db()
    if asked.trouble:
        raise Refused(asked.trouble)
    say(consultation_text(asked).rstrip())
