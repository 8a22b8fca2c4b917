"""The release policy: what an evaluation must show. One file serves the decision page and `jurat gate`."""

from typing import Annotated, Literal

from django.db import transaction
from pydantic import Field, NonNegativeInt

from judging.definition import Number
from labeling.audit import record_event
from labeling.files.documents import Document
from labeling.files.text import TextFile
from labeling.models import Participant, Project
from labeling.rubric import Keyword
from releases.models import PolicyVersion

Share = Annotated[Number, Field(ge=0, le=1)]


class Policy(Document):
    critical_fails: NonNegativeInt = 0
    pass_rate: Share | None = None
    escape_rate: Share | None = None
    margin: Share | None = None
    flips: Share | None = None
    # These two are for `jurat gate`, which has no people to wait for.
    unscored: Share = 0
    not_enough_evidence: Annotated[Literal["block", "warn"], Keyword] = "block"

    @property
    def as_file(self) -> str:
        return "".join(f"{key}: {value}\n" for key, value in self if value is not None)


def policy_of(project: Project) -> Policy:
    latest = project.policyversions.order_by("pk").last()
    return Policy.parse(TextFile("policy", latest.source.encode())) if latest else Policy()


@transaction.atomic
def set_policy(*, project: Project, policy: Policy, actor: Participant | None = None) -> None:
    project.hold()
    if policy != policy_of(project):
        PolicyVersion.objects.create(project=project, source=policy.as_file)
        record_event(project, "policy.changed", actor=actor)
