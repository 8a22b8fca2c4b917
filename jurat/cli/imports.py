from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.files.sheets.layout import Layout
from common.text import listed
from jurat.cli.common import Slug, open_project, read_table, say, warn

if TYPE_CHECKING:
    from labeling.models import Project

import_app = typer.Typer(help="Import a file, all or nothing.", no_args_is_help=True)

File = Annotated[
    Path, typer.Argument(help="A CSV, TSV, XLSX, JSON or JSON Lines file, or a zip of one with its images.")
]
_MAP_HELP = "Read a field from a column of another name, or a dotted path into one. Repeatable."
Maps = Annotated[list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help=_MAP_HELP)]
SheetMaps = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help=f"{_MAP_HELP} FIELD may be vote, label, verdict, score or explanation, "
        "or say more: vote:PERSON:CRITERION, label:CRITERION.",
    ),
]
Words = Annotated[
    list[str] | None,
    typer.Option("--word", metavar="WORD=MEANING", help="What a word means, such as Oui=accept. Repeatable."),
]
Threshold = Annotated[str, typer.Option(metavar="SCORE", help="From which a judge's score accepts.")]
LowerIsBetter = Annotated[
    bool, typer.Option("--lower-is-better", help="A score accepts up to the threshold.")
]
Correct = Annotated[bool, typer.Option("--correct", help="Rows that differ correct the stored cases.")]
Judge = Annotated[str, typer.Option(help="A name for the file's judge, in place of its column's.")]


@import_app.command()
def cases(
    slug: Slug,
    file: File,
    maps: SheetMaps = None,
    words: Words = None,
    judge: Judge = "",
    threshold: Threshold = "",
    lower_is_better: LowerIsBetter = False,
    correct: Correct = False,
) -> None:
    """Import the answers or traces to be judged, or another tool's export with all that it holds."""
    layout = Layout.typed(maps, words, judge=judge, threshold=threshold, lower_is_better=lower_is_better)
    _import(open_project(slug), "cases", file, replace(layout, corrects=correct))


@import_app.command()
def sheet(
    slug: Slug,
    file: File,
    maps: SheetMaps = None,
    words: Words = None,
    judge: Judge = "",
    threshold: Threshold = "",
    lower_is_better: LowerIsBetter = False,
    correct: Correct = False,
) -> None:
    """Import one row per answer, with people's votes, the final label and the judge's verdict beside it."""
    project = open_project(slug)
    from labeling.imports.column_roles import guess_layout, sample_of

    table, given = (
        read_table(file),
        Layout.typed(maps, words, judge=judge, threshold=threshold, lower_is_better=lower_is_better),
    )
    sample = sample_of(table, pairwise=project.rubric.is_pairwise, named=given.columns)
    layout, notes = guess_layout(sample, project.rubric, given)
    for note in notes:
        warn(table.problem(None, note))
    _import(project, "cases", file, replace(layout, corrects=correct))


@import_app.command()
def votes(slug: Slug, file: File, maps: Maps = None, words: Words = None) -> None:
    """Import votes that people cast elsewhere."""
    _import(open_project(slug), "votes", file, Layout.typed(maps, words, is_sheet=False))


@import_app.command()
def labels(slug: Slug, file: File, maps: Maps = None, words: Words = None) -> None:
    """Import final labels. Each settles its case, whatever the votes."""
    _import(open_project(slug), "labels", file, Layout.typed(maps, words, is_sheet=False))


@import_app.command()
def verdicts(
    slug: Slug,
    file: File,
    judge: Annotated[str, typer.Option(help="The judge that gave them. A new name adds a judge.")],
    maps: Maps = None,
    words: Words = None,
    threshold: Threshold = "",
    lower_is_better: LowerIsBetter = False,
) -> None:
    """Import verdicts that a judge gave elsewhere."""
    layout = Layout.typed(
        maps, words, judge=judge, threshold=threshold, lower_is_better=lower_is_better, is_sheet=False
    )
    _import(open_project(slug), "verdicts", file, layout)


@import_app.command("list")
def list_imports(slug: Slug) -> None:
    """List the imports so far, by number."""
    project = open_project(slug)
    from transfer.imports.undo import imports_of

    for number, one in enumerate(imports_of(project), 1):
        undone = " (undone)" if one.undone else ""
        say(f"{number}  {one.touched_at:%Y-%m-%d %H:%M} UTC  {one.kind} from {one.file_name}{undone}")


@import_app.command()
def undo(
    slug: Slug,
    number: Annotated[int, typer.Argument(help="As `jurat import list` gives it.")],
    reason: Annotated[str, typer.Option(help="Kept on the record.")],
) -> None:
    """Withdraw an import's cases, and stop counting its votes, labels and verdicts."""
    project = open_project(slug)
    from transfer.imports.undo import find_import, undo_import

    record = find_import(project, number)
    undo_import(record=record, reason=reason)
    say(f"The import of {record.file_name} is undone.")


def _import(project: "Project", kind: str, file: Path, layout: Layout) -> None:
    from labeling.visibility import is_split
    from transfer.imports.tables import import_table

    imported = import_table(project=project, kind=kind, file=read_table(file), layout=layout)
    for name, part in {kind: imported, **imported.beside}.items():
        already = f" Already there: {part.unchanged:,}." if part.unchanged else ""
        print(f"{name.capitalize()} imported: {part.added:,}.{already}")
    if "verdicts" in imported.beside:
        say(f"Judges: {listed(imported.judges)}.")
    for note in imported.notes:
        warn(f"{file}: {note}")
    if imported.judges and not is_split(project):
        warn("Run `jurat split` before `jurat report`: a case whose verdict is shown first is no fresh test.")
