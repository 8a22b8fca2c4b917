"""Files that say something about cases already imported: votes and labels, and verdicts above."""

import unicodedata
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from common.batches import batches
from common.errors import Refused
from common.files.cells import is_missing
from common.files.columns import JUDGEMENT_ALIASES
from common.files.tables import Row
from common.text import fold, listed, quoted
from labeling.cases.mending import latest_revisions
from labeling.cases.steps import WrongSteps, read_step, step_counts
from labeling.imports.answer_synonyms import read_truth
from labeling.imports.importer import Importer, M, Staging
from labeling.labels.history_steps import end_step
from labeling.labels.refresh_status import lock_case_rows, settle
from labeling.models import Case, Participant, Ruling, Vote, person_behind
from labeling.notes.tags import read_tags
from labeling.projects.members import participants_by_name, voter_name
from labeling.rubrics.definition import Answers, Rubric
from labeling.splits.locks import locked_ids
from labeling.visibility import hidden_from_import
from labeling.voting.ballots import Ballot, step_columns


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
        ids = [row.values["case"].strip() for row in rows if isinstance(row.values["case"], str)]
        self.case_ids = dict(
            self.cases.filter(external_id__in=ids).order_by("revision").values_list("external_id", "pk")
        )
        self.case_ids |= {case.external_id: case.pk for case in self.staging.new_cases}
        has_steps = any(row.values.get(column) for row in rows for column in self.step_columns.values())
        stored = self.cases.filter(pk__in=self.case_ids.values() if has_steps else ()).values_list(
            "pk", "content"
        )
        self._step_counts = {pk: step_counts(content) for pk, content in stored.iterator()}

    @cached_property
    def step_columns(self) -> dict[str, str]:
        return step_columns(self.rubric)

    def steps_in(self, row: Row, case_id: int) -> WrongSteps:
        """Beside a case that is no conversation, such a column must mean something else."""
        steps = {}
        for name, column in self.step_columns.items():
            if is_missing(typed := row.text(column)) or typed.strip() == "0":
                continue
            if count := self._step_counts.get(case_id, {}).get(name):
                steps[name] = read_step(typed, count) or 0
            else:
                self.stepless += 1
        return steps

    def case_of(self, row: Row) -> int:
        external_id = row.identifier("case")
        if external_id not in self.case_ids:
            raise Refused(_("There is no case %s.") % quoted(external_id))
        return self.case_ids[external_id]

    def staged(self) -> QuerySet[M]:
        return self.model._base_manager.filter(imported=self.record)

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        yield from self.notes_on_stored()

    def notes_on_stored(self) -> Iterator[str]:
        """Those that hold for a part of a sheet too."""
        if self.stepless:
            yield _("Steps of cases that are no conversation, passed over: %d.") % self.stepless
        if self.uncompared:
            note = _(
                "Rows for which hidden answers are already stored: %d. "
                "Those stand, and the rows were not compared with them."
            )
            yield note % self.uncompared


@dataclass
class _Stored:
    """What is on record for a row: the answers that still stand, and where the record came from."""

    answers: Answers = field(default_factory=dict)
    note: str = ""
    wrong_steps: WrongSteps = field(default_factory=dict)
    cast_here: set[str] = field(default_factory=set)
    # The same file cannot have answered a question that was reworded after it was imported.
    from_this_file: bool = False
    rubric_changed_since: bool = False

    def contradicts(self, answers: Answers, wrong_steps: WrongSteps) -> bool:
        """A step that comes with no new answer would be lost."""
        has_other_step = answers.keys() <= self.answers.keys() and wrong_steps not in ({}, self.wrong_steps)
        return has_other_step or any(
            self.answers.get(name, answer) != answer for name, answer in answers.items()
        )


