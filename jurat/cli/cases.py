"""Withdrawing, restoring and erasing cases."""

from typing import TYPE_CHECKING, Annotated

import typer

from jurat.cli.common import Slug, open_project, warn

if TYPE_CHECKING:
    from labeling.models import Project

case_app = typer.Typer(help="Withdraw, restore or erase cases.", no_args_is_help=True)

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="The cases' ids.")]
Reason = Annotated[str, typer.Option(help="Kept on the record.")]
OfEvaluation = Annotated[
    int | None, typer.Option("--evaluation", metavar="N", help="The cases are this evaluation's.")
]
OfWatch = Annotated[str | None, typer.Option("--watch", metavar="NAME", help="The cases are this watch's.")]


@case_app.command()
def withdraw(
    slug: Slug, ids: Ids, reason: Reason, evaluation: OfEvaluation = None, watch: OfWatch = None
) -> None:
    """Leave cases out of queues, figures and exports. A mistake in an exam or evaluation still counts."""
    project = open_project(slug)
    from labeling.cases.mending import withdraw_cases

    count = withdraw_cases(project=project, case_ids=_keys(project, ids, evaluation, watch), reason=reason)
    print(f"Cases withdrawn: {count:,}.")


@case_app.command()
def restore(
    slug: Slug, ids: Ids, reason: Reason, evaluation: OfEvaluation = None, watch: OfWatch = None
) -> None:
    """Bring withdrawn cases back, with their votes and verdicts."""
    project = open_project(slug)
    from labeling.cases.mending import restore_cases

    count = restore_cases(project=project, case_ids=_keys(project, ids, evaluation, watch), reason=reason)
    print(f"Cases restored: {count:,}.")


@case_app.command()
def erase(
    slug: Slug,
    case_id: Annotated[str, typer.Argument(metavar="ID", help="The case's id.")],
    confirm: Annotated[str, typer.Option(metavar="ID", help="The id again. This cannot be undone.")],
    reason: Reason,
    evaluation: OfEvaluation = None,
    watch: OfWatch = None,
) -> None:
    """Remove a case's text for good, wherever it was copied. Its votes and hashes stay."""
    project = open_project(slug)
    from transfer.erasure.erase_case import erase_named

    erased = erase_named(
        project=project, case_id=case_id, evaluation=evaluation, watch=watch, confirm=confirm, reason=reason
    )
    print("The case's text is erased.")
    for note in erased.notes():
        warn(note)


def _keys(project: "Project", ids: list[str], evaluation: int | None, watch: str | None) -> list[int]:
    from releases.mendable import keys_named

    return keys_named(project, ids, evaluation=evaluation, watch=watch)
