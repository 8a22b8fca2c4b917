"""What an owner has agreed to, and what a version keeps of its passage through the review."""

from dataclasses import dataclass
from typing import Any

from common.errors import Conflict
from common.free_text import check_reason
from judging.checklist.edit_review import EditReview, review_edit
from judging.checklist.wording import change_name, headline, reason
from judging.models import JudgeVersion


@dataclass(frozen=True)
class Consent:
    """`override` is the reason for one. `replaces` is the version that the owner saw the edit against."""

    confirm: bool = False
    override: str | None = None
    accepted_only: bool = False
    replaces: int | None = None


class Stopped(Conflict):
    """The review refuses an edit, or waits for answers or a confirmation."""

    code = "stopped"

    def __init__(self, review: EditReview) -> None:
        stopped = (
            f"{change_name(one.change.kind, one.change.item)}: {reason(one)}" for one in review.stopped
        )
        super().__init__("\n".join([headline(review), *stopped]))
        self.review = review


def approve_edit(draft: JudgeVersion, consent: Consent) -> dict[str, Any] | None:
    """The record for the version to keep. An override also confirms a change of rule."""
    is_overriding = consent.override is not None
    if (review := review_edit(draft, overriding=is_overriding)) is None:
        return None
    if consent.override is not None:
        check_reason(consent.override)
    elif review.stopped or (review.needs_confirming and not consent.confirm):
        raise Stopped(review)
    override = consent.override.strip() if consent.override and review.stopped else None
    return {"steps": [step.as_record() for step in review.steps], "override": override}


def overrides_up_to(version: JudgeVersion) -> list[dict[str, Any]]:
    """Those of earlier versions too, whose items this one may have inherited."""
    earlier = version.project.judgeversions.filter(name=version.name, number__lte=version.number)
    return [
        {"version": number, "reason": gate["override"], "steps": gate["steps"]}
        for number, gate in earlier.order_by("number").values_list("number", "gate")
        if gate and gate["override"]
    ]