class _PeoplesImporter(CaseTableImporter[M]):
    author_field: ClassVar[str]
    blank_rows = 0

    @cached_property
    def _people(self) -> dict[str, Participant]:
        return participants_by_name(self.project)

    @cached_property
    def _namesakes(self) -> dict[str, None]:
        return {}

    def prepare(self, rows: Sequence[Row]) -> None:
        super().prepare(rows)
        cases = self.project.cases.filter(pk__in=self.case_ids.values())
        self._closed = self._closed_among(cases)
        self._steps = dict(cases.filter(step__gt=0).values_list("pk", "step"))
        self._hidden = hidden_from_import(self.staging.actor, cases)

    def may_compare(self, case_id: int, stored: _Stored, answers: Answers) -> bool:
        """Where it may not, the stored answers stand whatever the row says, and a note counts the row."""
        if case_id not in self._hidden:
            return True
        self.uncompared += not stored.answers.keys().isdisjoint(answers)
        return False

    def require_open(self, case_id: int) -> None:
        """So that a preview shows it. `publish` looks again, with the project held."""
        if case_id in self._closed:
            raise Refused(self._closed[case_id])

    def _closed_among(self, cases: QuerySet[Case]) -> dict[int, str]:
        """Those that take nothing new from a file, each with the reason."""
        watched = cases.filter(Q(split=Case.Split.TEST) | Q(doubted_at__isnull=False))
        found = list(watched.order_by("external_id").values_list("pk", "external_id", "doubted_at"))
        locked = locked_ids(self.project) if found else set()
        doubted = _("The label of case %s has been doubted, so it takes no votes or labels from a file.")
        tested = _("Case %s is in the locked test split, so it takes no new votes or labels.")
        return {
            pk: (doubted if doubted_at else tested) % quoted(name)
            for pk, name, doubted_at in found
            if doubted_at or name in locked
        }

    def person(self, name: str) -> Participant:
        """Unsaved until its first batch is, and removed again if the import fails."""
        own_name = voter_name(name, self._people)
        if own_name.casefold() not in self._people:
            self._people[own_name.casefold()] = Participant(project=self.project, name=own_name)
        voter = self._people[own_name.casefold()]
        if own_name != name and voter.counted_as is voter:
            self._namesakes[name] = None
        return voter

    @cached_property
    def outdated_versions(self) -> list[int]:
        """What was said before a question changed its meaning may be said again."""
        return self.project.rubric_version.asks_more_than()

    def said_in(self, row: Row) -> Answers:
        """In the rubric's words, with "" for no answer. Empty for a row that nobody has filled in yet."""
        said = {
            name: self.vocabulary.in_column(name, criterion, row.text(name))
            for name, criterion in self.project.rubric.questions.items()
        }
        if any(said.values()):
            return said
        self.blank_rows += 1
        return {}

    def own_column(self, name: str) -> str:
        """As an export names it: a criterion may be called `blind`."""
        while name in self._question_columns:
            name = f"jurat.{name}"
        return name

    @cached_property
    def _question_columns(self) -> set[str]:
        return {fold(name) for name in self.project.rubric.questions}

    def says(self, row: Row, name: str, *, default: bool = False) -> bool:
        typed = row.text(self.own_column(name))
        is_true = read_truth(typed) if typed.strip() else default
        if is_true is None:
            names = {"name": self.own_column(name), "typed": quoted(typed)}
            raise Refused(_("%(name)s must be true or false, not %(typed)s.") % names)
        return is_true

    def checked(
        self, typed: Answers, stored: _Stored, *, allow_uncertain: bool, is_partial: bool = False
    ) -> Answers:
        """After a change of meaning, the cells of the answers that still stand may be left empty."""
        rubric = self.project.rubric
        asked = [
            name for name, answer in typed.items() if answer or not (is_partial or name in stored.answers)
        ]
        if len(asked) == len(typed):
            return rubric.read_answers(typed, allow_uncertain=allow_uncertain)
        return Ballot(rubric, asked).read_answers(typed, allow_uncertain=allow_uncertain)

    def save(self, staged: list[M]) -> None:
        for name, person in self._people.items():
            if person.pk is None:
                stored = participants_by_name(self.project).get(name)
                person.pk = (stored or Participant.objects.create(project=self.project, name=person.name)).pk
        for row in staged:
            # This gives it the ids of the people who were unsaved when it was made.
            setattr(row, self.author_field, getattr(row, self.author_field))
        super().save(staged)

    def publish(self) -> None:
        for cause in self._closed_among(
            self.project.cases.filter(pk__in=self.staged().values("case"))
        ).values():
            raise self.file.error(None, cause)
        cases = self.staged().order_by("case_id").values_list("case", flat=True).distinct()
        for batch in batches(cases.iterator()):
            lock_case_rows(batch)
        self.check_against_live_work()
        settle(self.project, cases.iterator())

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self.blank_rows:
            yield _("Rows with no answers, passed over: %d.") % self.blank_rows

    def notes_on_stored(self) -> Iterator[str]:
        yield from super().notes_on_stored()
        if self._namesakes:
            note = _("Names that a member also has, taken as other people: %s. Link them under People.")
            yield note % listed(map(quoted, self._namesakes))

    @abstractmethod
    def check_against_live_work(self) -> None:
        """People go on voting and ruling while a file is being read."""


