"""Files that say something about cases already imported: votes and labels, and verdicts above."""

import unicodedata
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

from django.db.models import Count, QuerySet
from django.utils.translation import gettext as _

from labeling.errors import Refused
from labeling.files.tables import Row
from labeling.imports.base import Importer, M
from labeling.members import participants_by_name
from labeling.models import Participant, Ruling, Vote
from labeling.rubric import Answers
from labeling.settling import hold_cases, settle
from labeling.splits import locked_ids
from labeling.words import quoted


class CaseTableImporter(Importer[M]):
    def prepare(self, rows: Sequence[Row]) -> None:
        ids = [row.values["case"].strip() for row in rows if isinstance(row.values["case"], str)]
        self.case_ids = dict(self.project.cases.filter(external_id__in=ids).values_list("external_id", "pk"))

    def case_of(self, row: Row) -> int:
        external_id = row.identifier("case")
        if external_id not in self.case_ids:
            raise Refused(_("There is no case %s.") % quoted(external_id))
        return self.case_ids[external_id]

    def staged(self) -> QuerySet[M]:
        return self.model._base_manager.filter(imported=self.record)


class _PeoplesImporter(CaseTableImporter[M]):
    blank_rows = 0

    @cached_property
    def _people(self) -> dict[str, Participant]:
        return participants_by_name(self.project)

    def person(self, name: str) -> Participant:
        """Unsaved until its first batch is, and removed again if the import fails."""
        return self._people.setdefault(name.casefold(), Participant(project=self.project, name=name))

    def still_valid(self, model: type[M]) -> QuerySet[M]:
        """What was said before a question changed its meaning may be said again."""
        since = max(self.project.rubric_version.meanings.values())
        return model._default_manager.filter(rubric_version__number__gte=since)

    def answers_in(self, row: Row, *, allow_uncertain: bool) -> Answers | None:
        """None for a row that nobody has filled in yet."""
        typed = {name: row.text(name) for name in self.project.rubric.questions}
        if not any(answer.strip() for answer in typed.values()):
            self.blank_rows += 1
            return None
        return self.project.rubric.read_answers(typed, allow_uncertain=allow_uncertain)

    def save(self, staged: list[M]) -> None:
        for name, person in self._people.items():
            if person.pk is None:
                stored = participants_by_name(self.project).get(name)
                person.pk = (stored or Participant.objects.create(project=self.project, name=person.name)).pk
        super().save(staged)

    def publish(self) -> None:
        cases = dict(self.staged().values_list("case", "case__external_id"))
        if locked := locked_ids(self.project).intersection(cases.values()):
            cause = _("Case %s is in the locked test split, so it takes no new votes or labels.")
            raise self.file.error(None, cause % quoted(min(locked)))
        hold_cases(cases)
        self.check_against_live_work()
        settle(self.project, cases)

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self.blank_rows:
            yield _("Rows with no answers, passed over: %d.") % self.blank_rows

    @abstractmethod
    def check_against_live_work(self) -> None:
        """People go on voting and ruling while a file is being read."""


class VoteImporter(_PeoplesImporter[Vote]):
    kind = "votes"
    model = Vote

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        return ["case", "annotator", *self.project.rubric.questions], ["note"]

    def prepare(self, rows: Sequence[Row]) -> None:
        super().prepare(rows)
        votes = self.still_valid(Vote).filter(case__in=self.case_ids.values())
        self._stored = {
            (case, name.casefold()): (answers, note, assignment is None)
            for case, name, answers, note, assignment in votes.values_list(
                "case", "voter__name", "answers", "note", "assignment"
            )
        }

    def build(self, row: Row) -> Vote | None:
        case_id = self.case_of(row)
        answers = self.answers_in(row, allow_uncertain=True)
        if answers is None:
            return None
        name, note = _name_in(row, "annotator"), row.text("note")
        what = _("A vote by %(name)s on case %(case)s") % {
            "name": quoted(name),
            "case": quoted(row.text("case")),
        }
        self.refuse_repeat((case_id, name.casefold()), row, what)
        if stored := self._stored.get((case_id, name.casefold())):
            # Comparing with a vote cast here would tell whoever imports what that hidden vote says.
            if stored != (answers, note, True):
                raise Refused(_("%s is already stored, and votes are never overwritten.") % what)
            self.result.unchanged += 1
            return None
        return Vote(
            project=self.project,
            case_id=case_id,
            voter=self.person(name),
            rubric_version=self.project.rubric_version,
            imported=self.record,
            answers=answers,
            note=note,
        )

    def check_against_live_work(self) -> None:
        votes = self.still_valid(Vote).filter(case__in=self.staged().values("case"), revision=1)
        for twice in (
            votes.values("case__external_id", "voter__name").annotate(n=Count("pk")).filter(n__gt=1)[:1]
        ):
            names = {"name": quoted(twice["voter__name"]), "case": quoted(twice["case__external_id"])}
            raise self.file.error(None, _("%(name)s voted on case %(case)s during the import.") % names)


class LabelImporter(_PeoplesImporter[Ruling]):
    kind = "labels"
    model = Ruling

    def columns(self) -> tuple[Sequence[str], Sequence[str]]:
        return ["case", *self.project.rubric.questions], ["adjudicator", "reason"]

    def prepare(self, rows: Sequence[Row]) -> None:
        super().prepare(rows)
        rulings = self.still_valid(Ruling).filter(case__in=self.case_ids.values()).order_by("pk")
        self._stored = dict(rulings.values_list("case", "answers"))

    def build(self, row: Row) -> Ruling | None:
        case_id = self.case_of(row)
        answers = self.answers_in(row, allow_uncertain=False)
        if answers is None:
            return None
        what = _("A label for case %s") % quoted(row.text("case"))
        self.refuse_repeat(case_id, row, what)
        if case_id in self._stored:
            if self._stored[case_id] != answers:
                raise Refused(_("%s is already stored with other answers, and is never overwritten.") % what)
            self.result.unchanged += 1
            return None
        name = _name_in(row, "adjudicator", required=False)
        return Ruling(
            project=self.project,
            case_id=case_id,
            adjudicator=self.person(name) if name else None,
            rubric_version=self.project.rubric_version,
            imported=self.record,
            answers=answers,
            reason=row.text("reason"),
        )

    def check_against_live_work(self) -> None:
        ruled = self.still_valid(Ruling).filter(case__in=self.staged().values("case"), imported=None)
        for case_id in ruled.values_list("case__external_id", flat=True)[:1]:
            raise self.file.error(None, _("Case %s was ruled on during the import.") % quoted(case_id))


def _name_in(row: Row, column: str, *, required: bool = True) -> str:
    """An accent can be saved in two ways, which must not make two people of one."""
    return unicodedata.normalize("NFC", row.identifier(column, required=required))
