"""What needs no server. It runs the `jurat` command, which may live in an environment of its own."""

import json
import os
import shlex
import subprocess
import sys
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from jurat_client.errors import JuratError
from jurat_client.reports import GateReport, Report, read
from jurat_client.tables import FilePath, Table, as_file

T = TypeVar("T", Report, GateReport)
_TABLE_OPTIONS = ("cases", "votes", "labels", "verdicts")


def calibrate(table: Table | None = None, **options: Any) -> Report:
    """The report on a sheet that has people's labels and the judge's verdicts. A notebook shows it whole.

    The options are those of `jurat calibrate`, such as `threshold=0.7` or `map={"label": "Expert"}`.
    """
    with TemporaryDirectory() as folder:
        sheet = [] if table is None else ["--", _on_disk(table, "rows", Path(folder))]
        report, notes = _run(Report, ["calibrate", *_options(options, Path(folder))], sheet, Path(folder))
    if notes:
        # They say which columns were taken for what, which the caller should see.
        warnings.warn(notes, stacklevel=2)
    return report


def gate(answers: Table, *, manifest: FilePath | None = None, **options: Any) -> GateReport:
    """Judges the answers with a frozen judge. The options are those of `jurat gate`.

    A `function` runs in this Python, unless `python` names another.
    """
    if options.get("function"):
        options.setdefault("python", sys.executable)
    with TemporaryDirectory() as folder:
        named = _options({"cases": answers, "manifest": manifest, **options}, Path(folder))
        return _run(GateReport, ["gate", *named], [], Path(folder))[0]


def _options(options: Mapping[str, Any], folder: Path) -> Iterator[str]:
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if value is None or value is False:
            continue
        if name in _TABLE_OPTIONS:
            yield f"{option}={_on_disk(value, name, folder)}"
        elif value is True:
            yield option
        elif isinstance(value, Mapping):
            yield from (f"{option}={pair}" for pair in pairs(value))
        elif isinstance(value, list | tuple):
            yield from (f"{option}={item}" for item in value)
        else:
            yield f"{option}={value}"


def pairs(mapping: Mapping[str, Any]) -> Iterator[str]:
    """KEY=VALUE, once for each item of a value that is a list."""
    for key, value in mapping.items():
        yield from (f"{key}={item}" for item in (value if isinstance(value, list | tuple) else [value]))


def _on_disk(table: Table, name: str, folder: Path) -> str:
    if isinstance(table, str | os.PathLike):
        return os.fspath(table)
    file_name, content = as_file(table, name)
    (folder / file_name).write_bytes(content)
    return str(folder / file_name)


def _run(kind: type[T], command: list[str], arguments: list[str], folder: Path) -> tuple[T, str]:
    """The report, and what the command said beside it."""
    program: list[str] = shlex.split(os.environ.get("JURAT_COMMAND", "")) or ["jurat"]
    page = folder / "report.html"
    if not any(word.startswith("--html=") for word in command):
        command = [*command, f"--html={page}"]
    try:
        done = subprocess.run(
            [*program, *command, "--format=json", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise JuratError(
            f"There is no command {program[0]!r}. Install Jurat in an environment of its own, and put its "
            "`jurat` on PATH or name it in JURAT_COMMAND."
        ) from None
    notes = done.stderr.replace(f"{folder}{os.sep}", "").strip()
    if not done.stdout:
        raise JuratError(notes or f"`jurat` ended with status {done.returncode}.")
    html = page.read_text(encoding="utf-8") if page.exists() else None
    return read(kind, json.loads(done.stdout), html), notes
