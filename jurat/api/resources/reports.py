"""The calibration report, and people's agreement among themselves."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.types import OpenApiTypes

from judging.access import version_or_404
from judging.urls import VERSION
from jurat.api.operations import PROJECT, Call, operation, route
from labeling.models.people import REPORT_READERS
from labeling.visibility import tuning_cases
from labeling.voting.sightings import record_sightings_by_id
from reports.calibration.build import project_report
from reports.labels.agreement import peoples_agreement
from reports.labels.coverage import record_one_sided_slices


@operation("Read a judge's report", roles=REPORT_READERS, reply={200: OpenApiTypes.OBJECT})
def read_report(call: Call, name: str, number: int) -> dict[str, Any]:
    """On dev, or on all cases before a split. It is the JSON that `jurat report` prints."""
    report = project_report(version_or_404(call.me, name, number))
    record_sightings_by_id(call.me, (summary.case for summary in report.false_accepts))
    record_one_sided_slices(call.me, tuning_cases(call.project))
    return asdict(report)


@operation("Read people's agreement", roles=REPORT_READERS, reply={200: OpenApiTypes.OBJECT})
def read_agreement(call: Call) -> dict[str, Any]:
    """`decision` is their agreement on accept or reject, and `questions` on each question, weakest first."""
    return asdict(peoples_agreement(call.project))


urlpatterns = [
    route(f"{PROJECT}/judges/{VERSION}/report/", "report", get=read_report),
    route(f"{PROJECT}/agreement/", "agreement", get=read_agreement),
]
