"""Beginning a project with a file of answers."""

from pathlib import PurePath

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from common.files.uploaded import uploaded_table
from common.text import fold
from judging.models import Upload
from labeling.imports.column_roles import Sample, sample_of
from labeling.models import Project, Role, User
from labeling.projects.members import grant_roles
from labeling.projects.setup import create_project, free_slug, rubric_template
from labeling.rubrics.definition import SIDES
from transfer.imports.uploads import create_upload

ONE_QUESTION = "acceptable"


def start_project(
    *, maker: User, file: UploadedFile | None, name: str, template: str, votes_per_case: int, labels_too: bool
) -> tuple[Project, Upload | None]:
    """The file waits for its columns to be checked. One that cannot be read leaves no project behind."""
    if file:
        name = name or PurePath(file.name or "").stem[:200]
        # Read before the transaction begins, as a large workbook would hold up every other writer.
        sample = sample_of(uploaded_table(file))
        if _holds_pairs(sample) and template == ONE_QUESTION:
            template = "pairwise"
    with transaction.atomic():
        project = create_project(
            slug=free_slug(name),
            name=name,
            rubric=rubric_template(template),
            votes_per_case=votes_per_case,
            owner=maker,
        )
        owner = project.participants.get()
        if labels_too:
            grant_roles(project=project, user=maker, roles=[Role.EXPERT, Role.ADJUDICATOR], actor=owner)
        return project, create_upload(owner=owner, kind=Upload.Kind.CASES, file=file) if file else None


def _holds_pairs(sample: Sample) -> bool:
    """A project takes single answers or pairs for good, so this must be known before it is made."""
    columns = set(map(fold, sample.columns))
    return columns >= set(SIDES) and "answer" not in columns
