"""An evaluation's cases, and what people make of their verdicts."""

from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from jurat.api.operations import ApiRequest, operation, route
from jurat.api.paging import Page, Paging, paged
from jurat.api.resources.cases import ReasonSerializer
from jurat.api.resources.evaluations import EVALUATION
from labeling.cases.images import with_image_data
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from releases.access import case_or_404, concluded_or_404
from releases.evaluations.case_outcomes import side_of
from releases.models import Action, Review
from releases.report.results import Results
from releases.report.schema import Stage
from releases.review import regression_set, triage
from releases.review.hiding import withheld_cases
from releases.views.reviews import PEOPLE

STAGES = [stage.value for stage in Stage]
DECISIONS = [action for action in Action.values if action != Action.WAIVE]


class JudgedFilters(Paging):
    id = serializers.CharField(required=False, help_text="The case's own id")
    stage = serializers.ChoiceField(STAGES, required=False)


class JudgedSerializer(serializers.Serializer[Any]):
    key = serializers.IntegerField(help_text="Names the case in addresses")
    id = serializers.CharField()
    content = serializers.DictField()
    metadata = serializers.DictField()
    candidate = serializers.DictField(help_text="What the judge made of it: stage, deductions and scores")
    baseline = serializers.DictField(allow_null=True)
    change = serializers.IntegerField(allow_null=True, help_text="Against the baseline: 1, 0 or -1")
    newly_fails = serializers.BooleanField()


class ReviewSerializer(serializers.Serializer[Any]):
    key = serializers.IntegerField(source="case_id")
    case = serializers.CharField(source="case.external_id")
    author = serializers.CharField(source="author.name")
    action = serializers.ChoiceField(Action.values)
    reason = serializers.CharField()
    created_at = serializers.DateTimeField()


class TaskSerializer(serializers.Serializer[Any]):
    key = serializers.IntegerField()
    id = serializers.CharField()
    content = serializers.DictField()
    verdict = serializers.DictField(help_text="Its stage and deductions")
    actions = serializers.ListField(child=serializers.ChoiceField(DECISIONS), help_text="Those open to you")
    reviews = ReviewSerializer(many=True)


class NextTaskSerializer(serializers.Serializer[Any]):
    task = TaskSerializer(allow_null=True)
    waiting = serializers.IntegerField(help_text="For you, with those that others hold for now")


class NewReviewSerializer(serializers.Serializer[Any]):
    action = serializers.ChoiceField(DECISIONS)
    reason = serializers.CharField(
        default="", allow_blank=True, help_text="Needed to overturn, accept, escalate or correct"
    )
    seen = serializers.IntegerField(
        default=0, min_value=0, help_text="How many reviews it had when you read it"
    )


class FlagSerializer(ReasonSerializer):
    critical = serializers.BooleanField(default=False, help_text="It counts as a confirmed critical fail")


class CopySerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="external_id", help_text="The copy's")


@operation(
    "List an evaluation's cases", roles=REPORT_READERS, query=JudgedFilters, reply=paged(JudgedSerializer)
)
def list_judged(call: ApiRequest, number: int) -> Page[dict[str, Any]]:
    """Without those that the audit hides while people label them."""
    evaluation = concluded_or_404(call.me, number)
    hidden, results = withheld_cases(evaluation), Results(evaluation)
    case_id, stage = call.query.get("id"), call.query.get("stage")
    page = call.page_of_cases(
        [
            entry
            for entry in results.cases
            if entry.pk not in hidden and case_id in (None, entry.id) and stage in (None, entry.stage)
        ]
    )
    stored = evaluation.cases.in_bulk([one.pk for one in page.results])
    return page.showing(
        [
            asdict(judged)
            | {
                "key": one.pk,
                "content": with_image_data(call.project.pk, stored[one.pk].content),
                "metadata": stored[one.pk].metadata,
                "newly_fails": one.newly_fails,
            }
            for one, judged in zip(page.results, results.in_full(page.results), strict=True)
        ]
    )


