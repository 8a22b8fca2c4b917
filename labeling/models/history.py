from functools import lru_cache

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
    meaning_since = models.PositiveIntegerField(help_text="The last version to change what is accepted.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="rubric_version_once")]

    @property
    def rubric(self) -> Rubric:
        return _parse_rubric(self.source)

    def still_valid(self, answers: Answers, given_under: int) -> Answers:
        """Of answers given under that version, those whose question still means the same."""
        return {name: answer for name, answer in answers.items() if self.means_the_same(name, given_under)}

    def means_the_same(self, question: str, as_under: int) -> bool:
        return question in self.meanings and self.meanings[question] <= as_under


@lru_cache(maxsize=128)
def _parse_rubric(source: str) -> Rubric:
    return Rubric.parse(TextFile("rubric", source.encode()))
