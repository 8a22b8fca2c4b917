"""A report from files alone, by way of a throwaway project and the importers that every project uses."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

from judging.imports import VerdictImporter
from judging.versions import add_judge, bare_judge_file
from labeling.files.text import TextFile
from labeling.imports.base import Imported
from labeling.imports.cases import CaseImporter
from labeling.imports.judgements import LabelImporter, VoteImporter
from labeling.projects import create_project
from reports.calibration import build_report
from reports.data import Report


def calibrate_files(
    *,
    rubric: TextFile,
    cases: TextFile,
    votes: TextFile | None,
    labels: TextFile | None,
    verdicts: TextFile,
    judge: TextFile | None,
    min_votes: int,
    warn: Callable[[str], object],
) -> Report:
    """It covers every case, whatever its split: whoever holds the files can see all of them anyway."""

    def pass_on(file: TextFile, imported: Imported) -> None:
        for note in imported.notes:
            warn(file.problem(None, note))

    project = create_project(slug="calibrate", rubric=rubric, votes_per_case=min_votes)
    version, _created = add_judge(project=project, file=judge or bare_judge_file(_judge_name(verdicts)))
    for importer, file in ((CaseImporter, cases), (VoteImporter, votes), (LabelImporter, labels)):
        if file:
            pass_on(file, importer(project, file).run())
    pass_on(verdicts, VerdictImporter(version, verdicts, None).run())
    return replace(build_report(version, project.cases, scope="all"), project="")


def _judge_name(verdicts: TextFile) -> str:
    """`verdicts-gpt-4.csv` gives `gpt-4`."""
    stem = re.sub(r"^verdicts?", "", PurePath(verdicts.name).stem, flags=re.IGNORECASE)
    return re.sub(r"[^\w.]+", "-", stem).strip("-._")[:64] or "judge"
