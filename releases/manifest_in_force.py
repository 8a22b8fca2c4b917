"""Which manifest an evaluation or a watch goes by."""

from judging.models import JudgeVersion
from reports.models import Manifest


def latest_manifest(version: JudgeVersion) -> Manifest | None:
    return version.project.manifests.filter(exam__version=version).order_by("pk").last()
