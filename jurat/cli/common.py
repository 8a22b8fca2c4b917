import re
import sys
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from common.errors import Refused
from jurat.server.boot import boot

if TYPE_CHECKING:
    from common.files.source_file import TextFile
    from judging.models import JudgeVersion
    from labeling.models import Project

BUDGET_FAILS = 1
BAD_INPUT = 2
NOT_ENOUGH_EVIDENCE = 3
CRASHED = 70
INTERRUPTED = 130
PIPE_CLOSED = 141

Slug = Annotated[str, typer.Argument(help="The project's slug.")]
JudgeName = Annotated[str, typer.Argument(help="The judge's name, or NAME@2 for its second version.")]


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    HTML = "html"


class Language(StrEnum):
    """Those of the setting LANGUAGES, which cannot be read before a command has chosen its settings."""

    ENGLISH = "en"
    RUSSIAN = "ru"
    CHINESE = "zh-hans"


LanguageOption = Annotated[Language, typer.Option(case_sensitive=False, help="For the HTML report alone.")]
HtmlFile = Annotated[Path | None, typer.Option("--html", help="Also write the HTML report here.")]


def check_outputs(paths: list[Path | None], *, inputs: list[Path | None]) -> None:
    """Before any call is paid for."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, paths):
        if path.is_dir() or not path.parent.is_dir():
            raise Refused(f"{path}: cannot be written, as it is a folder or its folder does not exist")
        if path.resolve() in taken:
            raise Refused(f"{path}: this file is named twice, and would be overwritten")
        taken.add(path.resolve())


def language_for(format_name: str, language: Language) -> AbstractContextManager[None]:
    """Around the rendering of a report. Scripts read the other formats, so those stay in English."""
    from django.utils import translation

    return translation.override(language.value if format_name == Format.HTML else Language.ENGLISH.value)


def exit_for(outcome: str | None) -> NoReturn:
    """None is a result with no budget to meet."""
    raise typer.Exit({"fail": BUDGET_FAILS, "not_enough_evidence": NOT_ENOUGH_EVIDENCE}.get(outcome or "", 0))


def warn(message: str) -> None:
    print(_harmless(message), file=sys.stderr)


def say(text: str) -> None:
    """For a result that holds users' or a model's text."""
    sys.stdout.flush()
    sys.stdout.buffer.write(f"{_harmless(text)}\n".encode())


def _harmless(text: str) -> str:
    """A control character could move the cursor, or rewrite what is on the screen."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)


def open_project(slug: str) -> "Project":
    boot()
    from labeling.projects.setup import find_project

    return find_project(slug)


def open_judge(slug: str, name: str) -> "JudgeVersion":
    project = open_project(slug)
    from judging.judges.versions import find_version

    return find_version(project, name)


def read_table(path: Path) -> "TextFile":
    from common.files.source_file import TextFile

    return TextFile.read(path)


def read_document(path: Path) -> "TextFile":
    from common.files.source_file import MAX_DOCUMENT_BYTES, TextFile

    file = TextFile.read(path, limit=MAX_DOCUMENT_BYTES)
    if file.encoding_note:
        warn(file.problem(None, file.encoding_note))
    return file


def offer_to_split(*versions: "JudgeVersion") -> None:
    """Before the first showing of verdicts on cases that have no split. A script is told, and goes on."""
    from judging.runs.split_first import split_unsplit_cases
    from judging.verdicts.showings import cases_spent_by_showing
    from judging.wording import cost_of_all_cases, split_in_words
    from labeling.visibility import cases_with_open_verdicts

    project = versions[0].project
    if not cases_spent_by_showing(versions, cases_with_open_verdicts(project)).exists():
        return
    warn(f"These cases have no split yet. {cost_of_all_cases()}")
    if _at_terminal() and typer.confirm("Hold half of them back for an exam first?", default=True, err=True):
        confirm_coming_split(project)
        if placed := split_unsplit_cases(project=project):
            warn(split_in_words(placed))


def confirm_coming_split(project: "Project") -> None:
    """Before a command that first splits the cases that have no split."""
    from judging.runs.split_first import coming_split

    if (placed := coming_split(project)) and placed.warning:
        confirm_uneven_split(placed.warning)


def confirm_uneven_split(warning: str) -> None:
    """A script is told, and goes on."""
    warn(warning)
    if _at_terminal() and not typer.confirm("Split them like that?", err=True):
        raise Refused("Nothing was split. Choose other shares or another seed with `jurat split`.")


def _at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
