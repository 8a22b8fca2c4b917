from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import Refused
from common.text import quoted
from jurat.cli.common import Slug, open_project, read_document

if TYPE_CHECKING:
    from labeling.models import RubricVersion

rubric_app = typer.Typer(
    help="Change a project's rubric, or go back to an earlier one.", no_args_is_help=True
)

Reason = Annotated[str, typer.Option(help="Why, for the record.")]
Yes = Annotated[bool, typer.Option("--yes", help="Save it even if it sends labels back.")]


@rubric_app.command()
def revise(
    slug: Slug,
    file: Annotated[Path, typer.Argument(help="The new rubric file.")],
    reason: Reason,
    rename: Annotated[
        list[str] | None, typer.Option(help="OLD=NEW: a criterion that keeps its votes. Repeatable.")
    ] = None,
    rename_label: Annotated[
        list[str] | None,
        typer.Option(help="CRITERION:OLD=NEW: a label, with its criterion's new name. Repeatable."),
    ] = None,
    new_meaning: Annotated[
        list[str] | None, typer.Option(help="A criterion that needs new votes. Repeatable.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Save a file as the rubric's next version. It first says how many labels that sends back."""
    project = open_project(slug)
    from common.files.sheets.layout import read_pairs
    from labeling.rubrics.renames import Renames
    from labeling.rubrics.versions import draft_revision

    labels: dict[str, dict[str, str]] = defaultdict(dict)
    for place, new in read_pairs(rename_label, "CRITERION:OLD=NEW"):
        criterion, colon, old = place.partition(":")
        if not colon:
            raise Refused(f"Write {quoted(f'{place}={new}')} as CRITERION:OLD=NEW.")
        labels[criterion][old] = new
    renames = Renames(dict(read_pairs(rename, "OLD=NEW")), labels)
    _save(draft_revision(project, read_document(file), new_meaning or (), renames), reason, yes)


@rubric_app.command()
def restore(
    slug: Slug,
    version: Annotated[int, typer.Argument(help="The number of the version to go back to.")],
    reason: Reason,
    yes: Yes = False,
) -> None:
    """Go back to an earlier version, and to the votes that were given under it."""
    project = open_project(slug)
    from labeling.rubrics.versions import draft_restoration

    _save(draft_restoration(project, version), reason, yes)


def _save(draft: "RubricVersion", reason: str, is_confirmed: bool) -> None:
    from labeling.rubrics.versions import effect_of, renamed_in, save_version

    for old, new in renamed_in(draft):
        print(f"{quoted(old)} becomes {quoted(new)}, and keeps its votes.")
    effect = effect_of(draft)
    print(effect)
    if effect.sent_back and not is_confirmed:
        raise Refused("Nothing was saved. To save it, add --yes.")
    save_version(draft, owner=None, reason=reason)
    print(f"The rubric is now at version {draft.number}.")
