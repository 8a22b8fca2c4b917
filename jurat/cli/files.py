from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jurat.cli.common import Slug, open_project, read_table, warn
from labeling.errors import Refused
from labeling.words import quoted

if TYPE_CHECKING:
    from labeling.imports.base import Imported

import_app = typer.Typer(help="Import a CSV or JSON Lines file, all or nothing.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(help="A CSV, TSV, JSON or JSON Lines file.")]
Maps = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="FIELD=COLUMN", help="Read a field from a column of another name. Repeatable."
    ),
]


@import_app.command()
def cases(slug: Slug, file: File, maps: Maps = None) -> None:
    """Import the answers to be labelled and judged."""
    project = open_project(slug)
    from labeling.imports.cases import CaseImporter

    _summarise("Cases", file, CaseImporter(project, read_table(file), _mapping(maps)).run())


@import_app.command()
def votes(slug: Slug, file: File, maps: Maps = None) -> None:
    """Import votes that people cast elsewhere."""
    project = open_project(slug)
    from labeling.imports.judgements import VoteImporter

    _summarise("Votes", file, VoteImporter(project, read_table(file), _mapping(maps)).run())


@import_app.command()
def labels(slug: Slug, file: File, maps: Maps = None) -> None:
    """Import final labels. Each settles its case, whatever the votes."""
    project = open_project(slug)
    from labeling.imports.judgements import LabelImporter

    _summarise("Labels", file, LabelImporter(project, read_table(file), _mapping(maps)).run())


@import_app.command()
def verdicts(
    slug: Slug,
    file: File,
    judge: Annotated[str, typer.Option(help="The judge that gave them. A new name adds a judge.")],
    maps: Maps = None,
) -> None:
    """Import verdicts that a judge gave elsewhere."""
    project = open_project(slug)
    from judging.imports import import_verdicts

    imported = import_verdicts(project=project, file=read_table(file), judge=judge, mapping=_mapping(maps))
    _summarise("Verdicts", file, imported)


def _mapping(maps: list[str] | None) -> dict[str, str]:
    mapping = {}
    for text in maps or []:
        field, _equals, column = text.partition("=")
        if not field.strip() or not column.strip() or field in mapping:
            raise Refused(f"--map takes FIELD=COLUMN, once for a field, not {quoted(text)}.")
        mapping[field] = column
    return mapping


def _summarise(what: str, file: Path, imported: "Imported") -> None:
    already = f" Already there: {imported.unchanged:,}." if imported.unchanged else ""
    print(f"{what} imported: {imported.added:,}.{already}")
    for note in imported.notes:
        warn(f"{file}: {note}")
