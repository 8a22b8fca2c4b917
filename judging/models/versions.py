import secrets
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar

from django.db import models

from common.files.source_file import TextFile
from common.text import digest
from judging.judges.definition import SCORE_KEYS, JudgeDefinition
from judging.kinds import kind_of
from judging.kinds.base import JudgeKind
from judging.llm.prompt import Prompt
from judging.runs.probe_edits import alter
from labeling.cases.fields import CONVERSATION, CaseContent
from labeling.models import History, RubricVersion
from labeling.rubrics.definition import PREFERENCE, Rubric

LOST_TEXT = "(erased with its case)"


def new_salt() -> str:
    return secrets.token_hex(16)


class WithoutTrials(models.Manager["JudgeVersion"]):
    def get_queryset(self) -> "models.QuerySet[JudgeVersion]":
        return super().get_queryset().filter(is_trial=False)


class JudgeVersion(History):
    name = models.CharField(max_length=64)
    number = models.PositiveIntegerField()
    rubric_version = models.ForeignKey(RubricVersion, models.PROTECT, related_name="+")
    source = models.TextField()
    # Kept as sent, so that a later Jurat with other wording cannot change this version.
    stored_prompts = models.JSONField(help_text="One for each request that a case takes.")
    message_format = models.PositiveSmallIntegerField(default=1, help_text="See `judging.llm.material`.")
    answers_digest = models.CharField(max_length=64, help_text="Versions that share it share their verdicts.")
    pinned_members = models.JSONField(default=list, help_text="Of a panel: each one's name and number.")
    salt = models.CharField(max_length=32, default=new_salt, help_text="For the hash of a pair's positions.")
    gate = models.JSONField(null=True, help_text="How the changes to its checklist fared, and any override.")
    is_trial = models.BooleanField(
        default=False, help_text="Of one item, proposed for the version so numbered."
    )

    objects: ClassVar[WithoutTrials] = WithoutTrials()
    with_trials: ClassVar[models.Manager["JudgeVersion"]] = models.Manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name", "number"],
                condition=models.Q(is_trial=False),
                name="judge_version_once",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"

    @cached_property
    def definition(self) -> JudgeDefinition:
        return _parse_definition(self.source)

    @cached_property
    def kind(self) -> JudgeKind:
        return kind_of(self.definition, [member.kind for member in self.members])

    @cached_property
    def members(self) -> list["JudgeVersion"]:
        """Of a panel, in its order. A panel of one may count that one's scores its own way."""
        versions = JudgeVersion.objects.filter(project=self.project_id).select_related("rubric_version")
        members = [versions.get(name=name, number=number) for name, number in self.pinned_members]
        if members and self.definition.threshold is not None:
            counting = {key: getattr(self.definition, key) for key in SCORE_KEYS}
            members[0].definition = members[0].definition.model_copy(update=counting)
        return members

    @property
    def speakers(self) -> list["JudgeVersion"]:
        """Those whose verdicts it goes by: its members, or else itself."""
        return self.members or [self]

    @property
    def example_ids(self) -> set[str]:
        """It has been told these cases' labels, so they are no part of its figures."""
        return {case_id for one in self.speakers for case_id in one.definition.examples}

    @cached_property
    def questions(self) -> Rubric:
        return self.definition.questions(self.rubric_version.rubric)

    @property
    def prompts(self) -> list[Prompt]:
        return [Prompt(**prompt) for prompt in self.stored_prompts]

    @property
    def source_hash(self) -> str:
        """Empty unless it is a function."""
        return "".join(prompt.source_hash for prompt in self.prompts)

    @property
    def is_outdated(self) -> bool:
        """The rubric has changed its meaning since, so people now answer other questions."""
        return not self.rubric_version.accepts_like(self.project.rubric_version)

    @property
    def has_lost_text(self) -> bool:
        """It held a case's text, as an example or a quotation, and that has been erased."""
        return any(LOST_TEXT in f"{one.source} {one.stored_prompts}" for one in self.speakers)

    @property
    def siblings(self) -> "models.QuerySet[JudgeVersion]":
        """This version, and those that differ from it only in how answers are counted."""
        return JudgeVersion.with_trials.filter(
            project=self.project_id,
            name=self.name,
            answers_digest=self.answers_digest,
            is_trial=self.is_trial,
        )

    @property
    def family(self) -> tuple[str, str, bool]:
        """Within a project, the same for siblings and for no others."""
        return self.name, self.answers_digest, self.is_trial

    @property
    def previous(self) -> "JudgeVersion | None":
        return JudgeVersion.objects.filter(
            project=self.project_id, name=self.name, number=self.number - 1
        ).first()

    def conversations_in(self, content: Mapping[str, Any]) -> list[str]:
        """The fields that it takes for whole conversations. Format 1 knows none among a pair's sides."""
        whole = CaseContent(content).conversations
        return [field for field in whole if self.message_format > 1 or field == CONVERSATION]

    def altered(self, content: Mapping[str, Any], probe: str) -> dict[str, Any] | None:
        return alter(content, probe, self.questions, self.conversations_in(content) if probe else ())

    def pin(
        self, rubric_version: RubricVersion, message_format: int, source_hash: str = "", examples: str = ""
    ) -> None:
        """Fixes what it asks, before it is saved."""
        definition = self.definition
        questions = definition.questions(rubric_version.rubric)
        self.rubric_version, self.message_format = rubric_version, message_format
        self.stored_prompts = [
            replace(prompt, source_hash=source_hash).as_stored()
            for prompt in self.kind.prompts(questions, examples)
        ]
        meanings = rubric_version.meanings
        if definition.checklist is not None:
            # Of the rubric's questions, a checklist leaves only a pair's preference.
            meanings = meanings.get(PREFERENCE) if questions.is_pairwise else None
        asked = [definition.answers_digest, self.stored_prompts, meanings]
        if definition.checklist is None and rubric_version.first_names:
            # Verdicts are stored in the words of their day, so they are not shared across a rename.
            asked.append(rubric_version.first_names)
        if message_format > 1 and self.kind.is_called:
            asked.append(message_format)
        if definition.panel:
            # Another rule makes another judge, although no member is asked again.
            rule = definition.model_dump(include={"panel", *SCORE_KEYS})
            asked += [self.pinned_members, rule]
        self.answers_digest = digest(asked)


@lru_cache(maxsize=128)
def _parse_definition(source: str) -> JudgeDefinition:
    return JudgeDefinition.parse(TextFile("judge", source.encode()))