class VoteImporter(_PeoplesImporter[Vote]):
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
        self._stored: dict[tuple[int, str], _Stored] = defaultdict(_Stored)
        votes = Vote.objects.filter(case__in=self.case_ids.values()).order_by("pk")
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
        sightings = self.project.sightings.filter(case__in=self.case_ids.values())
        self._seen = set(sightings.values_list("case", "participant"))

    def build(self, row: Row) -> Vote | None:
        case_id = self.case_of(row)
        if not (said := self.said_in(row)):
            return None
        name, note = _name_in(row, "annotator"), row.text("note")
        stored = self._stored_for(case_id, name)
        answers = self.checked(said, stored, allow_uncertain=True, is_partial=self.says(row, "partial"))
        if first := self.seen.add((case_id, name.casefold()), row.line):
            raise Refused(self.repeat_of(_vote_in(row), first))
        new = {question: answer for question, answer in answers.items() if question not in stored.answers}
        wrong_steps = self.steps_in(row, case_id)
        differs = stored.contradicts(answers, wrong_steps) or not (
            new or stored.from_this_file or note == stored.note
        )
        if stored.cast_here & answers.keys() or (self.may_compare(case_id, stored, answers) and differs):
            raise Refused(_("%s is already stored, and votes are never overwritten.") % _vote_in(row))
        if stored.rubric_changed_since or not new:
            self.result.unchanged += 1
            return None
        self.require_open(case_id)
        voter = self.person(name)
        return Vote(
            project=self.project,
            case_id=case_id,
            step=self._steps.get(case_id, 0),
            voter=voter,
            rubric_version=self.project.rubric_version,
            imported=self.record,
            blind=self.says(row, "blind", default=True) and not self._has_seen(case_id, name, voter),
            answers=new,
            wrong_steps=wrong_steps,
            note=note,
            tags=self._tags_in(row),
        )

    def _tags_in(self, row: Row) -> list[str]:
        column = self.own_column("tags")
        cell = row.values.get(column)
        return read_tags([str(tag) for tag in cell] if isinstance(cell, list) else row.text(column))

    def _has_seen(self, case_id: int, name: str, voter: Participant) -> bool:
        """A member of the same name may yet be linked, and a stored vote is never marked again."""
        namesake = self._people.get(name.casefold(), voter)
        return not self._seen.isdisjoint([(case_id, voter.counted_as.pk), (case_id, namesake.pk)])

    def _stored_for(self, case_id: int, name: str) -> _Stored:
        """The voter's, or else that of the member of this name: an export names a vote after its member."""
        voter = self._people.get(voter_name(name, self._people).casefold())
        if voter and (stored := self._stored.get((case_id, voter.counted_as.name.casefold()))):
            return stored
        return self._stored.get((case_id, name.casefold())) or _Stored()

    def check_against_live_work(self) -> None:
        cast = Vote.objects.filter(
            case=OuterRef("case"), voter=OuterRef("voter__link__person"), imported=None
        )
        clashes = self.staged().filter(
            Exists(cast.exclude(rubric_version__number__in=self.outdated_versions))
        )
        for name, case_id in clashes.values_list("voter__name", "case__external_id")[:1]:
            names = {"name": quoted(name), "case": quoted(case_id)}
            raise self.file.error(None, _("%(name)s voted on case %(case)s during the import.") % names)


