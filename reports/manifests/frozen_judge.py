"""The judge that a manifest describes, ready to run where nothing else of its project is at hand."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from django.utils.translation import gettext as _
from pydantic import TypeAdapter, ValidationError

from common.errors import Refused
from common.files.source_file import TextFile
from common.text import digest
from judging.judges.definition import JudgeDefinition
from judging.llm.material import MESSAGE_FORMATS
from judging.llm.prompt import Prompt
from judging.models import Connection, JudgeVersion
from labeling.models import RubricVersion
from labeling.rubrics.definition import Rubric
from reports.exams.schema import Provisional
from reports.manifests.file import Mismatch, read_manifest


@dataclass(frozen=True)
class _Facts:
    """What a manifest says of its judge, beside the keys of the judge file."""

    version: int
    provider: str | None
    prompts: list[Prompt]
    message_format: int
    answered_by: list[str] = field(default_factory=list)
    members: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class FrozenJudge:
    """`provider` is None for a judge that calls no model. A manifest names no endpoint: the caller does."""

    manifest: Mapping[str, Any]
    # The manifest's part on this judge, which may be a member of its panel.
    stated: Mapping[str, Any]
    definition: JudgeDefinition
    rubric_file: TextFile
    number: int
    provider: str | None
    answered_by: list[str]
    members: list["FrozenJudge"]

    @classmethod
    def read(cls, file: TextFile, *, expected_hash: str | None = None) -> Self:
        manifest = read_manifest(file, expected_hash=expected_hash)
        return cls._of(file, manifest, manifest.get("judge"))

    @classmethod
    def _of(cls, file: TextFile, manifest: Mapping[str, Any], stated: Any) -> Self:
        try:
            facts = TypeAdapter(_Facts).validate_python(stated)
            rubric_file = _as_file(f"{file.name}, rubric", manifest["rubric"]["content"])
        except (KeyError, TypeError, ValidationError):
            raise file.error(None, _("this manifest does not describe a whole judge")) from None
        if facts.message_format not in MESSAGE_FORMATS:
            raise file.error(None, _("this judge was sent its cases in a layout that this Jurat lacks"))
        Rubric.parse(rubric_file)
        # The keys fit only with a connection, which a manifest never names.
        keys = _judge_keys(stated) | ({"connection": "any"} if facts.provider else {})
        return cls(
            manifest=manifest,
            stated=stated,
            definition=JudgeDefinition.parse(_as_file(f"{file.name}, judge", keys)).model_copy(
                update={"connection": None}
            ),
            rubric_file=rubric_file,
            number=facts.version,
            provider=facts.provider,
            answered_by=facts.answered_by,
            members=[cls._of(file, manifest, member) for member in facts.members],
        )

    @property
    def provisional(self) -> Provisional | None:
        bounds = self.manifest.get("provisional")
        return Provisional(bounds, self.manifest.get("more_labels")) if bounds else None

    def __str__(self) -> str:
        return f"{self.definition.name}@{self.number}"

    @property
    def hash(self) -> str:
        return str(self.manifest["hash"])

    def as_version(self, rubric_version: RubricVersion, connection: Connection | None = None) -> JudgeVersion:
        """Unsaved, for a project made from `rubric_file`. With no connection, its verdicts are imported.

        It has the prompts that were examined, whatever this Jurat would now write for the same rubric.
        """
        keys = _judge_keys(self.stated)
        if connection:
            if self.provider is None:
                raise Refused(
                    _("%(judge)s calls no model, so it takes no endpoint.") % {"judge": self}, "no_model"
                )
            if connection.provider != self.provider:
                names = {"judge": self, "provider": self.provider}
                raise Refused(
                    _("%(judge)s was examined through %(provider)s, and must use it.") % names,
                    "other_provider",
                )
            function = connection.named_function
            if function and function.source_hash() != self.stated.get("source_hash"):
                cause = _(
                    "The source of this function is not the one that %(judge)s was examined with. "
                    "It has been edited, or other files are named with --source."
                )
                raise Mismatch(cause % {"judge": self})
            keys["connection"] = connection.name
        return JudgeVersion(
            project=rubric_version.project,
            name=self.definition.name,
            number=self.number,
            rubric_version=rubric_version,
            source=json.dumps(keys, indent=2),
            stored_prompts=self.stated["prompts"] if connection else [],
            message_format=self.stated["message_format"],
            pinned_members=[[member.definition.name, member.number] for member in self.members],
            answers_digest=digest([self.hash, str(self)]),
        )


def _judge_keys(stated: Mapping[str, Any]) -> dict[str, Any]:
    keys = JudgeDefinition.model_fields.keys() - {"connection"}
    return {key: value for key, value in stated.items() if key in keys}


def _as_file(name: str, content: object) -> TextFile:
    """JSON is YAML too."""
    return TextFile(name, json.dumps(content, indent=2).encode())
