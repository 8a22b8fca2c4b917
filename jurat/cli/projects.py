from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import Refused
from common.text import fold, listed, quoted
from jurat.cli.common import Slug, confirm_uneven_split, open_project, read_document, warn
from jurat.server.boot import boot

if TYPE_CHECKING:
    from labeling.models import User

project_app = typer.Typer(help="Make, move and delete projects.", no_args_is_help=True)
user_app = typer.Typer(help="Add people, let them back in, and anonymise them.", no_args_is_help=True)

ServerUrl = Annotated[
    str,
    typer.Option(
        envvar="JURAT_URL", help="The address for the link. By default, where `jurat serve` last ran."
    ),
]


@project_app.command("create")
def create(
    slug: Annotated[str, typer.Argument(help="A short name for commands and addresses, such as support.")],
    rubric: Annotated[Path, typer.Option(help="The rubric file.")],
    votes: Annotated[int, typer.Option(help="Votes to collect on each case.")] = 2,
    name: Annotated[str, typer.Option(help="The name that pages show.")] = "",
    show: Annotated[
        list[str] | None, typer.Option(help="A metadata field that experts may see. Repeatable.")
    ] = None,
) -> None:
    """Make a project from a rubric file."""
    boot()
    from labeling.projects.setup import create_project

    create_project(
        slug=slug, rubric=read_document(rubric), name=name, votes_per_case=votes, shown_fields=show or []
    )
    print(f"Created project {slug}.")


@user_app.command("add")
def add_user(
    name: Annotated[str, typer.Argument(help="The name to sign in with.")],
    project: Annotated[str, typer.Option(help="The project's slug.")],
    role: Annotated[
        list[str], typer.Option(help="expert, adjudicator, owner, reviewer or viewer. Repeatable.")
    ],
    voter: Annotated[str, typer.Option(help="The imported voter who is this same person.")] = "",
    token: Annotated[bool, typer.Option("--token", help="Print a new API token, and nothing else.")] = False,
    url: ServerUrl = "",
) -> None:
    """Give a person roles. Someone with no password gets a one-time link to choose one."""
    found = open_project(project)

    from accounts.users import add_member, create_api_token
    from labeling.models import Role
    from labeling.projects.backlog import long_change
    from labeling.projects.voter_links import find_voter, link_voter, unlinked_namesake

    if unknown := [quoted(value) for value in role if fold(value) not in Role.values]:
        raise Refused(f"There is no role {listed(unknown)}. The roles are: {listed(Role.values)}.")
    with long_change(found):
        user = add_member(project=found, name=name, roles=[Role(fold(value)) for value in role])
        person = found.participants.get(user=user)
        if voter:
            link_voter(voter=find_voter(found, voter), person=person, owner=None)
    if unlinked_namesake(found, user.username):
        warn(
            "An imported voter has this name too. If they are one person, run "
            f"`jurat user link {user.username} --project {project} --voter {user.username}`."
        )
    if token:
        print(create_api_token(user))
        return
    print(f"Roles of {user.username} in {project}: {listed(person.roles)}.")
    if not user.has_usable_password():
        _print_password_link(user, url)


@user_app.command()
def link(
    name: Annotated[str, typer.Argument(help="The name that the member signs in with.")],
    project: Annotated[str, typer.Option(help="The project's slug.")],
    voter: Annotated[str, typer.Option(help="Their name in the imported files.")],
) -> None:
    """Count an imported voter's votes as a member's."""
    found = open_project(project)
    from accounts.users import find_user
    from labeling.projects.voter_links import find_voter, link_voter

    user = find_user(name)
    if user is None or (person := found.participants.filter(user=user).first()) is None:
        raise Refused(f"{quoted(name)} is not in this project. Add them with `jurat user add`.")
    link_voter(voter=find_voter(found, voter), person=person, owner=None)
    print(f"The votes of {quoted(voter)} count as those of {user.username}.")