@operation("List the reviews", roles=REPORT_READERS, query=Paging, reply=paged(ReviewSerializer))
def list_reviews(call: ApiRequest, number: int) -> Page[Review]:
    """Oldest first. The last on a case counts."""
    evaluation = concluded_or_404(call.me, number)
    reviews = call.project.reviews.filter(
        case__in=evaluation.cases.exclude(pk__in=withheld_cases(evaluation))
    )
    return call.page(reviews.select_related("case", "author").order_by("pk"))


@operation("Get the next case to review", roles=PEOPLE, reply=NextTaskSerializer)
def next_review(call: ApiRequest, number: int) -> dict[str, Any]:
    """Critical fails and unscored cases, worst first. It is yours for ten minutes."""
    evaluation = concluded_or_404(call.me, number)
    task = triage.next_task(call.me, evaluation)
    shown = task and {
        "key": task.case_id,
        "id": task.case.external_id,
        "content": with_image_data(call.project.pk, task.case.content),
        "verdict": asdict(
            side_of(evaluation.version, triage.result_of(evaluation, task.case), task.case.content)
        ),
        "actions": triage.actions_for(task),
        "reviews": task.case.reviews.select_related("author").order_by("pk"),
    }
    return {"task": shown, "waiting": triage.waiting_for(call.me, evaluation).count()}


@operation("Review a case", roles=PEOPLE, body=NewReviewSerializer, reply={201: ReviewSerializer})
def review(call: ApiRequest, number: int, key: int) -> Review:
    """The verdict stays as it was. 409 means that someone else holds the case, or has reviewed it."""
    evaluation = concluded_or_404(call.me, number)
    task = get_object_or_404(evaluation.tasks, case=case_or_404(evaluation, pk=key))
    return triage.record_review(task=task, person=call.me, **call.sent)


@operation(
    "Flag an accepted answer as bad",
    roles=triage.FLAGGERS,
    body=FlagSerializer,
    reply={201: ReviewSerializer},
)
def flag(call: ApiRequest, number: int, key: int) -> Review:
    """409 means that the judge did not accept it, or that it has a review."""
    return triage.flag_answer(**_chosen(call, number, key), person=call.me, **call.sent)


@operation("Waive a case's failed checks", roles=[Role.OWNER], body=ReasonSerializer, reply={204: None})
def waive(call: ApiRequest, number: int, key: int) -> None:
    triage.waive_checks(**_chosen(call, number, key), owner=call.me, **call.sent)


@operation("Copy a reviewed case to dev", roles=[Role.OWNER, Role.REVIEWER], reply=CopySerializer)
def copy_to_dev(call: ApiRequest, number: int, key: int) -> object:
    return regression_set.copy_to_dev(case=_chosen(call, number, key)["case"], actor=call.me)


@operation("Keep a reviewed case in the regression set", roles=[Role.OWNER, Role.REVIEWER], reply={204: None})
def keep_for_regression(call: ApiRequest, number: int, key: int) -> None:
    regression_set.keep_for_regression(case=_chosen(call, number, key)["case"], actor=call.me)


@operation("Take a case out of the regression set", roles=[Role.OWNER, Role.REVIEWER], reply={204: None})
def drop_from_regression(call: ApiRequest, number: int, key: int) -> None:
    regression_set.drop_from_regression(case=_chosen(call, number, key)["case"], actor=call.me)


def _chosen(call: ApiRequest, number: int, key: int) -> dict[str, Any]:
    evaluation = concluded_or_404(call.me, number)
    return {"evaluation": evaluation, "case": case_or_404(evaluation, pk=key)}


CASE = f"{EVALUATION}/cases/<int:key>"
urlpatterns = [
    route(f"{EVALUATION}/cases/", "judged", get=list_judged),
    route(f"{EVALUATION}/reviews/", "reviews", get=list_reviews),
    route(f"{EVALUATION}/reviews/next/", "next_review", post=next_review),
    route(f"{CASE}/review/", "review", post=review),
    route(f"{CASE}/flag/", "flag_answer", post=flag),
    route(f"{CASE}/waive/", "waive", post=waive),
    route(f"{CASE}/copy/", "copy", post=copy_to_dev),
    route(f"{CASE}/keep/", "keep", post=keep_for_regression, delete=drop_from_regression),
]
