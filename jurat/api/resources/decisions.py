"""The release policy, and the decisions made under it."""

from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from jurat.api.resources.evaluations import EVALUATION
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from releases.access import concluded_or_404
from releases.decisions.as_decided import report_as_decided
from releases.decisions.policy import Policy, policy_of, set_policy
from releases.decisions.record import decide
from releases.models import ReleaseDecision
from releases.report.findings import note_findings_seen


def _share(meaning: str) -> serializers.FloatField:
    return serializers.FloatField(default=None, allow_null=True, min_value=0, max_value=1, help_text=meaning)


class PolicySerializer(serializers.Serializer[Any]):
    critical_fails = serializers.IntegerField(
        default=0, min_value=0, max_value=10**9, help_text="Confirmed ones, at most"
    )
    pass_rate = _share("The true one, at least")
    escape_rate = _share("At most")
    margin = _share("The fall against the baseline, at most")
    flips = _share("At most")
    retired = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text="The ids of a baseline's cases that need no answer any more",
    )


class NewDecisionSerializer(serializers.Serializer[Any]):
    choice = serializers.ChoiceField(ReleaseDecision.Choice.values)
    reason = serializers.CharField(default="", allow_blank=True, help_text="Needed to go against the gates")
    seen = serializers.CharField(help_text="From the evaluation as you read it")


class DecidedReportSerializer(serializers.Serializer[Any]):
    report = serializers.DictField(
        help_text="As it stood, with the decision, the reviews and the audit's finds"
    )


class DecisionSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    choice = serializers.ChoiceField(ReleaseDecision.Choice.values)
    reason = serializers.CharField()
    against_gates = serializers.BooleanField()
    author = serializers.CharField(source="author.name")
    created_at = serializers.DateTimeField()


@operation("Read the release policy", roles=[Role.OWNER], reply=PolicySerializer)
def read_policy(call: ApiRequest) -> Policy:
    return policy_of(call.project)


@operation("Set the release policy", roles=[Role.OWNER], body=PolicySerializer, reply=PolicySerializer)
def change_policy(call: ApiRequest) -> Policy:
    """A limit that is left out does not apply. Decisions already made keep the policy that they had."""
    set_policy(project=call.project, policy=Policy.model_validate(call.sent), actor=call.me)
    return policy_of(call.project)


@operation("List the decisions", roles=REPORT_READERS, query=Paging, reply=paged(DecisionSerializer))
def list_decisions(call: ApiRequest, number: int) -> Page[ReleaseDecision]:
    """The latest first."""
    decisions = concluded_or_404(call.me, number).decisions.select_related("author").defer("stored_report")
    return call.page(decisions.order_by("-pk"))


@operation("Ship or hold", roles=[Role.OWNER], body=NewDecisionSerializer, reply={201: DecisionSerializer})
def make_decision(call: ApiRequest, number: int) -> ReleaseDecision:
    """409 means that the gates have changed since you read them."""
    return decide(evaluation=concluded_or_404(call.me, number), owner=call.me, **call.sent)


@operation("Read the report that a decision was made on", roles=REPORT_READERS, reply=DecidedReportSerializer)
def read_decision(call: ApiRequest, number: int, decision_id: int) -> dict[str, Any]:
    evaluation = concluded_or_404(call.me, number)
    report = report_as_decided(get_object_or_404(evaluation.decisions, pk=decision_id))
    note_findings_seen(call.me, evaluation, report.findings or [])
    return {"report": asdict(report)}


urlpatterns = [
    route(f"{PROJECT}/policy/", "policy", get=read_policy, put=change_policy),
    route(f"{EVALUATION}/decisions/", "decisions", get=list_decisions, post=make_decision),
    route(f"{EVALUATION}/decisions/<int:decision_id>/", "decision", get=read_decision),
]
