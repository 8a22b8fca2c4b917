"""Prints the manual's command reference, from the commands themselves. `make docs` saves it."""

from collections.abc import Iterator
from typing import Any, get_args

import typer
from typer.core import TyperGroup

from jurat.cli import app
from jurat.cli.common import (
    BAD_INPUT,
    BUDGET_FAILS,
    CRASHED,
    INTERRUPTED,
    NOT_ENOUGH_EVIDENCE,
    PIPE_CLOSED,
    JudgeName,
    Slug,
)

EXPLAINED_ONCE = [get_args(argument)[1].help for argument in (Slug, JudgeName)]

OPENING = f"""\
<!-- Written by `make docs`. Edit the commands' help, or jurat/cli/reference.py. -->

# Commands

Look up a command and its options here, or with `--help`. `jurat --version` prints the version. Results go to
standard output, and progress and warnings to standard error.

`SLUG` is a project's short name. A judge's name means its latest version, and `NAME@2` means its second.

## Exit statuses

| Status | Meaning |
|---|---|
| 0 | The command is done, and every declared budget passes |
| {BUDGET_FAILS} | A budget or gate fails, a manifest fails its check, a judge is stale, or an edit to a \
checklist is refused. An error never gives this status |
| {BAD_INPUT} | The input or usage is bad, or a port, folder or database cannot be used, and nothing was \
stored. A run or an exam that stops early also gives it, and keeps its verdicts |
| {NOT_ENOUGH_EVIDENCE} | There is not enough evidence, or Jurat is waiting for people |
| {CRASHED} | Jurat crashed |
| {INTERRUPTED} | The command was interrupted. A server that is already running exits 0 instead |
| {PIPE_CLOSED} | The reader closed the pipe, as `head` does |

Only `calibrate`, `report`, `exam`, `freeze`, `gate`, `judge add`, and `evaluation add`, `resume` and `show`
give 1 or 3. `verify` can give 1. Any command can give the other statuses.
"""


def command_reference() -> str:
    # Typer keeps the classes of its commands and parameters private, so they are Any here.
    commands = sorted(_commands(typer.main.get_command(app), "jurat"), key=lambda named: named[0])
    return "\n".join([OPENING, *(_section(name, command) for name, command in commands)])


def _commands(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(command, TyperGroup):
        yield name, command
        return
    for word, inner in command.commands.items():
        yield from _commands(inner, f"{name} {word}")


def _section(name: str, command: Any) -> str:
    context = typer.Context(command)
    usage, entries = [name], []
    for parameter in command.params:
        shown, meaning = parameter.get_help_record(context)
        if parameter.param_type_name == "argument":
            word = parameter.name.upper()
            usage.append(word if parameter.required else f"[{word}]")
            if not parameter.help or parameter.help in EXPLAINED_ONCE:
                continue
            shown, meaning = shown.replace(parameter.name, word, 1), parameter.help
        entries.append(f"- `{shown}`: {_one_line(meaning)}")
    paragraphs = [f"## {name}", _one_line(command.help), f"    {' '.join(usage)}", "\n".join(entries)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    print(command_reference(), end="")
