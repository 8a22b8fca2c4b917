from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.db.raw_writes import like
from common.errors import Refused
from common.files.columns import CASE_ALIASES
from common.files.tables import Row
from common.language.formats import numeral
from common.text import digest, digest_of_texts, fold, listed, quoted
from labeling.cases.content import comparable_text
from labeling.cases.fields import CONVERSATION, SOURCE_FIELDS, CaseContent
from labeling.cases.groups import group_key, has_input
from labeling.cases.mending import latest_revisions
from labeling.imports.case_content import ContentReader
from labeling.imports.corrections import Corrections
from labeling.imports.images import ImageKeeper
from labeling.imports.importer import Importer, Staging
from labeling.labels.refresh_status import ask_for_usual_votes
from labeling.models import Case
from labeling.projects.backlog import (
    for_cases,
)
from labeling.splits.placing import place_cases, splits_to_follow
from labeling.visibility import is_split

DEV_ALIASES = ("train", "validation", "val", "development")


class CaseReader(Importer[Case]):
    """A table of cases, for the calibration set, an evaluation or a watch."""

    model = Case
    aliases = CASE_ALIASES
    keeps_other_columns = True
    # See `ContentReader.as_written`.
    keeps_cells_as_written = False
    numbered = 0
    empty_answers = 0
    first_empty_line = 0
    _has_conversations = False

    @property
    def _id_prefix(self) -> str:
        return ""

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        whole = [] if self.project.rubric.is_pairwise else [CONVERSATION]
        return self.project.rubric.answer_fields, ["id", *SOURCE_FIELDS, *whole, "group"]

    def prepare(self, rows: Sequence[Row]) -> None:
        self._content.look_over(rows)
        self._numbered = {}
        for number, row in enumerate(rows, start=self.rows_taken + 1):
            if "id" not in row.values:
                row.values["id"] = f"{self._id_prefix}{number}"
                self._numbered[row.values["id"]] = row
        self.numbered += len(self._numbered)

    def _checked_case(self, row: Row) -> Case:
        case = self._read(row, as_written=self.keeps_cells_as_written)
        self._has_conversations |= bool(case.parts.conversations)
        self._check_id_is_new(case, row)
        if self._images.has_erased_image(case.content) and not self._stays_erased(case):
            raise Refused(_("It has an image that was erased from this project for good. Take that out."))
        if not all(case.content.values()):
            self.empty_answers += 1
            self.first_empty_line = self.first_empty_line or row.line
        return case

    def _check_id_is_new(self, case: Case, row: Row) -> None:
        if first := self.seen.add(case.external_id, row.line):
            cause = self.repeat_of(
                _("The id %(id)s is given twice.") % {"id": quoted(case.external_id)}, first
            )
            advice = _("If it names the question, map its column to group.")
            raise Refused(cause if self.table.has("group") else f"{cause} {advice}")

    def _stays_erased(self, case: Case) -> bool:
        return False

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self.rows_taken:
            yield from self._content.notes()
        if self.numbered:
            note = _(
                "Rows with no id: %(count)s. Each is named by its row's number, counting from %(first)s."
            )
            yield note % {"count": numeral(self.numbered), "first": f"{self._id_prefix}1"}
        if self.table.other_columns and not (self.table.has("input") or self._has_conversations):
            note = _("No column is named input. These are metadata, which no judge is shown: %(columns)s.")
            yield note % {"columns": listed(map(quoted, self.table.other_columns))}
        if self.empty_answers:
            note = _("Cases with an empty answer: %(count)s.") % {"count": numeral(self.empty_answers)}
            yield f"{note} {self.file.first_is_on(self.first_empty_line)}"

    @cached_property
    def _template(self) -> Case:
        project = self.project
        return Case(
            case_set=project.calibration_set, imported=self.record, votes_needed=project.votes_per_case
        )

    @cached_property
    def _content(self) -> ContentReader:
        return ContentReader(self.table, self.project.rubric.answer_fields, self._images)

    @cached_property
    def _images(self) -> ImageKeeper:
        return ImageKeeper(self.file, self.record)

    def _read(self, row: Row, *, as_written: bool = False) -> Case:
        external_id = row.identifier("id")
        group = row.identifier("group", required=False)
        split = fold(row.text("split"))
        split = Case.Split.DEV if split in DEV_ALIASES else split
        if split and split not in Case.Split.values:
            raise Refused(
                _("The split %(split)s is not dev, test or reserve.") % {"split": quoted(row.text("split"))}
            )

        content, metadata = self._content.as_written(row) if as_written else self._content.read(row)
        return like(
            self._template,
            external_id=external_id,
            content=content,
            metadata=metadata,
            group=group,
            group_key=group_key(group=group, content=content, case_id=external_id),
            text_key=text_key(content),
            split=split,
            position=int(digest([self.project.slug, external_id])[:15], 16),
        )


