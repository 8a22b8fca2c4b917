from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import Refused
from jurat.cli.common import say, warn
from jurat.server.boot import boot

if TYPE_CHECKING:
    from judging.models import Connection
    from judging.programs.functions import Function

ContextSize = Annotated[
    int | None, typer.Option(min=0, help="The tokens that the server can hold at once. 0 if it is not known.")
]

FunctionOption = Annotated[
    str | None, typer.Option(metavar="FILE.py:NAME", help="A Python function that judges.")
]
PythonOption = Annotated[
    str | None, typer.Option(metavar="EXE", help="The Python to run it. By default, `python`.")
]
SourceOption = Annotated[
    list[Path] | None, typer.Option("--source", help="Another file or folder that is part of it. Repeatable.")
]

connection_app = typer.Typer(help="Name the endpoints that judges may call.", no_args_is_help=True)


@connection_app.command("add")
def add(
    name: str,
    provider: Annotated[
        str, typer.Option(help="openai for OpenAI and any compatible server, anthropic, http or python.")
    ],
    base_url: Annotated[
        str | None, typer.Option(help="Such as http://localhost:8080/v1. By default, the provider's own.")
    ] = None,
    key_env: Annotated[str | None, typer.Option(help="The environment variable that holds the key.")] = None,
    context_size: ContextSize = None,
    function: FunctionOption = None,
    python: PythonOption = None,
    sources: SourceOption = None,
) -> None:
    """Add an endpoint or a function, or change one. The key stays in the environment."""
    boot()
    from judging.connections import save_connection, set_limits

    connection = save_connection(
        name=name,
        provider=provider,
        base_url=base_url,
        key_env=key_env,
        function=named_function(function, python, sources),
    )
    set_limits(name=name, context_size=context_size)
    print(f"Connection {connection.name} calls {connection.target}.")
    if not connection.has_key:
        warn(f"{connection.key_env} is not set here. Set it to the key wherever a judge is to run.")


def named_function(function: str | None, python: str | None, sources: list[Path] | None) -> "Function | None":
    from judging.programs.functions import Function

    if function is None and (python or sources):
        raise Refused("--python and --source go with --function.")
    return Function.typed(function, python, sources or ()) if function else None


@connection_app.command("test")
def try_it(name: str) -> None:
    """See that it answers: list an endpoint's models, or give a function or a service a sample case."""
    boot()
    from judging.connections import try_connection
    from judging.models import Connection

    if (connection := Connection.objects.filter(name=name).first()) is None:
        raise Refused(f"There is no connection {name}. `jurat connection list` shows them.")
    say(try_connection(connection))


@connection_app.command("limit")
def limit(
    name: str,
    concurrency: Annotated[
        int | None, typer.Option(help="Calls at a time, over all runs; 64 at first.")
    ] = None,
    requests_per_minute: Annotated[int | None, typer.Option(help="0 lifts the limit.")] = None,
    tokens_per_minute: Annotated[int | None, typer.Option(help="0 lifts the limit.")] = None,
    context_size: ContextSize = None,
) -> None:
    """Set limits that all runs on a connection share."""
    boot()
    from judging.connections import set_limits

    _describe(
        set_limits(
            name=name,
            concurrency=concurrency,
            requests_per_minute=requests_per_minute,
            tokens_per_minute=tokens_per_minute,
            context_size=context_size,
        )
    )


@connection_app.command("price")
def price(
    name: str,
    model: Annotated[str, typer.Argument(help="As judge files name it.")],
    input_price: Annotated[float, typer.Option("--input", help="For a million input tokens.")],
    output_price: Annotated[float, typer.Option("--output", help="For a million output tokens.")],
    cached_price: Annotated[
        float | None, typer.Option("--cached-input", help="For a million that the provider had cached.")
    ] = None,
) -> None:
    """Set a model's price, in any one currency, for estimates and spending caps."""
    boot()
    from judging.connections import set_price

    _describe(
        set_price(
            name=name,
            model=model,
            input_price=input_price,
            output_price=output_price,
            cached_price=cached_price,
        )
    )


@connection_app.command("list")
def list_connections() -> None:
    """Show the connections, with their limits and prices."""
    boot()
    from judging.models import Connection

    for connection in (connections := Connection.objects.order_by("name")):
        _describe(connection)
    if not connections:
        warn("There is no connection yet. Add one with `jurat connection add`.")


def _describe(connection: "Connection") -> None:
    facts = [
        f"{connection.name}: {connection.provider} at {connection.target}",
        f"key in {connection.key_env}{'' if connection.has_key else ' (not set here)'}"
        if connection.key_env
        else "no key",
        f"{connection.concurrency} at a time",
        f"{connection.requests_per_minute:,} requests a minute" if connection.requests_per_minute else "",
        f"{connection.tokens_per_minute:,} tokens a minute" if connection.tokens_per_minute else "",
        f"a context of {connection.context_size:,} tokens" if connection.context_size else "",
    ]
    print(", ".join(filter(None, facts)))
    for model, prices in sorted(connection.prices.items()):
        print(f"  {model}: {prices['input']:g} in and {prices['output']:g} out, for a million tokens")
