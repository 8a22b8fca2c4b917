"""A folder of public data as a project, with each file of verdicts as a judge. Django must be set up."""

from pathlib import Path

from common.files.source_file import TextFile
from judging.judges.versions import add_judge, bare_judge_file
from judging.verdicts.imports import import_verdicts
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.models import Project
from labeling.projects.setup import create_project


def load(folder: Path) -> Project:
    project = create_project(slug=folder.name, rubric=TextFile.read(folder / "rubric.yaml"))
    import_entries(CaseImporter(project, TextFile.read(folder / "cases.jsonl")))
    if (folder / "votes.csv").exists():
        import_entries(VoteImporter(project, TextFile.read(folder / "votes.csv")))
    import_entries(LabelImporter(project, TextFile.read(folder / "labels.csv")))
    for file in sorted(folder.glob("verdicts-*.csv")):
        name = file.stem.removeprefix("verdicts-")
        if "score" in file.read_text().partition("\n")[0]:
            add_judge(project=project, file=bare_judge_file(name, threshold=0.5))
        import_verdicts(project=project, file=TextFile.read(file), judge=name)
    return project
