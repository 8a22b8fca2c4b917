"""Where the gate gets a judge's verdicts: from an endpoint, a function or a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, model_validator

from common.files.source_file import TextFile
from common.files.yaml_documents import Document, Mistake, Section
from common.text import fold, listed, quoted
from judging.programs.functions import Function
from labeling.rubrics.definition import OneOrMany, Text
from reports.manifests.frozen_judge import FrozenJudge


@dataclass(frozen=True)
class Endpoint:
    """A manifest names its provider. A judge file does not."""

    base_url: str | None = None
    key_env: str | None = None
    provider: str | None = None
    context_size: int | None = None
    function: Function | None = None


# A judge of checks alone needs none.
Source = TextFile | Endpoint | None


class _Member(Section):
    """The gate's own options, for one member."""

    base_url: Text | None = None
    key_env: Text | None = None
    context_size: int | None = None
    function: Text | None = None
    python: Text | None = None
    source: Annotated[tuple[Text, ...], OneOrMany] = ()
    verdicts: Text | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, [self.base_url, self.function, self.verdicts])) != 1:
            raise Mistake("give one of `base_url`, `function` and `verdicts`")
        return self


class _MembersFile(Document):
    __pydantic_extra__: dict[str, _Member]
    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, data: Any) -> Any:
        """Its keys are the members' names."""
        return data


@dataclass(frozen=True)
class Members:
    """A file with the source of each member of a panel. Its paths start from its own `folder`."""

    file: TextFile
    folder: Path

    def for_each(self, members: Sequence[FrozenJudge]) -> list[Source]:
        entries = {
            fold(name): entry for name, entry in (_MembersFile.parse(self.file).model_extra or {}).items()
        }
        names = [[fold(str(member)), fold(member.definition.name)] for member in members]
        if unknown := entries.keys() - {name for both in names for name in both}:
            cause = f"{quoted(min(unknown))} is no member. The panel has {listed(members)}"
            raise self.file.error(None, cause)
        for name in entries:
            if len(meant := [str(one) for one, both in zip(members, names, strict=True) if name in both]) > 1:
                raise self.file.error(None, f"{quoted(name)} could be {listed(meant)}. Name each in full")
        return [self._source(entries.get(whole) or entries.get(name)) for whole, name in names]

    def _source(self, entry: _Member | None) -> Source:
        if entry is None:
            return None
        if entry.verdicts:
            return TextFile.read(self.folder / entry.verdicts)
        function = None
        if entry.function:
            # A bare name is a command on the PATH.
            python = (
                str(self.folder / entry.python)
                if "/" in (entry.python or "") and entry.python
                else entry.python
            )
            sources = [self.folder / path for path in entry.source]
            function = Function.typed(str(self.folder / entry.function), python, sources)
        return Endpoint(entry.base_url, entry.key_env, None, entry.context_size, function)
