"""What tables of votes and of labels share: their authors, and the cases that are hidden or closed."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import ClassVar

from django.db.models import Max, Q, QuerySet
from django.utils.translation import gettext as _

from common.batches import batches
from common.db.raw_writes import like
from common.errors import Refused
from common.files.tables import Row
from common.language.formats import numeral
from common.text import fold, listed, quoted
from labeling.cases.steps import WrongSteps
from labeling.imports.answer_synonyms import read_truth
from labeling.imports.case_tables import CaseTableImporter
from labeling.imports.importer import M
from labeling.labels.refresh_status import lock_case_rows, settle
from labeling.models import Case, Participant
from labeling.projects.backlog import (
    for_cases,
)
from labeling.projects.members import participants_by_name, voter_name
from labeling.rubrics.definition import Answers
from labeling.splits.locks import locked_ids
from labeling.visibility import hidden_from_import
from labeling.voting.ballots import Ballot


@dataclass
class Stored:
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


class PeoplesImporter(CaseTableImporter[M]):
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
        cases = self.project.cases.filter(pk__in=self.older_cases)
        self._closed = self._closed_among(cases)
        self._steps = dict(cases.filter(step__gt=0).values_list("pk", "step"))
        self._hidden = hidden_from_import(self.staging.actor, cases)
        self._template = self.model(
            project=self.project, rubric_version=self.project.rubric_version, imported_id=self.record.pk
        )

    def may_compare(self, case_id: int, stored: Stored, answers: Answers) -> bool:
        """Where it may not, the stored answers stand whatever the row says, and a note counts the row."""
        if case_id not in self._hidden:
            return True
        self.uncompared += not stored.answers.keys().isdisjoint(answers)
        return False

    def require_open(self, case_id: int) -> None:
        """So that a preview shows it. It is looked at again before the import is published."""
        if case_id in self._closed:
            raise Refused(self._closed[case_id])

    def _closed_among(self, cases: QuerySet[Case], returning: Collection[int] = ()) -> dict[int, str]:
        """Those that take nothing new from a file, each with the reason."""
        # A corrected text that is still hidden has yet to be given its case's split.
        unplaced = Q(split="", revision__gt=1, imported=self.record.pk or 0)
        watched = cases.filter(Q(split=Case.Split.TEST) | unplaced | Q(doubted_at__isnull=False))
        found = list(watched.order_by("external_id").values_list("pk", "external_id", "doubted_at"))
        locked = locked_ids(self.project, returning) if found else set()
        doubted = _(
            "The label of case %(case)s has been doubted, so it takes no votes or labels from a file."
        )
        tested = _("Case %(case)s is in the locked test split, so it takes no new votes or labels.")
        return {
            pk: (doubted if doubted_at else tested) % {"case": quoted(name)}
            for pk, name, doubted_at in found
            if doubted_at or name in locked
        }

    def new_row(self, case_id: int, author: Participant | None, **said: object) -> M:
        step = self._steps.get(case_id, 0)
        return like(self._template, case_id=case_id, step=step, author_to_be=author, **said)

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
        if not (typed := row.text(self.own_column(name))):
            return default
        is_true = read_truth(typed) if typed.strip() else default
        if is_true is None:
            names = {"name": self.own_column(name), "typed": quoted(typed)}
            raise Refused(_("%(name)s must be true or false, not %(typed)s.") % names)
        return is_true

    def checked(
        self, typed: Answers, stored: Stored, *, allow_uncertain: bool, is_partial: bool = False
    ) -> Answers:
        """After a change of meaning, the cells of the answers that still stand may be left empty."""
        rubric = self.project.rubric
        asked = [
            name for name, answer in typed.items() if answer or not (is_partial or name in stored.answers)
        ]
        if len(asked) == len(typed):
            return self._read_answers(tuple(typed.items()), allow_uncertain)
        return Ballot(rubric, asked).read_answers(typed, allow_uncertain=allow_uncertain)

    @cached_property
    def _read_answers(self) -> Callable[[tuple[tuple[str, str], ...], bool], Answers]:
        """A file has the same few sets of answers over and over."""
        read = self.project.rubric.read_answers
        return lru_cache(256)(lambda typed, may_doubt: read(dict(typed), allow_uncertain=may_doubt))

    def save(self, staged: list[M]) -> None:
        for name, person in self._people.items():
            if person.pk is None:
                stored = participants_by_name(self.project).get(name)
                person.pk = (stored or Participant.objects.create(project=self.project, name=person.name)).pk
        for row in staged:
            # Some of these people were unsaved when it was made.
            person = row.author_to_be  # type: ignore[attr-defined]
            setattr(row, f"{self.author_field}_id", person and person.pk)
        super().save(staged)

    def prepare_to_publish(self) -> None:
        self._last_said = self.model._base_manager.aggregate(last=Max("pk", default=0))["last"]
        self._check_none_is_closed()
        self.answered = sorted(set(self.staged().values_list("case", flat=True)))
        self.unsettled = [key for key in self.answered if key not in self.staging.settled]
        lock_case_rows(self.unsettled)
        self.check_against_live_work(self.staged())

    def publish(self) -> None:
        said_since = self.model._base_manager.filter(pk__gt=self._last_said)
        for batch in batches(set(said_since.values_list("case", flat=True))):
            self.check_against_live_work(self.staged().filter(case__in=batch))
        is_current = self.staging.settled and self.staging.first_standings.still_hold()
        for_cases(self.project, settle, self.unsettled if is_current else self.answered)

    def _check_none_is_closed(self) -> None:
        answered = Q(pk__in=self.staged().values("case"))
        if self.staging.has_mends:
            cases = Case._base_manager.filter(answered, case_set=self.project.calibration_set)
            closed = self._closed_among(cases, self.staging.returning)
        else:
            closed = self._closed_among(self.project.cases.filter(answered))
        for cause in closed.values():
            raise self.file.error(None, cause)

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self.blank_rows:
            yield _("Rows with no answers, passed over: %(count)s.") % {"count": numeral(self.blank_rows)}

    def notes_on_stored(self) -> Iterator[str]:
        yield from super().notes_on_stored()
        if self._namesakes:
            note = _(
                "Names that a member also has, taken as other people: %(names)s. Link them under People."
            )
            yield note % {"names": listed(map(quoted, self._namesakes))}

    @abstractmethod
    def check_against_live_work(self, staged: QuerySet[M]) -> None:
        """People go on voting and ruling while a file is being read."""