class LabelImporter(_PeoplesImporter[Ruling]):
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
        self._stored: dict[int, _Stored] = defaultdict(_Stored)
        self._excluded: dict[int, bool] = {}
        rulings = Ruling.objects.filter(case__in=self.case_ids.values()).order_by("pk")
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
        what = _("A label for case %s") % quoted(row.text("case"))
        if first := self.seen.add(case_id, row.line):
            raise Refused(self.repeat_of(what, first))
        if self._excluded.get(case_id):
            raise Refused(_("Case %s has been excluded, so it takes no label.") % quoted(row.text("case")))
        wrong_steps = self.steps_in(row, case_id)
        if self.may_compare(case_id, stored, answers) and stored.contradicts(answers, wrong_steps):
            raise Refused(_("%s is already stored with other answers, and is never overwritten.") % what)
        if stored.from_this_file or answers.keys() <= stored.answers.keys():
            self.result.unchanged += 1
            return None
        return self._ruling(
            row, case_id, answers=answers | stored.answers, wrong_steps=wrong_steps or stored.wrong_steps
        )

    def _exclusion(self, row: Row, case_id: int) -> Ruling | None:
        what = _("A label for case %s") % quoted(row.text("case"))
        if first := self.seen.add(case_id, row.line):
            raise Refused(self.repeat_of(what, first))
        stored = self._stored[case_id]
        if stored.answers and self.may_compare(case_id, stored, stored.answers):
            raise Refused(_("%s is already stored with other answers, and is never overwritten.") % what)
        if stored.answers or stored.from_this_file or self._excluded.get(case_id):
            self.result.unchanged += 1
            return None
        return self._ruling(row, case_id, answers={}, excluded=True)

    def _ruling(self, row: Row, case_id: int, **decision: object) -> Ruling:
        self.require_open(case_id)
        name = _name_in(row, "adjudicator", required=False)
        return Ruling(
            project=self.project,
            case_id=case_id,
            step=self._steps.get(case_id, 0),
            adjudicator=self.person(name) if name else None,
            rubric_version=self.project.rubric_version,
            imported=self.record,
            reason=row.text("reason"),
            **decision,
        )

    def publish(self) -> None:
        super().publish()
        end_step(Case.objects.filter(pk__in=self.staged().values("case")))

    def check_against_live_work(self) -> None:
        live = Ruling.objects.filter(imported=None).exclude(rubric_version__number__in=self.outdated_versions)
        ruled = live.filter(case__in=self.staged().values("case"))
        for case_id in ruled.values_list("case__external_id", flat=True)[:1]:
            raise self.file.error(None, _("Case %s was ruled on during the import.") % quoted(case_id))


def _vote_in(row: Row) -> str:
    names = {"name": quoted(row.identifier("annotator")), "case": quoted(row.text("case"))}
    return _("A vote by %(name)s on case %(case)s") % names


def _name_in(row: Row, column: str, *, required: bool = True) -> str:
    """As for accounts: full-width letters or a split accent must not make two people of one."""
    if isinstance(name := row.values.get(column), str):
        row.values[column] = unicodedata.normalize("NFKC", name)
    return row.identifier(column, required=required)
