"""All that an owner may export, in one zip. Its tables hide what the pages and single exports do."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.utils import timezone
from django.utils.translation import gettext as _

from common.files.writing import TableFormat, TableWriter
from common.language.english import in_english
from common.language.formats import numeral
from judging.judges.examples import record_examples_seen
from judging.models import JudgeVersion
from judging.verdicts.showings import cases_spent_by_showing
from labeling.models import Participant, Role
from labeling.projects.members import require_role
from transfer.exports.cases import open_cases_table
from transfer.exports.export import Export, export_table
from transfer.exports.kinds import Kind
from transfer.exports.scope import Scope

PEOPLES_TABLES = (Kind.CASES, Kind.VOTES, Kind.LABELS, Kind.RULINGS)


def copy_project(*, owner: Participant, file_format: TableFormat) -> IO[bytes]:
    """A temporary file, which goes when it is closed. Making it spends no test case."""
    require_role(owner, Role.OWNER)
    file = TemporaryFile()  # noqa: SIM115
    with in_english(), ZipFile(file, "w", ZIP_DEFLATED) as archive:
        _Copy(owner, file_format, archive).write()
    file.seek(0)
    return file


def never_copied() -> list[str]:
    return [
        _("Verdicts on test and reserve cases, so that exams stay fair."),
        _("Votes on cases that are not settled, so that they stay blind."),
        _("Comments, flags, requests to models, locks, reports, release decisions and the log."),
        _("Members, settings and the release policy."),
    ]


class _Copy:
    def __init__(self, owner: Participant, file_format: TableFormat, archive: ZipFile) -> None:
        self.owner, self.project = owner, owner.project
        self.file_format, self.archive = file_format, archive
        self.contents: list[str] = []

    def write(self) -> None:
        project = self.project
        self._add_text("rubric.yaml", project.rubric_version.source)
        for earlier in project.rubricversions.exclude(pk=project.rubric_version.pk).order_by("number"):
            self._add_text(f"earlier-rubrics/{earlier.number}.yaml", earlier.source)
        for kind in PEOPLES_TABLES:
            self._add_table("", kind)
        self._add_open_cases()
        for version in project.judgeversions.order_by("name", "number"):
            self._add_judge(version)
        for manifest in project.manifests.select_related("exam__version").order_by("pk"):
            record_examples_seen(self.owner, manifest.exam.version)
            self._add_text(f"manifests/exam-{manifest.exam.number}.json", manifest.text)
        for number, conclusion in project.evaluations.order_by("number").values_list("number", "conclusion"):
            folder = f"evaluations/{number}/"
            if conclusion is None:
                self._list(folder, "Left out, because its judging has not ended.")
                continue
            for kind in Kind:
                self._add_table(folder, kind, evaluation=number)
        self.archive.writestr("README.txt", "\n".join(self._readme()) + "\n")

    def _add_judge(self, version: JudgeVersion) -> None:
        folder = f"judges/{version.name}@{version.number}/"
        self._add_text(folder + "judge.yaml", version.source)
        if cases_spent_by_showing([version], Scope(self.project, self.owner).judged_cases).exists():
            cause = "Left out until the cases are split. A case whose verdict is shown is no fresh test."
            self._list(f"{folder}verdicts.{self.file_format}", cause)
        else:
            self._add_table(folder, Kind.VERDICTS, judge=f"{version.name}@{version.number}")

    def _add_table(self, folder: str, kind: Kind, *, judge: str = "", evaluation: int | None = None) -> None:
        export = export_table(
            project=self.project,
            kind=kind,
            file_format=self.file_format,
            reader=self.owner,
            judge=judge,
            evaluation=evaluation,
        )
        self._add_export(f"{folder}{kind}.{self.file_format}", export)

    def _add_open_cases(self) -> None:
        table = open_cases_table(self.owner)
        if table.columns:
            name = f"open-cases.{self.file_format}"
            note = "The cases that you could be asked to label, as the labeling screen shows them."
            writer = TableWriter(Kind.CASES, table.columns, table.rows, self.file_format)
            self._add_export(name, Export(name, [note], table, writer))

    def _add_export(self, name: str, export: Export) -> None:
        with self.archive.open(name, "w", force_zip64=True) as stream:
            stream.writelines(export)
        self._list(name, f"Rows: {numeral(export.writer.rows_written)}.", *export.notes)

    def _add_text(self, name: str, text: str) -> None:
        self.archive.writestr(name, text)
        self._list(name)

    def _list(self, name: str, *notes: str) -> None:
        self.contents += [name, *(f"    {note}" for note in notes)]

    def _readme(self) -> Iterator[str]:
        name, slug, today = self.owner.name, self.project.slug, timezone.now().date()
        yield f"A copy of what {name} could export from the project {slug} on {today}."
        yield (
            "To use it, make a project from rubric.yaml, and import cases, votes and labels in that order."
        )
        yield from ("", *self.contents, "")
        yield ("It also leaves these out. An archive, which the server's operator can make, has them all:")
        yield from (f"- {one}" for one in never_copied())