class CaseImporter(CaseReader):
    kind = "cases"
    # A sheet that people work in gains comments, and a column that was metadata may since have been mapped.
    is_worked_in = False
    # With `corrects`, a row that differs from the stored case of its id corrects that, for this reason.
    corrects, reason = False, ""
    duplicates = next_answers = other_metadata = withdrawn = 0
    _first_duplicate = ""

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        required, optional = super().columns()
        return required, [*optional, "split"]

    def prepare(self, rows: Sequence[Row]) -> None:
        super().prepare(rows)
        if self._numbered and self._follows_others:
            self._recognise(self._numbered.values())
        ids = [row.values["id"].strip() for row in rows if isinstance(row.values["id"], str)]
        stored = self.project.every_case.filter(external_id__in=ids).order_by("revision")
        self._stored = {case.external_id: case for case in (stored if self._follows_others else ())}

    def take(self, rows: Sequence[Row], staging: Staging) -> list[Case]:
        added = super().take(rows, staging)
        new = [case for case in added if case.revision == 1]
        alike = self._stored_like(new).filter(is_withdrawn=False) if new and self._follows_others else ()
        stored = {case.text_key for case in alike}
        for case in new:
            if self.seen.add(bytes.fromhex(case.text_key), 1) or case.text_key in stored:
                self.duplicates += 1
                self._first_duplicate = self._first_duplicate or case.external_id
        return added

    def build(self, row: Row) -> Case | None:
        case = self._checked_case(row)
        stored = self._stored.get(case.external_id)
        if stored is None:
            return case
        if case.split not in ("", stored.split) and (stored.split or not stored.is_withdrawn):
            raise Refused(
                _("Case %(case)s is stored with another split, and cases never move.")
                % {"case": quoted(case.external_id)}
            )
        differing = self._differences(stored, case)
        # Version 0.1.0 stored each cell as it was written.
        if differing and not self._differences(stored, self._read(row, as_written=True)):
            differing = []
        if stored.is_withdrawn:
            return self._in_place_of_withdrawn(stored, case, is_other=bool(differing))
        if differing and not self.corrects:
            cause = _(
                "The project has a case %(id)s with other content. It differs in %(names)s. "
                "If the file is right, import it as a correction (--correct)."
            )
            raise Refused(cause % {"id": quoted(case.external_id), "names": listed(map(quoted, differing))})
        if differing and stored.content not in (case.content, self._read(row, as_written=True).content):
            return self._next_revision(stored, case)
        if differing:
            self._regroup(stored, case)
            return None
        self.result.unchanged += 1
        self.other_metadata += stored.metadata != case.metadata
        return None

    def _stays_erased(self, case: Case) -> bool:
        stored = self._stored.get(case.external_id)
        return stored is not None and stored.is_erased and not self._differences(stored, case)

    def _in_place_of_withdrawn(self, stored: Case, case: Case, *, is_other: bool) -> Case | None:
        """Sending the same file again brings nothing back, unless its import was undone."""
        is_undone = stored.imported_id in self._undone and not stored.is_erased
        if (is_other and (self.corrects or is_undone)) or (
            is_undone and case.split not in ("", stored.split)
        ):
            return self._next_revision(stored, case)
        if is_undone:
            self._corrections.restored.append(stored.pk)
        else:
            self.withdrawn += 1
        return None

    def _next_revision(self, stored: Case, case: Case) -> Case:
        self._corrections.replaced.append(stored.pk)
        case.revision = stored.revision + 1
        return case

    def _regroup(self, stored: Case, case: Case) -> None:
        metadata = stored.metadata | case.metadata if self.is_worked_in else case.metadata
        columns = {"metadata": metadata, "group": case.group, "group_key": case.group_key}
        self._corrections.regrouped[stored.pk] = columns

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        yield from self._corrections.notes()
        if self.withdrawn:
            yield _("Rows of cases that were withdrawn or erased, which stay so: %(count)s.") % {
                "count": numeral(self.withdrawn)
            }
        if self.duplicates:
            note = _(
                "Duplicates, with the input and answer of another case: %(count)s, such as %(id)s. "
                "Each is a case of its own, until you withdraw it."
            )
            yield note % {"count": numeral(self.duplicates), "id": quoted(self._first_duplicate)}
        if self.next_answers:
            note = _(
                "New cases with no id that look like a stored one, reworded: %(count)s. If they "
                "are to replace those, import the file as a correction (--correct)."
            )
            yield note % {"count": numeral(self.next_answers)}
        if self.other_metadata:
            note = _("Cases with more or less metadata than is stored, which stays as it is: %(count)s.")
            yield note % {"count": numeral(self.other_metadata)}
        if not self.record.pk:
            return
        if is_split(self.project) and (unplaced := self.project.cases.filter(split="").count()):
            yield (
                _("Cases with no split: %(count)s. Runs and reports pass them over until you split again.")
                % {"count": numeral(unplaced)}
            )
        if not self.project.cases.filter(split__in=["", Case.Split.DEV]).exists():
            yield _(
                "Every case is in test or reserve. Runs and reports have nothing until there are dev cases."
            )

    def prepare_to_publish(self) -> None:
        with_hidden = Case._base_manager.filter(case_set=self.project.calibration_set)
        with self._blaming_the_file():
            coming = self._corrections.prepare(self.staging) if self._corrections else {}
            self._followers = splits_to_follow(self.project, with_hidden, coming)

    def publish(self) -> None:
        project = self.project
        if not self.rows_taken:
            return
        with self._blaming_the_file():
            self._corrections.apply(self.staging, self.reason)
        place_cases(project, self._followers)
        # The number of votes may have been changed while the file was being read.
        if self._template.votes_needed != project.votes_per_case:
            added = project.cases.filter(imported=self.record, votes_needed=self._template.votes_needed)
            for_cases(project, ask_for_usual_votes, added.values_list("pk", flat=True))

    @contextmanager
    def _blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            raise self.file.error(None, str(refusal)) from None

    def _recognise(self, rows: Collection[Row]) -> None:
        """A row with no id that is stored already takes that case's id, wherever it now stands."""
        wanted = []
        for row in rows:
            with suppress(Refused):
                wanted.append((row, self._read(row)))
        alike = defaultdict(list)
        for case in self._stored_like([case for _row, case in wanted]):
            alike[case.text_key].append(case)
        unknown = []
        for row, case in wanted:
            same = [one for one in alike[case.text_key] if not self._differences(one, case)]
            same.sort(key=lambda one: one.metadata != case.metadata)
            if not self._take_id(row, same):
                unknown.append((row, case))
        numbers = [row.values["id"].removeprefix(self._id_prefix) for row, _case in unknown]
        stored = {case.external_id: case for case in self.project.cases.filter(external_id__in=numbers)}
        for number, (row, case) in zip(numbers, unknown, strict=True):
            if not (self.corrects and self._take_id(row, alike[case.text_key])):
                self._recognise_reworded(row, case, stored.get(number))

    def _recognise_reworded(self, row: Row, case: Case, in_its_row: Case | None) -> None:
        """The case from this row, if it has its input or its answer, or else the one with its input."""
        found = [in_its_row] if in_its_row and _is_reworded(in_its_row, case) else []
        if not self.corrects:
            self.next_answers += any(("taken", one.pk) not in self.seen for one in found)
        elif not self._take_id(row, found) and has_input(case.content):
            grouped = self.project.cases.filter(group_key=case.group_key).order_by("pk")
            free = [
                one
                for one in grouped
                if ("taken", one.pk) not in self.seen and one.parts.opening == case.parts.opening
            ]
            if len(free) == 1:
                self._take_id(row, free)

    def _take_id(self, row: Row, cases: Iterable[Case]) -> bool:
        if twin := next((one for one in cases if self.seen.add(("taken", one.pk), 0) is None), None):
            row.values["id"] = twin.external_id
            self.numbered -= 1
        return twin is not None

    def _stored_like(self, cases: Sequence[Case]) -> QuerySet[Case]:
        stored = self.project.every_case.filter(text_key__in=[case.text_key for case in cases])
        if all(case.group or has_input(case.content) for case in cases):
            # These are indexed.
            stored = stored.filter(group_key__in=[case.group_key for case in cases])
        return latest_revisions(stored).order_by("pk")

    def _differences(self, stored: Case, case: Case) -> list[str]:
        if stored.is_erased:
            return [] if stored.text_key == case.text_key else list(case.content)
        old, new = stored.metadata, case.metadata
        metadata = old.keys() & new.keys() if self.is_worked_in else old.keys() | new.keys()
        fields = stored.content | case.content
        differing = [name for name in fields if stored.content.get(name) != case.content.get(name)]
        differing += [name for name in sorted(metadata) if old.get(name) != new.get(name)]
        if stored.group != case.group:
            differing.append("group")
        return differing

    @cached_property
    def _follows_others(self) -> bool:
        return self.project.every_case.exists()

    @cached_property
    def _corrections(self) -> Corrections:
        return Corrections()

    @cached_property
    def _undone(self) -> set[int]:
        return set(self.project.imports.filter(undone=True).values_list("pk", flat=True))

    @cached_property
    def _id_prefix(self) -> str:
        """Rows with no id are numbered from 1. A later file's numbers get a prefix, so as not to collide."""
        first = self.project.imports.filter(kind=self.kind, published=True).order_by("pk").first()
        is_first = first is None or first.file_digest == self.file.digest
        return "" if is_first else f"{self.file.digest[:6]}-"


def _is_reworded(stored: Case, case: Case) -> bool:
    """Either what was asked has changed, or the answer."""
    has_same_input = bool(case.parts.opening) and stored.parts.opening == case.parts.opening
    return has_same_input != (stored.parts.answers == case.parts.answers)


def text_key(content: dict[str, Any]) -> str:
    """Equal for the same input and answers, whatever their letter case, spacing or sides."""
    answers = sorted(comparable_text(value) for value in CaseContent(content).answers.values())
    return digest_of_texts(comparable_text(content.get("input") or content.get("context", "")), answers)[:32]
