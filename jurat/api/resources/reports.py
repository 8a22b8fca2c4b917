"""The calibration report, and people's agreement among themselves."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers

from judging.access import version_or_404
from judging.judges.versions import find_version
from judging.urls import VERSION
from judging.verdicts.showings import record_showing
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from labeling.models.people import REPORT_READERS
from labeling.visibility import cases_with_open_verdicts
from reports.calibration.build import project_report
from reports.calibration.scored_cases import ScoredCase
from reports.lab.what_if import lab_as_data, what_if
from reports.labels.agreement import peoples_agreement
from reports.probes.summary import CASES_SHOWN, survey


@operation("Read a judge's report", roles=REPORT_READERS, reply={200: OpenApiTypes.OBJECT})
def read_report(call: ApiRequest, name: str, number: int) -> dict[str, Any]:
    """On dev, or on all cases before a split. It is the JSON that `jurat report` prints."""
    return project_report(version_or_404(call.me, name, number), reader=call.me).to_dict()


class ProbeOptions(serializers.Serializer[Any]):
    beside = serializers.CharField(required=False, help_text="A second judge, for shared blind spots")
    writer_field = serializers.CharField(
        required=False, help_text="The metadata that names an answer's model"
    )


class LabOptions(serializers.Serializer[Any]):
    off = serializers.ListField(child=serializers.CharField(), default=list, help_text="Items to switch off")
    critical = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Items to make critical"
    )
    max_failures = serializers.IntegerField(required=False, min_value=0, max_value=1000)


@operation(
    "Read a judge's probes", roles=REPORT_READERS, query=ProbeOptions, reply={200: OpenApiTypes.OBJECT}
)
def read_probes(call: ApiRequest, name: str, number: int) -> dict[str, Any]:
    """Those that alter a case need a run with the purpose `probe` first. Each lists up to 50 cases."""
    version = version_or_404(call.me, name, number)
    second = find_version(call.project, call.query["beside"]) if "beside" in call.query else None
    record_showing(filter(None, [version, second]), cases_with_open_verdicts(call.project))
    found = survey(version, second=second, writer_field=call.query.get("writer_field"), reader=call.me)
    spots = found.blind_spots
    return {
        "labelled": found.labelled,
        "altered": [asdict(one.finding) | _ids([hit.case for hit in one.hits]) for one in found.altered],
        "leaks": [
            {"field": one.field, "cause": one.cause, "rate": asdict(one.rate)} | _ids(one.cases)
            for one in found.leaks
        ],
        "by_writer": found.by_writer and asdict(found.by_writer),
        "blind_spots": spots
        and {"rate": asdict(spots.rate), "by_chance": spots.by_chance} | _ids(spots.cases),
    }


@operation(
    "Read a judge's checklist lab", roles=REPORT_READERS, query=LabOptions, reply={200: OpenApiTypes.OBJECT}
)
def read_lab(call: ApiRequest, name: str, number: int) -> dict[str, Any]:
    """What each item does on the labelled dev cases. It is the JSON that `jurat judge lab` prints."""
    return lab_as_data(what_if(version_or_404(call.me, name, number), **call.query), call.me)


def _ids(cases: Sequence[ScoredCase]) -> dict[str, list[str]]:
    return {"cases": [case.id for case in cases[:CASES_SHOWN]]}


@operation("Read people's agreement", roles=REPORT_READERS, reply={200: OpenApiTypes.OBJECT})
def read_agreement(call: ApiRequest) -> dict[str, Any]:
    """`decision` is their agreement on accept or reject, and `questions` on each question, weakest first."""
    return asdict(peoples_agreement(call.project))


urlpatterns = [
    route(f"{PROJECT}/judges/{VERSION}/report/", "report", get=read_report),
    route(f"{PROJECT}/judges/{VERSION}/probes/", "probes", get=read_probes),
    route(f"{PROJECT}/judges/{VERSION}/lab/", "lab", get=read_lab),
    route(f"{PROJECT}/agreement/", "agreement", get=read_agreement),
]
