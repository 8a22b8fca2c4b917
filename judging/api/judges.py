"""Adding a judge over HTTP, through the same gate as the pages."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from judging.checklist.deciding import Consent, Stopped
from judging.checklist.gate import Step
from judging.checklist.trials import latest_runs, start_trials
from judging.checklist.wording import advice_reason, reason
from judging.versions import add_judge, judge_file
from labeling.api.base import PROJECT, Call, operation, route
from labeling.api.errors import ErrorSerializer, error_body
from labeling.models import Role
from labeling.visibility import record_sightings


class JudgeSerializer(serializers.Serializer[Any]):
    file = serializers.CharField(trim_whitespace=False, help_text="The judge file's text")
    confirm = serializers.BooleanField(default=False, help_text="Confirms a change of rule")
    override = serializers.CharField(default=None, allow_null=True, help_text="Why the gate is overridden")
    accepted_only = serializers.BooleanField(
        default=False, help_text="Leaves out the changes that are refused"
    )


class VersionSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    version = serializers.IntegerField(source="number")
    gate = serializers.DictField(allow_null=True, help_text="How each change of the checklist fared")


class StoppedSerializer(ErrorSerializer):
    steps = serializers.ListField(child=serializers.DictField(), required=False)


@operation(
    "Add a judge, or its next version",
    roles=[Role.OWNER],
    body=JudgeSerializer,
    reply={201: VersionSerializer, 200: VersionSerializer, 202: StoppedSerializer, 409: StoppedSerializer},
    lenient=True,
)
def add_version(call: Call) -> tuple[object, int]:
    """200 means that the latest version says the same. 202 means that new checklist items are being
    judged: send the same request again.
    """
    me, sent = call.me, call.sent
    try:
        file = judge_file(sent.pop("file"))
        version, created = add_judge(project=me.project, file=file, actor=me, consent=Consent(**sent))
    except Stopped as stopped:
        review, detail, is_waiting = stopped.review, [str(stopped)], False
        if review.lacks_answers and review.draft.definition.connection:
            # Told once why the last run stopped, a script that polls would otherwise wait for ever.
            detail += {run.message for run in latest_runs(review.draft) if run.message}
            is_waiting = review.needs_answers and not detail[1:]
            if start_trials(review.draft, actor=me) and not is_waiting:
                detail.append(_("The calls that failed are being made again. Send the request again."))
        record_sightings(me, review.shown_cases)
        body = error_body("waiting" if is_waiting else "conflict", "\n".join(detail))
        return body | {"steps": [_step(step) for step in review.steps]}, 202 if is_waiting else 409
    return version, 201 if created else 200


def _step(step: Step) -> dict[str, Any]:
    return step.as_record() | {
        "reason": reason(step),
        "advice": step.figures and {"kind": step.figures.advice, "reason": advice_reason(step.figures)},
        "changed": [
            {"case": one.case.id, "good": one.case.good, "before": one.before, "after": one.after}
            for one in step.moved
        ],
        "good_answers_failed": [case.id for case in step.fails_good],
    }


urlpatterns = [route(f"{PROJECT}/judges/", "judges", post=add_version)]
