"""Labeling over HTTP, through the same queue as the pages."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, views
from rest_framework.decorators import api_view
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from labeling.ballots import Ballot
from labeling.errors import Conflict, Refused
from labeling.models import Assignment, Role
from labeling.queue import count_reserved, next_assignment, submit_vote
from labeling.views.access import member_or_404, signed_in
from labeling.visibility import blind_view


class NextSerializer(serializers.Serializer[Any]):
    assignment = serializers.IntegerField(allow_null=True)
    case = serializers.DictField(
        allow_null=True, help_text="input and answer, or answer_a and answer_b; context and reference if any"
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


class VoteSerializer(serializers.Serializer[Any]):
    answers = serializers.DictField(child=AnswerField(allow_blank=True))
    note = serializers.CharField(default="", allow_blank=True, allow_null=True, trim_whitespace=False)
    evidence = EvidenceSerializer(many=True, default=list)


class ErrorSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField()


@extend_schema(summary="Get the next case to label", request=None, responses=NextSerializer)
@api_view(["POST"])
def next_case(request: Request, slug: str) -> Response:
    me = member_or_404(request.user, slug, Role.EXPERT)
    reply: dict[str, Any] = {"assignment": None, "case": None, "criteria": {}}
    if assignment := next_assignment(me):
        ballot = Ballot.of(assignment)
        reply = {
            "assignment": assignment.pk,
            "case": blind_view(assignment.case, me.project, ballot),
            "criteria": {name: criterion.choices for name, criterion in ballot.questions.items()},
        }
    return Response(reply | {"reserved": count_reserved(me)})


@extend_schema(
    summary="Vote on an assignment",
    request=VoteSerializer,
    responses={201: VoteSerializer, 200: VoteSerializer, 400: ErrorSerializer, 409: ErrorSerializer},
)
@api_view(["POST"])
def vote(request: Request, assignment_id: int) -> Response:
    mine = Assignment.objects.filter(expert__user=signed_in(request.user), expert__is_expert=True)
    assignment = get_object_or_404(mine.select_related("expert__project", "rubric_version"), pk=assignment_id)
    form = VoteSerializer(data=request.data)
    form.is_valid(raise_exception=True)
    sent = form.validated_data
    stored, created = submit_vote(
        assignment=assignment, answers=sent["answers"], note=sent["note"] or "", evidence=sent["evidence"]
    )
    ballot = Ballot.of(assignment)
    reply = {
        "answers": ballot.shown_answers(stored.answers),
        "note": stored.note,
        "evidence": ballot.shown_evidence(stored.evidence),
    }
    return Response(reply, status.HTTP_201_CREATED if created else status.HTTP_200_OK)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error has a `detail`. A malformed body also has `fields`."""
    if isinstance(error, Refused):
        code = status.HTTP_409_CONFLICT if isinstance(error, Conflict) else status.HTTP_400_BAD_REQUEST
        return Response({"detail": str(error)}, code)
    if isinstance(error, RecursionError):
        error = ParseError(_("The JSON is nested too deeply."))
    response = views.exception_handler(error, context)
    if response is not None and isinstance(error, serializers.ValidationError):
        response.data = {"detail": error.default_detail, "fields": response.data}
    return response


urlpatterns = [
    path("projects/<slug:slug>/next/", next_case, name="next"),
    path("assignments/<int:assignment_id>/vote/", vote, name="vote"),
]
