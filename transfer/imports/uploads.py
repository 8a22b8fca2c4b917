"""A file from the browser: how it would be read, what is wrong with it, and then its import."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePath
from typing import Any

from django.core.files import File
from django.db import transaction
from django.utils import timezone

from common.errors import Refused, UnknownWords
from common.files.sheets.layout import Layout
from common.files.source_file import TextFile
from common.text import storable
from judging.judges.versions import judge_name_of_file
from judging.models import Upload
from judging.verdicts.imports import VerdictImporter, import_verdicts, version_for_import
from labeling.imports.column_roles import Sample, guess_layout, sample_of
from labeling.imports.importer import Imported, Importer, Pace
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.models import Participant, Role
from labeling.projects.members import require_role
from transfer.imports.sheet import CombinedImporter, import_file

# A page can wait for this many. A longer file is checked as it is imported, which is still all or nothing.
CHECKED_ROWS = 2000


@dataclass
class Findings:
    """What importing the file would do, as far as its first rows show."""

    problems: Sequence[str] = ()
    unknown_words: Sequence[str] = ()
    would_add: Imported = field(default_factory=Imported)
    is_whole: bool = True


def receive(*, owner: Participant, kind: str, file: "File[Any]") -> Upload:
    """Keeps the file, with a guess at its layout. One that is no table at all is refused at once."""
    require_role(owner, Role.OWNER)
    upload = Upload(
        project=owner.project, owner=owner, kind=kind, name=storable(PurePath(file.name or "").name)
    )
    upload.file.save("", file, save=False)
    try:
        layout = Layout(judge=judge_name_of_file(upload.name) if kind == Upload.Kind.VERDICTS else "")
        upload.layout = asdict(layout)
        sample = sample_for(upload, plain_importer(upload))
        if kind == Upload.Kind.CASES:
            upload.layout = asdict(guess_layout(sample, owner.project.rubric, layout)[0])
        upload.save()
    except BaseException:
        upload.file.delete(save=False)
        raise
    return upload


def table_of(upload: Upload) -> TextFile:
    return TextFile(upload.name, Path(upload.file.path))


def importer_for(upload: Upload, layout: Layout) -> Importer[Any]:
    project, file = upload.project, table_of(upload)
    if upload.kind == Upload.Kind.CASES:
        return CombinedImporter(project, file, layout)
    if upload.kind == Upload.Kind.VERDICTS:
        return VerdictImporter(
            version_for_import(project, layout.judge)[0], file, layout.fields, layout.words
        )
    importer = VoteImporter if upload.kind == Upload.Kind.VOTES else LabelImporter
    return importer(project, file, layout.fields, layout.words)


def plain_importer(upload: Upload) -> Importer[Any]:
    """With no column mapped: it tells which fields this kind of table has."""
    try:
        return importer_for(upload, Layout(judge=upload.layout["judge"]))
    except Refused:
        # The judge's name is one that `check` will refuse.
        return importer_for(upload, Layout(judge=f"judge-{upload.file.name}"))


def sample_for(upload: Upload, importer: Importer[Any]) -> Sample:
    required, optional = importer.columns()
    pairwise = upload.project.rubric.is_pairwise if upload.kind == Upload.Kind.CASES else None
    return sample_of(
        importer.file, fields=[*required, *optional], aliases=importer.aliases, pairwise=pairwise
    )


def check(upload: Upload) -> Findings:
    try:
        importer = importer_for(upload, Layout(**upload.layout))
        would_add = importer.check(Pace(first_rows=CHECKED_ROWS), actor=upload.owner)
    except Refused as refusal:
        unknown = refusal.words if isinstance(refusal, UnknownWords) else ()
        return Findings(problems=str(refusal).splitlines(), unknown_words=unknown)
    return Findings(would_add=would_add, is_whole=importer.rows_taken < CHECKED_ROWS)


def change_layout(upload: Upload, layout: Layout) -> None:
    Upload.objects.filter(pk=upload.pk, state=Upload.State.DRAFT).update(layout=asdict(layout), problems=[])
    upload.refresh_from_db()


def mark_started(upload: Upload) -> None:
    drafts = Upload.objects.filter(pk=upload.pk, state=Upload.State.DRAFT)
    drafts.update(state=Upload.State.RUNNING, due_at=timezone.now(), tries=0, line=0, problems=[])


def import_upload(upload: Upload, pace: Pace) -> Imported:
    project, file, layout = upload.project, table_of(upload), Layout(**upload.layout)
    require_role(upload.owner, Role.OWNER)
    if upload.kind == Upload.Kind.CASES:
        return import_file(project=project, file=file, layout=layout, actor=upload.owner, pace=pace)
    if upload.kind == Upload.Kind.VERDICTS:
        return import_verdicts(
            project=project,
            file=file,
            judge=layout.judge,
            mapping=layout.fields,
            words=layout.words,
            actor=upload.owner,
            pace=pace,
        )
    return importer_for(upload, layout).run(actor=upload.owner, pace=pace)


def remove(upload: Upload) -> None:
    """An import that is under way stops at its next batch, and stores nothing."""
    Upload.objects.filter(pk=upload.pk).delete()
    transaction.on_commit(lambda: upload.file.delete(save=False))
