"""The calibration report, and people's agreement among themselves."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.types import OpenApiTypes

from judging.access import version_or_404
from judging.urls import VERSION
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from labeling.models.people import REPORT_READERS
from reports.calibration.build import project_report
from reports.labels.agreement import peoples_agreement


@operation("Read a judge's report", roles=REPORT_READERS, reply={200: OpenApiTypes.OBJECT})
def read_report(call: ApiRequest, name: str, number: int) -> dict[str, Any]:
    """On dev, or on all cases before a split. It is the JSON that `jurat report` prints."""
    return asdict(project_report(version_or_404(call.me, name, number), reader=call.me))


@operation("Read people's agreement", roles=REPORT_READERS, reply={200: OpenApiTypes.OBJECT})
def read_agreement(call: ApiRequest) -> dict[str, Any]:
    """`decision` is their agreement on accept or reject, and `questions` on each question, weakest first."""
    return asdict(peoples_agreement(call.project))


urlpatterns = [
    route(f"{PROJECT}/judges/{VERSION}/report/", "report", get=read_report),
    route(f"{PROJECT}/agreement/", "agreement", get=read_agreement),
]
