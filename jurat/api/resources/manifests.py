"""Freezing a judge, and fetching the record of it."""

import json
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers

from judging.judges.versions import find_version
from jurat.api.operations import PROJECT, ApiRequest, operation, route
from jurat.api.paging import Page, paged
from jurat.api.resources.judges import JUDGE_HELP, ByJudge, versions_asked
from labeling.models import Role
from labeling.models.people import REPORT_READERS
from reports.canaries.exporting import export_canaries
from reports.manifests.freezing import freeze
from reports.models import Manifest


class ManifestSerializer(serializers.Serializer[Any]):
    exam = serializers.IntegerField(source="exam.number", help_text="Also names the manifest in addresses")
    judge = serializers.CharField(source="exam.version")
    hash = serializers.CharField(source="digest")
    provisional = serializers.SerializerMethodField(help_text="The bound that was proved for each budget")
    canaries = serializers.SerializerMethodField(help_text="How many. With any, a gate needs their file too")
    created_at = serializers.DateTimeField()

    def get_canaries(self, manifest: Manifest) -> int:
        return sum(json.loads(manifest.text).get("canaries", {}).get("cases", {}).values())

    def get_provisional(self, manifest: Manifest) -> dict[str, float] | None:
        bounds: dict[str, float] | None = json.loads(manifest.text).get("provisional")
        return bounds


class FreezeSerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(help_text=JUDGE_HELP)
    provisional = serializers.BooleanField(
        default=False, help_text="If only evidence is short, freeze the bounds that were proved"
    )
    canaries = serializers.BooleanField(
        default=False, help_text="Ask for them: they take about 120 calls, and their file holds case text"
    )


@operation("List the manifests", roles=REPORT_READERS, query=ByJudge, reply=paged(ManifestSerializer))
def list_manifests(call: ApiRequest) -> Page[Manifest]:
    """The latest first. A manifest's exam says whether it has gone stale."""
    manifests = call.project.manifests.filter(exam__version__in=versions_asked(call))
    return call.page(manifests.select_related("exam__version").order_by("-pk"))


@operation("Freeze a judge", roles=[Role.OWNER], body=FreezeSerializer, reply=ManifestSerializer)
def freeze_judge(call: ApiRequest) -> Manifest:
    """It must have passed its exam. The reply waits for its canaries. Again, it gives the same manifest."""
    version = find_version(call.project, call.sent["judge"])
    return freeze(
        version=version, provisional=call.sent["provisional"], canaries=call.sent["canaries"], actor=call.me
    )


@operation("Fetch a manifest", roles=REPORT_READERS, reply={200: OpenApiTypes.OBJECT})
def read_manifest(call: ApiRequest, number: int) -> HttpResponse:
    """The file that `jurat gate` takes, byte for byte."""
    return HttpResponse(
        get_object_or_404(call.project.manifests, exam__number=number).text, "application/json"
    )


@operation("Fetch a manifest's canaries", roles=REPORT_READERS, reply={200: OpenApiTypes.OBJECT})
def read_canaries(call: ApiRequest, number: int) -> HttpResponse:
    """The file that `jurat gate` looks for beside the manifest. It holds the text of dev cases."""
    manifest = get_object_or_404(call.project.manifests, exam__number=number)
    return HttpResponse(export_canaries(manifest=manifest, reader=call.me), "application/json")


urlpatterns = [
    route(f"{PROJECT}/manifests/", "manifests", get=list_manifests, post=freeze_judge),
    route(f"{PROJECT}/manifests/<int:number>/", "manifest", get=read_manifest),
    route(f"{PROJECT}/manifests/<int:number>/canaries/", "canaries", get=read_canaries),
]
