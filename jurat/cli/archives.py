"""Moving a whole project to another server."""

from pathlib import Path
from typing import Annotated

import typer

from common.errors import Refused
from common.text import listed, quoted
from jurat.cli.common import Slug, open_project, say, warn
from jurat.cli.output import PRIVATE, draft_of
from jurat.server.boot import boot


def export_archive(
    slug: Slug, output: Annotated[Path, typer.Option(help="The file to write, such as support.zip.")]
) -> None:
    """Write the whole project, with its history, to one archive."""
    project = open_project(slug)
    from transfer.archive.packing import export_project

    with draft_of(output, mode=PRIVATE) as draft, draft.open("wb") as stream:
        counts = export_project(project=project, stream=stream)
    totals = listed(f"{name}: {counts[name]:,}" for name in ("cases", "votes", "verdicts"))
    print(f"Exported {slug} to {output} ({totals}).")
    warn("It holds hidden votes and test verdicts. Keep it from those who label cases or tune judges.")


def import_archive(
    file: Annotated[Path, typer.Argument(help="A file that `jurat project export` wrote.")],
    slug: Annotated[str, typer.Option(help="In place of the one that it had.")] = "",
    same_people: Annotated[
        bool, typer.Option("--same-people", help="An account here is the archive's person of that name.")
    ] = False,
    person: Annotated[
        list[str] | None, typer.Option(metavar="NAME=ACCOUNT", help="The account for a person. Repeatable.")
    ] = None,
) -> None:
    """Make a project from an archive, all or nothing."""
    chosen = {}
    for text in person or []:
        name, _equals, account = (part.strip() for part in text.partition("="))
        if not (name and account) or name in chosen:
            raise Refused(f"--person takes NAME=ACCOUNT, once for a name, not {quoted(text)}.")
        chosen[name] = account
    boot()
    from transfer.archive.people import Accounts
    from transfer.archive.unpacking import import_project

    arrival = import_project(path=file, slug=slug, accounts=Accounts(chosen, same_people))
    print(f"Imported project {arrival.project.slug}.")
    if waiting := [user.username for user in arrival.members if not user.has_usable_password()]:
        say(f"These have no password yet: {listed(waiting)}. `jurat user reset-password NAME` prints a link.")
    for note in arrival.notes:
        warn(note)
