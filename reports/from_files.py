"""A report from files alone, by way of a throwaway project and the importers that every project uses."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePath

from django.utils.translation import gettext as _

from judging.imports import VerdictImporter
from judging.versions import add_judge, bare_judge_file
from labeling.files.text import TextFile
from labeling.imports.base import Imported
from labeling.imports.cases import CaseImporter
from labeling.imports.judgements import LabelImporter, VoteImporter
from labeling.models import Case
from labeling.projects import create_project
from reports.calibration import build_report
from reports.data import Report


class _UnsplitCaseImporter(CaseImporter):
    """Nothing is held back here, so a `split` column is metadata like any other."""

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        required, optional = super().columns()
        return required, [name for name in optional if name != "split"]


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
    for importer, file in ((_UnsplitCaseImporter, cases), (VoteImporter, votes), (LabelImporter, labels)):
        if file:
            pass_on(file, importer(project, file).run())
    pass_on(verdicts, VerdictImporter(version, verdicts, None).run())
    if short := project.cases.filter(status=Case.Status.OPEN, vote_count__gt=0).count():
        note = _("Cases with fewer than %(needed)d votes: %(count)d. To let fewer do, lower --min-votes.")
        warn(note % {"needed": min_votes, "count": short})
    return replace(build_report(version, project.cases, scope="all"), project="")


def _judge_name(verdicts: TextFile) -> str:
    """`verdicts-gpt-4.csv` gives `gpt-4`."""
    stem = re.sub(r"^verdicts?", "", PurePath(verdicts.name).stem, flags=re.IGNORECASE)
    return re.sub(r"[^\w.]+", "-", stem).strip("-._")[:64] or "judge"