@user_app.command()
def unlink(
    project: Annotated[str, typer.Option(help="The project's slug.")],
    voter: Annotated[str, typer.Option(help="Their name in the imported files.")],
) -> None:
    """Undo the link between an imported voter and a member."""
    found = open_project(project)
    from labeling.projects.voter_links import find_voter, unlink_voter

    unlink_voter(voter=find_voter(found, voter), owner=None)
    print(f"The voter {quoted(voter)} is linked to nobody.")


@user_app.command("reset-password")
def reset_password(
    name: Annotated[str, typer.Argument(help="The name that they sign in with.")],
    url: ServerUrl = "",
) -> None:
    """Print a one-time link to choose a new password. The old one works until they do."""
    boot()
    from accounts.users import find_user

    user = find_user(name)
    if user is None:
        raise Refused(f"There is no user {quoted(name)}. Add one with `jurat user add`.")
    _print_password_link(user, url)


def _print_password_link(user: "User", url: str) -> None:
    from accounts.passwords import password_link
    from jurat.server.home import last_address, open_home

    url = url or last_address(open_home())
    print(f"Send them this one-time link to choose a password: {url.rstrip('/')}{password_link(user)}")


def split(
    slug: Slug,
    seed: Annotated[int, typer.Option(help="The same seed and cases give the same split.")],
    test: Annotated[float, typer.Option(help="The share of cases for test.")] = 0.5,
    reserve: Annotated[float, typer.Option(help="The share set aside for a later test split.")] = 0,
    by: Annotated[
        list[str] | None, typer.Option(help="A metadata field to balance, beside the label. Repeatable.")
    ] = None,
) -> None:
    """Split the cases into dev and test, keeping groups and duplicates together."""
    project = open_project(slug)
    from judging.runs.split_first import UnevenSplit, draw_split
    from judging.verdicts.showings import count_seen_test_cases
    from labeling.models import Case
    from labeling.splits.placing import split_sizes, standing_splits

    draw = partial(draw_split, project=project, test=test, reserve=reserve, seed=seed, by=by or [])
    try:
        placed = draw(allow_uneven=False)
    except UnevenSplit as uneven:
        confirm_uneven_split(str(uneven))
        placed = draw()
    sizes = split_sizes(project)
    totals = listed(f"{sizes[name]:,} {name}" for name in Case.Split.values if name in sizes)
    print(f"Cases placed: {placed:,}. The project has {totals}.")
    if not placed:
        seeds = standing_splits(project).values_list("seed", flat=True)
        warn(f"They were split already, with the seed {listed(map(str, seeds))}.")
    if seen := count_seen_test_cases(project):
        warn(
            f"Test cases whose verdicts could be seen before the split: {seen:,}. "
            "They are no fresh test for a judge tuned on them."
        )


def unsplit(
    slug: Slug, reason: Annotated[str, typer.Option(help="Why. It stays on the Split page.")]
) -> None:
    """Undo the latest split, unless an exam has used its test cases."""
    project = open_project(slug)
    from judging.runs.split_undo import undo_split

    undone = undo_split(project=project, reason=reason)
    print(f"Cases that have no split again: {undone.freed:,}.")
    if undone.kept:
        print(f"Cases that stay in dev, as a judge has met them or their group: {undone.kept:,}.")


def lock(
    slug: Slug,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Move used test cases to dev, and lock the rest with the reserve.")
    ] = False,
    keep_reserve: Annotated[
        bool, typer.Option("--keep-reserve", help="With --fresh: leave the reserve.")
    ] = False,
) -> None:
    """Take a hashed snapshot of the labelled test cases."""
    project = open_project(slug)
    from labeling.splits.locks import lock_test_split
    from reports.exams.fresh_lock import lock_fresh_cases

    taken = (
        lock_fresh_cases(project=project, use_reserve=not keep_reserve)
        if fresh
        else lock_test_split(project=project)
    )
    print(f"Lock {taken.number} holds {len(taken.cases):,} of the test cases: {taken.digest}")
    if taken.left_out:
        ids = listed(map(quoted, taken.left_out[:10])) + (", ..." if len(taken.left_out) > 10 else "")
        warn(f"Left out, as they have no label yet: {len(taken.left_out):,} ({ids}).")
