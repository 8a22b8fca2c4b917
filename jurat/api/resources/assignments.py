"""Labeling over HTTP, through the same queue as the pages."""

from collections.abc import Sequence
from typing import Any

from django.http import Http404
from rest_framework import serializers
from rest_framework.fields import SkipField

from jurat.api.operations import PROJECT, ApiRequest, operation, route
from labeling.cases.fields import CONVERSATION
from labeling.cases.images import with_image_data
from labeling.models import Assignment, Role, Vote
from labeling.visibility import blind_view
from labeling.voting.amendments import amend_vote
from labeling.voting.ballots import Ballot
from labeling.voting.queue import assignment_of, count_reserved, next_assignment, skip_assignment, submit_vote


class NextSerializer(serializers.Serializer[Any]):
    assignment = serializers.IntegerField(allow_null=True)
    case = serializers.DictField(
        allow_null=True,
        help_text="input and answer, conversation, or answer_a and answer_b; context and reference if any",
    )
    criteria = serializers.DictField(
        child=serializers.ListField(child=serializers.CharField()),
        help_text="Each question to answer, with its labels",
    )
    reserved = serializers.IntegerField(help_text="Cases that you could vote on, but others hold for now")


class AnswerField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        """A script may well answer a yes or no question with true or false."""
        return super().to_internal_value(str(data) if isinstance(data, bool) else data)


class EvidenceSerializer(serializers.Serializer[Any]):
    criterion = serializers.CharField()
    field = serializers.CharField(help_text="A key of the case, such as answer")
    part = serializers.IntegerField(default=0, help_text="Which passage or chat turn, from 0")
    start = serializers.IntegerField(help_text="In code points")
    end = serializers.IntegerField(help_text="One past the last code point")
    quote = serializers.CharField(read_only=True)


class StepField(serializers.JSONField):
    """A reply has it only where a step was named."""

    def __init__(self, **options: Any) -> None:
        what = "The first wrong step of a conversation, from 1. For a pair, an object with one for each side"
        super().__init__(help_text=what, required=False, allow_null=True, **options)

    def get_attribute(self, instance: Any) -> Any:
        wrong_steps: Any = super().get_attribute(instance)
        if not wrong_steps:
            raise SkipField
        return wrong_steps.get(CONVERSATION, wrong_steps)


class VoteSerializer(serializers.Serializer[Any]):
    answers = serializers.DictField(child=AnswerField(allow_blank=True))
    note = serializers.CharField(default="", allow_blank=True, allow_null=True, trim_whitespace=False)
    tags = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Short names for what went wrong"
    )
    evidence = EvidenceSerializer(many=True, default=list)
    step = StepField()


class SkipSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField()
    broken = serializers.BooleanField(default=False, help_text="Flags the case for an adjudicator")


@operation("Get the next case to label", roles=[Role.EXPERT], reply=NextSerializer)
def next_case(call: ApiRequest) -> dict[str, Any]:
    """The same assignment until it is answered. With nothing free, `assignment` and `case` are null."""
    reply: dict[str, Any] = {"assignment": None, "case": None, "criteria": {}}
    if assignment := next_assignment(call.me):
        ballot = Ballot.of(assignment)
        reply = {
            "assignment": assignment.pk,
            "case": with_image_data(call.project.pk, blind_view(assignment.case, call.project, ballot)),
            "criteria": choices_of(ballot),
        }
    return reply | {"reserved": count_reserved(call.me)}


@operation("Vote on an assignment", body=VoteSerializer, reply={201: VoteSerializer, 200: VoteSerializer})
def vote(call: ApiRequest, assignment_id: int) -> tuple[dict[str, Any], int]:
    """For its expert. 200 is the same vote again, and 409 a place that has gone to someone else."""
    assignment = _assignment_or_404(call, pk=assignment_id)
    stored, created = submit_vote(assignment=assignment, **_typed(call))
    return _shown(stored, Ballot.of(assignment)), 201 if created else 200


@operation("Amend a vote", body=VoteSerializer, reply=VoteSerializer)
def amend(call: ApiRequest, assignment_id: int) -> dict[str, Any]:
    """For its expert. The earlier vote stays on record. 409 means that the vote has become final."""
    assignment = _assignment_or_404(call, pk=assignment_id, state=Assignment.State.VOTED)
    return _shown(amend_vote(assignment=assignment, **_typed(call)), Ballot.of(assignment))


@operation("Skip or flag a case", body=SkipSerializer, reply={204: None})
def skip(call: ApiRequest, assignment_id: int) -> None:
    """For its expert, to whom the case does not come back."""
    skip_assignment(assignment=_assignment_or_404(call, pk=assignment_id), **call.sent)


def choices_of(ballot: Ballot) -> dict[str, Sequence[str]]:
    return {name: criterion.choices for name, criterion in ballot.questions.items()}


def _assignment_or_404(call: ApiRequest, *, pk: int, state: str | None = None) -> Assignment:
    assignment = assignment_of(call.user, pk)
    if assignment is None or state not in (None, assignment.state):
        raise Http404
    return assignment


def _typed(call: ApiRequest) -> dict[str, Any]:
    return call.sent | {"note": call.sent["note"] or ""}


def _shown(stored: Vote, ballot: Ballot) -> dict[str, Any]:
    return {
        "answers": ballot.shown_answers(stored.answers),
        "note": stored.note,
        "tags": stored.tags,
        "evidence": ballot.shown_evidence(stored.evidence),
        "step": ballot.shown_steps(stored.wrong_steps),
    }


urlpatterns = [
    route(f"{PROJECT}/next/", "next", post=next_case),
    route("assignments/<int:assignment_id>/vote/", "vote", post=vote, put=amend),
    route("assignments/<int:assignment_id>/skip/", "skip", post=skip),
]
