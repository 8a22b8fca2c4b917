"""Importing a file of any kind, for pages, the API and commands alike."""

from common.files.sheets.layout import Layout
from common.files.source_file import TextFile
from judging.models import Upload
from judging.verdicts.imports import VerdictImporter, import_verdicts, version_for_import
from labeling.imports.importer import Imported, Reader
from labeling.imports.staging import Pace, import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.models import Participant, Project
from transfer.imports.sheet import SheetReader, import_file

Kind = Upload.Kind


def reader_for(project: Project, kind: str, file: TextFile, layout: Layout) -> Reader:
    if kind == Kind.CASES:
        return SheetReader(project, file, layout)
    if kind == Kind.VERDICTS:
        version, _source = version_for_import(
            project, layout.judge, threshold=layout.threshold, lower_is_better=layout.lower_is_better
        )
        return VerdictImporter(version, file, layout.fields, layout.words)
    if kind == Kind.VOTES:
        return VoteImporter(project, file, layout.fields, layout.words)
    return LabelImporter(project, file, layout.fields, layout.words)


def import_table(
    *,
    project: Project,
    kind: str,
    file: TextFile,
    layout: Layout,
    actor: Participant | None = None,
    pace: Pace | None = None,
) -> Imported:
    """A file of cases or of verdicts also adds the judges that the project lacks."""
    if kind == Kind.CASES:
        return import_file(project=project, file=file, layout=layout, actor=actor, pace=pace)
    if kind == Kind.VERDICTS:
        return import_verdicts(
            project=project,
            file=file,
            judge=layout.judge,
            mapping=layout.fields,
            words=layout.words,
            threshold=layout.threshold,
            lower_is_better=layout.lower_is_better,
            actor=actor,
            pace=pace,
        )
    return import_entries(reader_for(project, kind, file, layout), actor=actor, pace=pace)
