"""What every table about cases that are already imported shares: votes, labels and verdicts."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.cells import is_missing
from common.files.columns import JUDGEMENT_ALIASES
from common.files.tables import Row
from common.language.formats import numeral
from common.text import quoted
from labeling.cases.mending import latest_revisions
from labeling.cases.steps import WrongSteps, read_step, step_counts
from labeling.imports.importer import Importer, M, Staging
from labeling.models import Case
from labeling.rubrics.definition import Rubric
from labeling.voting.ballots import step_columns


class CaseTableImporter(Importer[M]):
    aliases = JUDGEMENT_ALIASES
    uncompared = stepless = 0

    @property
    def rubric(self) -> Rubric:
        return self.project.rubric

    @property
    def cases(self) -> QuerySet[Case]:
        """Those that the table's ids may name. What it says of a withdrawn one counts if that is restored."""
        return self.project.every_case

    @cached_property
    def _erased_ids(self) -> set[str]:
        erased = latest_revisions(self.cases.filter(is_withdrawn=True, is_erased=True))
        return set(erased.values_list("external_id", flat=True))

    def take(self, rows: Sequence[Row], staging: Staging) -> list[M]:
        for row in rows:
            if row.about and not row.about.is_refused:
                row.values["case"] = row.about.text("id")
        # A note or an explanation could bring an erased text back.
        erased = self._erased_ids and self._erased_ids - {case.external_id for case in staging.new_cases}
        rows = [row for row in rows if not (erased and str(row.values["case"]).strip() in erased)]
        return super().take([row for row in rows if not (row.about and row.about.is_refused)], staging)

    def prepare(self, rows: Sequence[Row]) -> None:
        new = {case.external_id: case.pk for case in self.staging.new_cases}
        ids = {row.values["case"].strip() for row in rows if isinstance(row.values["case"], str)}
        older = self.cases.filter(external_id__in=ids - new.keys()).order_by("revision")
        self.case_ids = dict(older.values_list("external_id", "pk"))
        # Nothing is stored yet of a case that comes with the same file, so only these need looking up.
        self.older_cases = list(self.case_ids.values())
        self.case_ids |= new
        self._seen_in_batch: dict[object, int] = {}
        has_steps = any(row.values.get(column) for row in rows for column in self.step_columns.values())
        stored = self.cases.filter(pk__in=self.older_cases if has_steps else ()).values_list("pk", "content")
        self._step_counts = {pk: step_counts(content) for pk, content in stored.iterator()}

    def seen_before(self, row: Row, key: object, number: int) -> int | None:
        """As `Seen.add`, for a key that names a case. A sheet has all that is said of a case in one row."""
        if row.about is None:
            return self.seen.add(key, number)
        first = self._seen_in_batch.get(key)
        self._seen_in_batch.setdefault(key, number)
        return first

    @cached_property
    def step_columns(self) -> dict[str, str]:
        return step_columns(self.rubric)

    def steps_in(self, row: Row, case_id: int) -> WrongSteps:
        """Beside a case that is no conversation, such a column must mean something else."""
        steps = {}
        for name, column in self.step_columns.items():
            if not (typed := row.text(column)) or is_missing(typed) or typed.strip() == "0":
                continue
            if count := self._step_counts.get(case_id, {}).get(name):
                steps[name] = read_step(typed, count) or 0
            else:
                self.stepless += 1
        return steps

    def case_of(self, row: Row) -> int:
        external_id = row.identifier("case")
        if external_id not in self.case_ids:
            raise Refused(_("There is no case %(case)s.") % {"case": quoted(external_id)})
        return self.case_ids[external_id]

    def save(self, staged: list[M]) -> None:
        keys = self.staging.new_keys
        for values in map(vars, staged):
            values["case_id"] = keys.get(values["case_id"], values["case_id"])
        super().save(staged)

    def staged(self) -> QuerySet[M]:
        return self.model._base_manager.filter(imported=self.record)

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        yield from self.notes_on_stored()

    def notes_on_stored(self) -> Iterator[str]:
        """Those that hold for a part of a sheet too."""
        if self.stepless:
            yield _("Steps of cases that are no conversation, passed over: %(count)s.") % {
                "count": numeral(self.stepless)
            }
        if self.uncompared:
            note = _(
                "Rows for which hidden answers are already stored: %(count)s. Those stand, and "
                "the rows were not compared with them."
            )
            yield note % {"count": numeral(self.uncompared)}
