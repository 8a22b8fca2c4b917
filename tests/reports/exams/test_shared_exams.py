"""An exam's report says what has become of its judge, wherever it is read."""

import pytest

from labeling.splits.locks import lock_test_split
from reports.exams.sittings import exam_report
from reports.manifests.freezing import freeze
from reports.models import Exam
from reports.render.formats import render_report
from tests.judging.driving import connected_judge
from tests.promises.test_stale_judges import rightly, sit
from tests.reports.examining import (
    BUDGETS,
    add_labelled,
    examined,
    give_verdicts,
    locked_project,
    new_version,
)
from tests.support import build
from tests.support.clients import signed_in

pytestmark = pytest.mark.django_db


def told_of_first_exam(format_name):
    return " ".join(render_report(exam_report(Exam.objects.get(number=1)), format_name).split())


@pytest.fixture
def version(fake_llm):
    """It has passed its exam, with no run on dev."""
    fake_llm.respond = rightly
    project = locked_project(bad=10, good=10)
    add_labelled(project, "dev", bad=1, good=1, split="dev")
    return sit(connected_judge(fake_llm, project=project, extra=BUDGETS)).version


@pytest.mark.parametrize("format_name", ["text", "html"])
def test_a_frozen_judge_is_no_longer_called_fit_to_be_frozen(version, format_name):
    before = told_of_first_exam(format_name)
    freeze(version=version)
    after = told_of_first_exam(format_name)

    assert "fit to be frozen" in before
    assert "fit to be frozen" not in after
    assert "It is frozen" in after


def test_the_overview_does_not_say_of_a_frozen_judge_that_it_has_not_run(version):
    client = signed_in(build.member(version.project, "viewer", "viewer"))
    assert "Not run yet" in client.get("/projects/support/").text

    freeze(version=version)

    assert "Not run yet" not in client.get("/projects/support/").text


def test_a_pass_is_not_called_fit_after_a_later_exam_with_too_little_evidence():
    project = locked_project(bad=10, good=10)
    version = new_version(project)
    examined(version)
    add_labelled(project, "more", bad=10, good=0, split="test")
    give_verdicts(project, [f"more-bad{n}" for n in range(1, 5)])
    lock_test_split(project=project)

    assert examined(version).outcome == "not_enough_evidence"
    assert "But it cannot be frozen. It did not pass its later exam 2." in told_of_first_exam("html")
