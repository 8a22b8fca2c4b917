"""Telling people of a stale manifest. Nothing stores that it has become so, and so a sweep has to look."""

from django.urls import reverse_lazy

from accounts.webhooks.announcing import announce, keys_announced
from labeling.models import Project
from reports.manifests.staleness import staleness_by_exam

STALE = "manifest.stale"


def announce_stale_manifests(project: Project) -> None:
    """Without the reasons, which can quote an endpoint or a rubric."""
    told = [int(key) for key in keys_announced(project, STALE)]
    frozen = project.exams.filter(manifest__isnull=False).exclude(number__in=told)
    exams = list(frozen.select_related("version").order_by("number"))
    reasons = staleness_by_exam(project, exams)
    for exam in exams:
        if reasons.get(exam.pk):
            path = reverse_lazy("reports:exam", args=[project.slug, exam.number])
            announce(
                project, STALE, key=str(exam.number), path=path, judge=str(exam.version), exam=exam.number
            )
