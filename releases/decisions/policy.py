"""The release policy: what an evaluation must show. One file serves the decision page and `jurat gate`."""

import io
from typing import Annotated, Literal

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import Field, NonNegativeInt
from ruamel.yaml import YAML

from common.errors import Refused
from common.files.source_file import TextFile
from common.files.yaml_documents import Document
from judging.judges.definition import Number
from labeling.models import Participant, Project
from labeling.projects.event_log import record_event
from labeling.rubrics.definition import Keyword
from releases.models import PolicyVersion

MAX_RETIRED = 1_000

Share = Annotated[Number, Field(ge=0, le=1)]


class Policy(Document):
    critical_fails: NonNegativeInt = 0
    pass_rate: Share | None = None
    escape_rate: Share | None = None
    margin: Share | None = None
    flips: Share | None = None
    # The ids of a baseline's cases that need no answer any more.
    retired: list[str] = []
    provisional: Annotated[Literal["allow", "refuse"], Keyword] = "allow"
    # These three are for `jurat gate`, which has no people to wait for.
    unscored: Share = 0
    deferred: Share = 0
    not_enough_evidence: Annotated[Literal["block", "warn"], Keyword] = "block"

    @property
    def as_file(self) -> str:
        text = io.StringIO()
        text.writelines(f"{key}: {value}\n" for key, value in self if value is not None and key != "retired")
        if self.retired:
            YAML(typ="rt").dump({"retired": self.retired}, text)
        return text.getvalue()


def policy_of(project: Project) -> Policy:
    latest = project.policyversions.order_by("pk").last()
    return _parsed(latest.source) if latest else Policy()


@transaction.atomic
def set_policy(*, project: Project, policy: Policy, actor: Participant | None = None) -> None:
    if len(policy.retired) > MAX_RETIRED:
        raise Refused(
            _("A policy retires up to %(limit)d cases. Compare with a newer baseline.")
            % {"limit": MAX_RETIRED},
            "too_many_retired",
        )
    project.hold()
    # Read back first, so that one too long to read is refused and not stored.
    if _parsed(policy.as_file) != policy_of(project):
        PolicyVersion.objects.create(project=project, source=policy.as_file)
        record_event(project, "policy.changed", actor=actor)


def _parsed(source: str) -> Policy:
    return Policy.parse(TextFile("policy", source.encode()))
