"""Importing votes and labels. Neither ever overwrites what is stored."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from common.errors import Refused
from common.files.tables import Row
from common.text import quoted
from labeling.imports.peoples_tables import PeoplesImporter, Stored
from labeling.labels.history_steps import end_steps
from labeling.models import Participant, Ruling, Vote, person_behind
from labeling.notes.tags import read_tags
from labeling.projects.backlog import (
    for_cases,
)
from labeling.projects.members import voter_name
from labeling.voting.sightings import texts_seen

NOTHING_STORED = Stored()


class VoteImporter(PeoplesImporter[Vote]):
    kind = "votes"
    model = Vote
    author_field = "voter"

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        return ["case", "annotator", *self.project.rubric.questions], [
            "note",
            self.own_column("tags"),
            self.own_column("blind"),
            self.own_column("partial"),
            *self.step_columns.values(),
        ]

    def prepare(self, rows: Sequence[Row]) -> None:
        super().prepare(rows)
        self._stored: dict[tuple[int, str], Stored] = defaultdict(Stored)
        votes = Vote.objects.filter(case__in=self.older_cases).order_by("pk")
        for case, name, answers, number, note, steps, source in votes.values_list(
            "case",
            person_behind("voter", "name"),
            "answers",
            "rubric_version__number",
            "note",
            "wrong_steps",
            "imported__file_digest",
        ):
            stored = self._stored[case, name.casefold()]
            valid = self.project.rubric_version.still_valid(answers, number)
            stored.answers |= valid
            stored.note, stored.wrong_steps = note, steps
            stored.cast_here.update(valid if source is None else ())
            stored.rubric_changed_since |= source == self.file.digest and number in self.outdated_versions
            stored.from_this_file |= source == self.file.digest
        self._seen = texts_seen(self.project, self.older_cases, self.staging.new_cases)

    def build(self, row: Row) -> Vote | None:
        case_id = self.case_of(row)
        if not (said := self.said_in(row)):
            return None
        name, note = _name_in(row, "annotator"), row.text("note")
        stored = self._stored_for(case_id, name)
        answers = self.checked(said, stored, allow_uncertain=True, is_partial=self.says(row, "partial"))
        if first := self.seen_before(row, (case_id, name.casefold()), row.line):
            cause = _("A vote by %(name)s on case %(case)s is given twice.") % _names_in(row)
            raise Refused(self.repeat_of(cause, first))
        new = {question: answer for question, answer in answers.items() if question not in stored.answers}
        wrong_steps = self.steps_in(row, case_id)
        differs = stored.contradicts(answers, wrong_steps) or not (
            new or stored.from_this_file or note == stored.note
        )
        if stored.cast_here & answers.keys() or (self.may_compare(case_id, stored, answers) and differs):
            cause = _(
                "A vote by %(name)s on case %(case)s is already stored, and votes are never overwritten."
            )
            raise Refused(cause % _names_in(row))
        if stored.rubric_changed_since or not new:
            self.result.unchanged += 1
            return None
        self.require_open(case_id)
        voter = self.person(name)
        return self.new_row(
            case_id,
            voter,
            blind=self.says(row, "blind", default=True) and not self._has_seen(case_id, name, voter),
            answers=new if stored.answers else answers,
            wrong_steps=wrong_steps,
            note=note,
            tags=self._tags_in(row),
        )

    def _tags_in(self, row: Row) -> list[str]:
        column = self.own_column("tags")
        if not (cell := row.values.get(column)):
            return []
        return read_tags([str(tag) for tag in cell] if isinstance(cell, list) else row.text(column))

    def _has_seen(self, case_id: int, name: str, voter: Participant) -> bool:
        """A member of the same name may yet be linked, and a stored vote is never marked again."""
        if not self._seen:
            return False
        namesake = self._people.get(name.casefold(), voter)
        return not self._seen.isdisjoint([(case_id, voter.counted_as.pk), (case_id, namesake.pk)])

    def _stored_for(self, case_id: int, name: str) -> Stored:
        """The voter's, or else that of the member of this name: an export names a vote after its member."""
        if not self._stored:
            return NOTHING_STORED
        voter = self._people.get(voter_name(name, self._people).casefold())
        if voter and (stored := self._stored.get((case_id, voter.counted_as.name.casefold()))):
            return stored
        return self._stored.get((case_id, name.casefold()), NOTHING_STORED)

    def check_against_live_work(self, staged: QuerySet[Vote]) -> None:
        cast = Vote.objects.filter(
            case=OuterRef("case"), voter=OuterRef("voter__link__person"), imported=None
        )
        clashes = staged.filter(Exists(cast.exclude(rubric_version__number__in=self.outdated_versions)))
        for name, case_id in clashes.values_list("voter__name", "case__external_id")[:1]:
            names = {"name": quoted(name), "case": quoted(case_id)}
            raise self.file.error(None, _("%(name)s voted on case %(case)s during the import.") % names)


