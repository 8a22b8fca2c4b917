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
from common.files.tools.openai_chat import OpenAIChat, has_used_tools
from common.text import fold, storable
from judging.judges.versions import judge_name_of_file
from judging.models import Upload
from labeling.cases.fields import CONVERSATION, INPUT
from labeling.imports.column_roles import Sample, guess_layout, sample_of
from labeling.imports.importer import Imported, Importer, Reader
from labeling.imports.staging import Pace, check_entries
from labeling.models import Participant, Role
from labeling.projects.members import require_role
from transfer.imports.tables import import_table, reader_for

# A page can wait for this many. A longer file is checked as it is imported, which is still all or nothing.
CHECKED_ROWS = 2000
MESSAGES = "messages"


@dataclass
class Findings:
    """What importing the file would do, as far as its first rows show."""

    problems: Sequence[str] = ()
    unknown_words: Sequence[str] = ()
    would_add: Imported = field(default_factory=Imported)
    is_whole: bool = True


def create_upload(*, owner: Participant, kind: str, file: "File[Any]") -> Upload:
    """Keeps the file, with a guess at its layout. One that is no table at all is refused at once."""
    require_role(owner, Role.OWNER)
    upload = Upload(
        project=owner.project, owner=owner, kind=kind, name=storable(PurePath(file.name or "").name)
    )
    upload.file.save("", file, save=False)
    try:
        layout = Layout(judge=judge_name_of_file(upload.name) if kind == Upload.Kind.VERDICTS else "")
        upload.layout = asdict(layout)
        sample = sample_for(upload, plain_importer(upload), layout)
        if kind == Upload.Kind.CASES:
            # What an agent did would be lost on whoever judged only its last words.
            is_agent = sample.tool == OpenAIChat.name and any(map(has_used_tools, sample.values(INPUT)))
            upload.layout = asdict(guessed_layout(upload, is_whole=is_agent))
        upload.save()
    except BaseException:
        upload.file.delete(save=False)
        raise
    return upload


def keep_for_import(*, owner: Participant, kind: str, file: TextFile, layout: Layout) -> Upload:
    """For a caller who has said how the file is to be read, so that nothing is guessed."""
    require_role(owner, Role.OWNER)
    name = storable(PurePath(file.name).name)
    upload = Upload(project=owner.project, owner=owner, kind=kind, name=name, layout=asdict(layout))
    with file.as_sent() as stream:
        upload.file.save("", File(stream))
    return upload


def guessed_layout(upload: Upload, *, is_whole: bool) -> Layout:
    """With `is_whole`, the column `messages` is a conversation, and not an input with its last reply."""
    layout = Layout(fields={CONVERSATION: MESSAGES} if is_whole else {})
    sample = sample_for(upload, plain_importer(upload), layout)
    return guess_layout(sample, upload.project.rubric, layout)[0]


def takes_messages_whole(layout: Layout) -> bool:
    return fold(layout.fields.get(CONVERSATION, "")) == MESSAGES


def table_of(upload: Upload) -> TextFile:
    return TextFile(upload.name, Path(upload.file.path))


def _reader_of(upload: Upload, layout: Layout) -> Reader:
    return reader_for(upload.project, upload.kind, table_of(upload), layout)


def plain_importer(upload: Upload) -> Importer[Any]:
    """With no column mapped: it tells which fields this kind of table has."""
    try:
        return _reader_of(upload, Layout(judge=upload.layout["judge"])).importers[0]
    except Refused:
        # The judge's name is one that `check` will refuse.
        return _reader_of(upload, Layout(judge=f"judge-{upload.file.name}")).importers[0]


def sample_for(upload: Upload, importer: Importer[Any], layout: Layout) -> Sample:
    required, optional = importer.columns()
    pairwise = upload.project.rubric.is_pairwise if upload.kind == Upload.Kind.CASES else None
    return sample_of(
        importer.file,
        fields=[*required, *optional],
        aliases=importer.aliases,
        pairwise=pairwise,
        named=[MESSAGES] if takes_messages_whole(layout) else [],
    )


def check(upload: Upload) -> Findings:
    try:
        reader = _reader_of(upload, Layout(**upload.layout))
        would_add = check_entries(reader, actor=upload.owner, pace=Pace(first_rows=CHECKED_ROWS))
    except Refused as refusal:
        unknown = refusal.words if isinstance(refusal, UnknownWords) else ()
        return Findings(problems=str(refusal).splitlines(), unknown_words=unknown)
    return Findings(would_add=would_add, is_whole=reader.importers[0].rows_taken < CHECKED_ROWS)


def change_layout(upload: Upload, layout: Layout) -> None:
    Upload.objects.filter(pk=upload.pk, state=Upload.State.DRAFT).update(layout=asdict(layout), problems=[])
    upload.refresh_from_db()


def mark_started(upload: Upload) -> None:
    drafts = Upload.objects.filter(pk=upload.pk, state=Upload.State.DRAFT)
    drafts.update(state=Upload.State.RUNNING, due_at=timezone.now(), tries=0, line=0, problems=[])


def import_upload(upload: Upload, pace: Pace) -> Imported:
    require_role(upload.owner, Role.OWNER)
    return import_table(
        project=upload.project,
        kind=upload.kind,
        file=table_of(upload),
        layout=Layout(**upload.layout),
        actor=upload.owner,
        pace=pace,
    )


def remove(upload: Upload) -> None:
    """An import that is under way stops at its next batch, and stores nothing."""
    Upload.objects.filter(pk=upload.pk).delete()
    transaction.on_commit(lambda: upload.file.delete(save=False))
