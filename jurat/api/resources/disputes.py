"""Disputes and the rulings on them. As on the pages, a dispute has no id, metadata or voters' names."""

from dataclasses import asdict
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404
from django.shortcuts import get_object_or_404
from rest_framework import serializers

from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from jurat.api.resources.assignments import AnswerField, StepField, choices_of
from jurat.api.resources.cases import ReasonSerializer
from labeling.cases.images import with_image_data
from labeling.disputes import adjudication
from labeling.disputes.bulk_rulings import BulkResult, last_vote_in, minor_disputes_for, rule_in_bulk
from labeling.disputes.case_history import CaseHistory
from labeling.disputes.discussion import (
    agreed_answers,
    comment,
    differing_questions,
    may_discuss,
    open_to_read,
)
from labeling.disputes.visits import record_visit, with_marks
from labeling.models import BulkRule, Case, Cause, Proposal, Role
from labeling.projects.members import role_needed
from labeling.visibility import blind_view

PEOPLE = (Role.ADJUDICATOR, Role.EXPERT)
KINDS = {kind.name.lower(): kind for kind in Case.Dispute}


class DisputeFilters(Paging):
    kind = serializers.ChoiceField(list(KINDS), required=False)


class DisputeSerializer(serializers.Serializer[Any]):
    key = serializers.IntegerField(help_text="Names the case in addresses")
    kind = serializers.ChoiceField(list(KINDS), allow_null=True, help_text="Null once it has a label")
    case = serializers.DictField(help_text="As the labeling screen shows it")


class ListedDisputeSerializer(DisputeSerializer):
    differing = serializers.ListField(child=serializers.CharField(), help_text="The questions in dispute")
    is_taken = serializers.BooleanField(help_text="Someone else has it open")
    has_new_comments = serializers.BooleanField(help_text="Since you last read it")


class StanceSerializer(serializers.Serializer[Any]):
    who = serializers.CharField(help_text="Such as Voter 1")
    answers = serializers.DictField(child=serializers.CharField())
    note = serializers.CharField()
    evidence = serializers.ListField(child=serializers.DictField())
    step = StepField(source="wrong_steps")
    blind = serializers.BooleanField()
    sides_seen = serializers.CharField(help_text="Says so if this voter saw A and B the other way round")


class EntrySerializer(serializers.Serializer[Any]):
    who = serializers.CharField()
    what = serializers.CharField()
    text = serializers.CharField()
    answers = serializers.DictField(child=serializers.CharField())
    tags = serializers.ListField(child=serializers.CharField())


class DossierSerializer(DisputeSerializer):
    status = serializers.CharField(help_text="disputed, settled or excluded")
    criteria = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    votes = StanceSerializer(many=True)
    agreed = serializers.DictField(child=serializers.CharField(), help_text="The answers not in dispute")
    history = EntrySerializer(many=True, help_text="Comments, flags, proposals and rulings")
    may_rule = serializers.BooleanField()
    seen = serializers.CharField(help_text="To send with a ruling")


class RulingSerializer(serializers.Serializer[Any]):
    answers = serializers.DictField(child=AnswerField(allow_blank=True), default=dict)
    cause = serializers.ChoiceField(Cause.values)
    reason = serializers.CharField()
    step = StepField()
    excluded = serializers.BooleanField(default=False, help_text="Excludes the case, with no answers")
    seen = serializers.CharField(
        required=False, help_text="From the dispute as you read it. Superseding a label needs it"
    )


class RuledSerializer(serializers.Serializer[Any]):
    needs_confirming = serializers.BooleanField(help_text="It is a proposal until a second person sends it")


class CommentSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(trim_whitespace=False)


class MinorSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    last_vote = serializers.IntegerField()


class BulkRulingSerializer(ReasonSerializer):
    rule = serializers.ChoiceField(BulkRule.values)
    last_vote = serializers.IntegerField(
        required=False, min_value=0, help_text="From the count of minor disputes, to leave any that are newer"
    )


class BulkOutcomeSerializer(serializers.Serializer[Any]):
    ruled = serializers.IntegerField()
    proposed = serializers.IntegerField()


