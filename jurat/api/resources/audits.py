"""An evaluation's audit. Its cases reach the experts through the ordinary queue."""

from dataclasses import asdict
from typing import Any

from rest_framework import serializers

from jurat.api.operations import ApiRequest, operation, route
from jurat.api.resources.evaluations import EVALUATION
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from releases.access import concluded_or_404
from releases.models import Evaluation
from releases.report.build import report_in_brief
from releases.review.audits import end_audit


class AuditSerializer(serializers.Serializer[Any]):
    audit = serializers.DictField(
        allow_null=True,
        help_text="drawn, waiting, true_pass_rate, escape_rate and more. Null if none was drawn",
    )


@operation("Read an audit", roles=REPORT_READERS, reply=AuditSerializer)
def read_audit(call: ApiRequest, number: int) -> dict[str, Any]:
    """It has no figures while any of its cases is waiting."""
    return _shown(concluded_or_404(call.me, number))


@operation("End an audit", roles=[Role.OWNER], reply=AuditSerializer)
def call_off_audit(call: ApiRequest, number: int) -> dict[str, Any]:
    """Cases that nobody has begun leave the queue, and count against a pass. The rest are settled first."""
    evaluation = concluded_or_404(call.me, number)
    end_audit(evaluation=evaluation, actor=call.me)
    return _shown(evaluation)


def _shown(evaluation: Evaluation) -> dict[str, Any]:
    audit = report_in_brief(evaluation).audit
    return {"audit": audit and asdict(audit)}


urlpatterns = [
    route(f"{EVALUATION}/audit/", "audit", get=read_audit),
    route(f"{EVALUATION}/audit/end/", "end_audit", post=call_off_audit),
]
