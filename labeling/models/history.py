from functools import cached_property, lru_cache

from django.db import models
from django.utils import timezone

from common.files.source_file import TextFile
from labeling.models.people import Participant, Project, User
from labeling.rubrics.definition import Answers, Rubric


class History(models.Model):
    """Rows that are only ever added. `labeling.db.triggers` guards the table of every subclass."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="%(class)ss")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Tombstone(models.Model):
    """The record of a project's deletion, without which the database keeps its history."""

    project_id = models.BigIntegerField(unique=True)
    slug = models.CharField(max_length=64)
    reason = models.TextField()
    deleted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class Event(History):
    """The log. It says who did what, never what a vote said. No actor means the operator."""

    actor = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="events")
    action = models.CharField(max_length=64)
    detail = models.JSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["project", "action"], name="event_by_action")]


class RubricVersion(History):
    number = models.PositiveIntegerField()
    # The file as written: a JSON column would lose its comments and, on PostgreSQL, the order of criteria.
    source = models.TextField()
    reason = models.TextField(blank=True)
    meanings = models.JSONField(help_text="For each question, the version that gave it its present meaning.")
    meaning_since = models.PositiveIntegerField(
        help_text="The version that gave the whole its meaning. Versions that share it accept alike."
    )
    first_names = models.JSONField(
        default=dict, help_text="For each renamed question, its `name` and `labels` when it got its meaning."
    )
    restores = models.PositiveIntegerField(null=True, help_text="The earlier version that it goes back to.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="rubric_version_once")]

    @property
    def rubric(self) -> Rubric:
        return _parse_rubric(self.source)

    def identity_of(self, question: str) -> tuple[int, str]:
        """The same in every version that asks this question with this meaning, whatever it is called."""
        return self.meanings[question], self.first_names.get(question, {}).get("name", question)

    def first_label(self, question: str, label: str) -> str:
        return str(self.first_names.get(question, {}).get("labels", {}).get(label, label))

    def numbered(self, number: int) -> "RubricVersion":
        """Another version of the same rubric."""
        if number == self.number:
            return self
        if number not in self._others:
            stored = RubricVersion.objects.filter(project=self.project_id)
            self._others.update((version.number, version) for version in stored)
        return self._others[number]

    def so_far(self) -> list["RubricVersion"]:
        """This version and those before it, latest first."""
        return [self.numbered(number) for number in range(self.number, 0, -1)]

    def names_from(self, number: int) -> dict[str, str]:
        """What this version calls the questions of that one, of those that mean the same in both."""
        if number not in self._names:
            other, own = self.numbered(number), {self.identity_of(name): name for name in self.meanings}
            shared = (name for name in other.meanings if other.identity_of(name) in own)
            self._names[number] = {name: own[other.identity_of(name)] for name in shared}
        return self._names[number]

    def still_valid(self, answers: Answers, given_under: int) -> Answers:
        """Of answers given under that version, those whose question means the same, in this one's words."""
        names, other = self.names_from(given_under), self.numbered(given_under)
        if not (self.first_names or other.first_names):
            return {name: answer for name, answer in answers.items() if name in names}
        return {
            names[name]: self._label_first_called(names[name], other.first_label(name, answer))
            for name, answer in answers.items()
            if name in names
        }

    def means_the_same(self, question: str, as_under: int) -> bool:
        return question in self.names_from(as_under).values()

    def asks_more_than(self) -> list[int]:
        """The numbers of the earlier versions that lack one of its questions."""
        numbers = range(1, self.number)
        return [number for number in numbers if len(self.names_from(number)) < len(self.meanings)]

    def accepts_like(self, other: "RubricVersion") -> bool:
        """Only clarifications and renames lie between the two, or changes that were taken back."""
        return self.meaning_since == other.meaning_since

    def _label_first_called(self, question: str, first: str) -> str:
        labels = self.first_names.get(question, {}).get("labels", {})
        return next((label for label, was in labels.items() if was == first), first)

    @cached_property
    def _others(self) -> dict[int, "RubricVersion"]:
        return {}

    @cached_property
    def _names(self) -> dict[int, dict[str, str]]:
        return {}


@lru_cache(maxsize=128)
def _parse_rubric(source: str) -> Rubric:
    return Rubric.parse(TextFile("rubric", source.encode()))