@operation("List your disputes", roles=PEOPLE, query=DisputeFilters, reply=paged(ListedDisputeSerializer))
def list_disputes(call: ApiRequest) -> Page[dict[str, Any]]:
    """Those that you may rule on, most urgent first."""
    mine = with_marks(call.me, adjudication.disputes_for(call.me))
    page = call.page(mine.filter(dispute=KINDS[call.query["kind"]]) if "kind" in call.query else mine)
    differing = differing_questions(call.me, page.results)
    rows = []
    for case in page.results:
        marks = {name: getattr(case, name) for name in ("is_taken", "has_new_comments")}
        rows.append(_brief(call, case) | marks | {"differing": differing[case.pk]})
    return page.showing(rows)


@operation("Open a dispute", roles=PEOPLE, reply=DossierSerializer)
def read_dispute(call: ApiRequest, key: int) -> dict[str, Any]:
    """Once someone who may rule has read it, its votes are final, and its voters may read it too."""
    case = _dispute_or_404(call, key)
    may_rule = open_to_read(call.me, case)
    if not may_discuss(call.me, case):
        raise Http404
    record_visit(call.me, case)
    seen = adjudication.state_of(call.project, case)
    ballot = adjudication.ballot_for_ruling(call.project, case)
    case_history = CaseHistory(case, call.me, ballot, named=False)
    return _brief(call, case) | {
        "status": case.status,
        "criteria": choices_of(ballot),
        "votes": list(map(asdict, case_history.stances())),
        "agreed": agreed_answers(call.project, case),
        "history": case_history.history(with_votes=False),
        "may_rule": may_rule,
        "seen": seen,
    }


@operation("Rule on a dispute", roles=PEOPLE, body=RulingSerializer, reply={201: RuledSerializer})
def rule(call: ApiRequest, key: int) -> dict[str, bool]:
    """The votes stay as they were. 409 means that the case has changed since you read it."""
    decision = adjudication.rule(case=_dispute_or_404(call, key), adjudicator=call.me, **call.sent)
    return {"needs_confirming": isinstance(decision, Proposal)}


@operation("Comment on a dispute", roles=PEOPLE, body=CommentSerializer, reply={204: None})
def add_comment(call: ApiRequest, key: int) -> None:
    comment(case=_dispute_or_404(call, key), author=call.me, **call.sent)


@operation("Dismiss a flag", roles=PEOPLE, body=ReasonSerializer, reply={204: None})
def dismiss_flag(call: ApiRequest, key: int) -> None:
    """The case goes back to the experts."""
    adjudication.dismiss_flag(case=_dispute_or_404(call, key), adjudicator=call.me, **call.sent)


@operation("Count the minor disputes", roles=PEOPLE, reply=MinorSerializer)
def count_minor(call: ApiRequest) -> dict[str, int]:
    """Those that cannot change accept or reject, and that you may settle by one rule."""
    _check_settles(call)
    return {"last_vote": last_vote_in(call.project), "count": minor_disputes_for(call.me).count()}


@operation("Rule on the minor disputes", roles=PEOPLE, body=BulkRulingSerializer, reply=BulkOutcomeSerializer)
def rule_on_minor(call: ApiRequest) -> BulkResult:
    _check_settles(call)
    sent = call.sent
    up_to_vote = sent.get("last_vote", last_vote_in(call.project))
    return rule_in_bulk(
        adjudicator=call.me, bulk_rule=sent["rule"], reason=sent["reason"], up_to_vote=up_to_vote
    )


def _check_settles(call: ApiRequest) -> None:
    if not call.me.settles_disputes:
        raise PermissionDenied(role_needed(Role.ADJUDICATOR))


def _dispute_or_404(call: ApiRequest, key: int) -> Case:
    case = get_object_or_404(call.project.asked_cases, pk=key)
    if not may_discuss(call.me, case):
        raise Http404
    return case


def _brief(call: ApiRequest, case: Case) -> dict[str, Any]:
    return {
        "key": case.pk,
        "kind": case.dispute and Case.Dispute(case.dispute).name.lower(),
        "case": with_image_data(
            call.project.pk,
            blind_view(case, call.project, adjudication.ballot_for_ruling(call.project, case)),
        ),
    }


DISPUTE = f"{PROJECT}/disputes/<int:key>"
urlpatterns = [
    route(f"{PROJECT}/disputes/", "disputes", get=list_disputes),
    route(f"{DISPUTE}/", "dispute", get=read_dispute),
    route(f"{DISPUTE}/ruling/", "rule", post=rule),
    route(f"{DISPUTE}/comments/", "comment", post=add_comment),
    route(f"{DISPUTE}/dismiss/", "dismiss", post=dismiss_flag),
    route(f"{PROJECT}/disputes/minor/", "minor", get=count_minor, post=rule_on_minor),
]
