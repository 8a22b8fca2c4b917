from typing import TYPE_CHECKING, Annotated

import typer

from jurat.cli.common import open_project, say, warn
from jurat.server.boot import boot

if TYPE_CHECKING:
    from labeling.models import Webhook

webhook_app = typer.Typer(
    help="Name the addresses that are told when something needs people.", no_args_is_help=True
)


@webhook_app.command()
def add(
    name: str,
    url: Annotated[
        str,
        typer.Option(
            prompt="Address",
            hide_input=True,
            help="Left out, it is asked for, and stays out of your shell's history.",
        ),
    ],
    slack: Annotated[
        bool,
        typer.Option("--slack", help="Send a message for Slack, not JSON. Implied by Slack's own addresses."),
    ] = False,
    project: Annotated[str | None, typer.Option(metavar="SLUG", help="Tell of this project only.")] = None,
    events: Annotated[
        list[str] | None,
        typer.Option("--event", help="Tell of this event only, such as watch.alarm. Repeatable."),
    ] = None,
) -> None:
    """Add an address. For JSON, this prints the signing secret, which is not shown again."""
    boot()
    from accounts.webhooks.addresses import add_webhook

    webhook, secret = add_webhook(
        name=name,
        url=url,
        format="slack" if slack else "json",
        project=None if project is None else open_project(project),
        kinds=events or (),
    )
    warn(_described(webhook))
    if webhook.format == webhook.Format.JSON:
        warn("Your program checks each message with this secret. It is not shown again.")
        print(secret)


@webhook_app.command("list")
def list_webhooks() -> None:
    """Show the webhooks. Of an address, only the host is ever shown."""
    boot()
    from accounts.webhooks.addresses import all_webhooks

    for webhook in (webhooks := all_webhooks()):
        say(_described(webhook))
    if not webhooks:
        warn("There is no webhook yet. Add one with `jurat webhook add`.")


@webhook_app.command("test")
def try_it(name: str) -> None:
    """Send a test now. If it is taken, a webhook that was turned off is on again."""
    boot()
    from accounts.webhooks.addresses import find_webhook, try_webhook

    say(try_webhook(find_webhook(name)))


@webhook_app.command()
def log(name: str) -> None:
    """Show the deliveries of the last 30 days, the newest first."""
    boot()
    from accounts.webhooks.addresses import find_webhook
    from accounts.webhooks.deliveries import log_of

    for one in (deliveries := log_of(find_webhook(name))):
        told = f"{one.created_at:%Y-%m-%d %H:%M} UTC  {one.project.slug}  {one.kind}"
        say(f"{told}  {one.get_state_display()}, attempts: {one.attempts}. {one.result}".rstrip())
    if not deliveries:
        warn("There has been nothing to tell.")


@webhook_app.command()
def remove(name: str) -> None:
    """Remove a webhook, with its log and whatever still waits for it."""
    boot()
    from accounts.webhooks.addresses import find_webhook

    find_webhook(name).delete()
    say(f"Webhook {name} is removed.")


def _described(webhook: "Webhook") -> str:
    events = ", ".join(webhook.kinds) or "every event"
    place = webhook.project.slug if webhook.project else "every project"
    off = " (off, since it answered 410)" if webhook.is_off else ""
    return f"{webhook.name}: {webhook.format} to {webhook.host}, for {events} in {place}{off}"
