"""Owners who act at the same moment."""

from functools import partial

from judging.models import JudgeVersion
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from tests.labeling.disputing import at_once
from tests.reports.examining import examined, locked_project, new_version


def afresh(workflow, version):
    return workflow(version=JudgeVersion.objects.get(pk=version.pk))


def test_one_version_gets_one_exam_and_one_manifest(committed_db):
    project = locked_project()
    version = new_version(project)

    sittings = at_once(*[partial(afresh, start_exam, version)] * 3)
    manifests = at_once(*[partial(afresh, freeze, version)] * 3)

    assert ({*sittings}, {*manifests}) == ({project.exams.get().sitting}, {project.manifests.get()})


def test_only_one_version_gets_the_last_attempt(committed_db):
    project = locked_project()
    for _attempt in range(2):
        examined(new_version(project))

    at_once(*(partial(afresh, start_exam, new_version(project)) for _rival in range(3)))

    assert (project.sittings.count(), project.exams.count()) == (3, 3)