class LabelImporter(PeoplesImporter[Ruling]):
    kind = "labels"
    model = Ruling
    author_field = "adjudicator"

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        return ["case", *self.project.rubric.questions], [
            "adjudicator",
            "reason",
            self.own_column("excluded"),
            *self.step_columns.values(),
        ]

    def prepare(self, rows: Sequence[Row]) -> None:
        super().prepare(rows)
        self._stored: dict[int, Stored] = defaultdict(Stored)
        self._excluded: dict[int, bool] = {}
        rulings = Ruling.objects.filter(case__in=self.older_cases).order_by("pk")
        for case, answers, number, excluded, steps, source in rulings.values_list(
            "case", "answers", "rubric_version__number", "excluded", "wrong_steps", "imported__file_digest"
        ):
            stored = self._stored[case]
            valid = self.project.rubric_version.still_valid(answers, number)
            stored.answers = {} if excluded else stored.answers | valid
            stored.wrong_steps = steps
            stored.from_this_file |= source == self.file.digest
            self._excluded[case] = excluded

    def build(self, row: Row) -> Ruling | None:
        case_id = self.case_of(row)
        if self.says(row, "excluded"):
            return self._exclusion(row, case_id)
        if not (said := self.said_in(row)):
            return None
        stored = self._stored[case_id]
        answers = self.checked(said, stored, allow_uncertain=False)
        self._check_is_first(row, case_id)
        if self._excluded.get(case_id):
            raise Refused(
                _("Case %(case)s has been excluded, so it takes no label.")
                % {"case": quoted(row.text("case"))}
            )
        wrong_steps = self.steps_in(row, case_id)
        if self.may_compare(case_id, stored, answers) and stored.contradicts(answers, wrong_steps):
            raise _other_label_stored(row)
        if stored.from_this_file or answers.keys() <= stored.answers.keys():
            self.result.unchanged += 1
            return None
        return self._ruling(
            row, case_id, answers=answers | stored.answers, wrong_steps=wrong_steps or stored.wrong_steps
        )

    def _exclusion(self, row: Row, case_id: int) -> Ruling | None:
        self._check_is_first(row, case_id)
        stored = self._stored[case_id]
        if stored.answers and self.may_compare(case_id, stored, stored.answers):
            raise _other_label_stored(row)
        if stored.answers or stored.from_this_file or self._excluded.get(case_id):
            self.result.unchanged += 1
            return None
        return self._ruling(row, case_id, answers={}, excluded=True)

    def _check_is_first(self, row: Row, case_id: int) -> None:
        if first := self.seen_before(row, case_id, row.line):
            cause = _("A label for case %(case)s is given twice.") % {"case": quoted(row.text("case"))}
            raise Refused(self.repeat_of(cause, first))

    def _ruling(self, row: Row, case_id: int, **decision: object) -> Ruling:
        self.require_open(case_id)
        name = _name_in(row, "adjudicator", required=False)
        return self.new_row(
            case_id, self.person(name) if name else None, reason=row.text("reason"), **decision
        )

    def publish(self) -> None:
        super().publish()
        for_cases(self.project, end_steps, self.unsettled)

    def check_against_live_work(self, staged: QuerySet[Ruling]) -> None:
        live = Ruling.objects.filter(imported=None).exclude(rubric_version__number__in=self.outdated_versions)
        ruled = live.filter(case__in=staged.values("case"))
        for case_id in ruled.values_list("case__external_id", flat=True)[:1]:
            raise self.file.error(
                None, _("Case %(case)s was ruled on during the import.") % {"case": quoted(case_id)}
            )


def _names_in(row: Row) -> dict[str, str]:
    return {"name": quoted(row.identifier("annotator")), "case": quoted(row.text("case"))}


def _other_label_stored(row: Row) -> Refused:
    cause = _("A label for case %(case)s is already stored with other answers, and is never overwritten.")
    return Refused(cause % {"case": quoted(row.text("case"))})


def _name_in(row: Row, column: str, *, required: bool = True) -> str:
    """As for accounts: full-width letters or a split accent must not make two people of one."""
    if isinstance(name := row.values.get(column), str):
        row.values[column] = unicodedata.normalize("NFKC", name)
    return row.identifier(column, required=required)
