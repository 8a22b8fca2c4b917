import secrets
from functools import cached_property, lru_cache

from django.db import models

from judging.definition import JudgeDefinition
from judging.prompt import Prompt
from labeling.files.text import TextFile
from labeling.models import History, RubricVersion
from labeling.rubric import Rubric


def new_salt() -> str:
    return secrets.token_hex(16)


class JudgeVersion(History):
    name = models.CharField(max_length=64)
    number = models.PositiveIntegerField()
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    source = models.TextField()
    # Kept as sent, so that a later Jurat with other wording cannot change this version.
    stored_prompts = models.JSONField(help_text="One for each request that a case takes.")
    answers_digest = models.CharField(max_length=64, help_text="Versions that share it share their verdicts.")
    salt = models.CharField(max_length=32, default=new_salt, help_text="For the hash of a pair's positions.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name", "number"], name="judge_version_once")
        ]

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"

    @cached_property
    def definition(self) -> JudgeDefinition:
        return _parse_definition(self.source)

    @cached_property
    def questions(self) -> Rubric:
        return self.definition.questions(self.rubric_version.rubric)

    @property
    def prompts(self) -> list[Prompt]:
        return [Prompt(**prompt) for prompt in self.stored_prompts]

    @property
    def is_outdated(self) -> bool:
        """The rubric has changed its meaning since, so people now answer other questions."""
        return self.rubric_version.number < self.project.rubric_version.meaning_since

    @property
    def siblings(self) -> "models.QuerySet[JudgeVersion]":
        """This version, and those that differ from it only in how answers are counted."""
        return JudgeVersion.objects.filter(
            project=self.project_id, name=self.name, answers_digest=self.answers_digest
        )


@lru_cache(maxsize=128)
def _parse_definition(source: str) -> JudgeDefinition:
    return JudgeDefinition.parse(TextFile("judge", source.encode()))
