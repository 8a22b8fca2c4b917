"""A frozen judge on live traffic."""

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from jurat.cli.common import BUDGET_FAILS, Slug, open_judge, open_project, say, warn

if TYPE_CHECKING:
    from releases.models import Watch

watch_app = typer.Typer(help="Keep a frozen judge on live traffic, with an alarm.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The watch's name.")]
Sample = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Of the traffic, to judge. At first 1; 0 judges none.")
]
Audit = Annotated[
    int | None, typer.Option(metavar="PER_WEEK", help="Cases for people to label. At first 30.")
]
Cap = Annotated[
    float | None, typer.Option("--max-cost", help="For a day. At first 10, if the model has a price.")
]
Reviews = Annotated[int | None, typer.Option(help="The most cases that may wait for reviewers. At first 20.")]
JUDGE_HELP = "A frozen judge: NAME, or NAME@2 for its second version."
LIMIT_HELP = "The limit on bad answers among the accepted, such as 0.05."


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


@watch_app.command()
def add(
    slug: Slug,
    name: Name,
    judge: Annotated[str, typer.Option(help=JUDGE_HELP)],
    escape_rate: Annotated[float, typer.Option(help=LIMIT_HELP)],
    sample: Sample = None,
    audit: Audit = None,
    daily_cap: Cap = None,
    reviews: Reviews = None,
) -> None:
    """Add a watch. The server takes its traffic, and does its work."""
    version = open_judge(slug, judge)
    from releases.watches.lifecycle import Settings, add_watch, has_prices

    settings = Settings(name=name, sample=sample, audit=audit, daily_cap=daily_cap, reviews=reviews)
    watch = add_watch(version=version, limit=escape_rate, settings=settings)
    print(f"Added the watch {watch.name}. Its address is /api/v1/projects/{slug}/watches/{watch.name}/.")
    if audit is None and not watch.audit:
        warn("Too few experts for an audit, so the alarm cannot sound. Invite them, and set --audit.")
    if watch.sample and not has_prices(version):
        warn("Jurat cannot see what this judge spends, so no spending cap holds it back.")


@watch_app.command()
def show(
    slug: Slug, name: Name, output_format: Annotated[Format, typer.Option("--format")] = Format.TEXT
) -> None:
    """Say whether it is still fine. Exits 1 while its alarm sounds."""
    watch = _open(slug, name)
    from releases.watches.report import watch_report
    from releases.watches.text import watch_text

    report = watch_report(watch, with_trouble=True)
    say(
        json.dumps(report.as_dict(), indent=2)
        if output_format == Format.JSON
        else watch_text(report).rstrip()
    )
    raise typer.Exit(BUDGET_FAILS if report.alarm else 0)


@watch_app.command("set")
def change(
    slug: Slug,
    name: Name,
    sample: Sample = None,
    audit: Audit = None,
    daily_cap: Cap = None,
    reviews: Reviews = None,
) -> None:
    """Change how much a watch does. Its alarm counts on."""
    watch = _open(slug, name)
    from releases.watches.lifecycle import Settings, change_watch

    change_watch(
        watch=watch, settings=Settings(sample=sample, audit=audit, daily_cap=daily_cap, reviews=reviews)
    )
    print("The settings are saved.")


@watch_app.command()
def restart(
    slug: Slug,
    name: Name,
    judge: Annotated[str | None, typer.Option(help=JUDGE_HELP)] = None,
    escape_rate: Annotated[float | None, typer.Option(help=LIMIT_HELP)] = None,
    reason: Annotated[str, typer.Option(help="Kept on the record. A newly frozen judge needs none.")] = "",
) -> None:
    """Start a watch afresh, which ends its alarm."""
    watch, version = _open(slug, name), open_judge(slug, judge) if judge else None
    from releases.watches.lifecycle import restart_watch

    start = restart_watch(watch=watch, version=version, limit=escape_rate, reason=reason)
    print(f"The watch has started afresh, with {start.version}.")


def _open(slug: str, name: str) -> "Watch":
    project = open_project(slug)
    from releases.watches.lifecycle import find_watch

    return find_watch(project, name)
