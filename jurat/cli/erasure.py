"""Taking a whole project, or a person's name, out of history."""

from typing import Annotated

import typer

from common.errors import Refused
from common.text import listed
from jurat.cli.common import Slug, open_project, say, warn
from jurat.server.boot import boot


def delete(
    slug: Slug,
    confirm: Annotated[str, typer.Option(metavar="SLUG", help="The slug again. This cannot be undone.")],
    reason: Annotated[str, typer.Option(help="Kept on the record, with the slug and the time.")],
) -> None:
    """Delete a project with all of its history."""
    boot()
    from labeling.projects.setup import find_project_at_once
    from transfer.erasure.delete_project import delete_project, remove_rows

    project = find_project_at_once(slug)
    delete_project(project=project, confirm=confirm, reason=reason)
    remove_rows(project.pk)
    print(f"Deleted project {slug}.")


def deleted() -> None:
    """List the projects that have been deleted: when, by whom and why."""
    boot()
    from labeling.models import Tombstone

    for one in Tombstone.objects.exclude(slug="").select_related("deleted_by").order_by("pk"):
        who = one.deleted_by.username if one.deleted_by else "the operator"
        say(f"{one.created_at:%Y-%m-%d %H:%M} UTC  {one.slug}, by {who}: {' '.join(one.reason.split())}")


def anonymise(
    name: Annotated[str, typer.Argument(help="An account's name, or an imported voter's.")],
    confirm: Annotated[str, typer.Option(metavar="NAME", help="The name again. This cannot be undone.")],
    project: Annotated[str, typer.Option(help="Only there, for an imported voter with a namesake.")] = "",
) -> None:
    """Remove a person's account and name. Their votes and rulings stay, under an alias."""
    if confirm != name:
        raise Refused("Nothing was changed. To confirm, give the same name to --confirm.")
    only_in = open_project(project) if project else None
    if not only_in:
        boot()
    from transfer.erasure import anonymise as anonymity

    done = anonymity.anonymise(name, only_in=only_in)
    print(f"They are now {done.alias}" + (f" in {listed(done.projects)}." if done.projects else "."))
    if done.mentions:
        warn("The name also occurs in text that people typed or imported, which history keeps as it is:")
    for (slug, place), count in done.mentions.items():
        warn(f"  {slug}, {place}: {count:,}")
