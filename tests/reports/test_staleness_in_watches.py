"""A change of model shows in a watch's traffic, without that traffic being read."""

import json

import pytest
from django.db import connection
from django.db.models import Max

from judging.models import Verdict, WatchModel
from reports.exams.sittings import start_exam
from reports.manifests.staleness import last_outdated_verdict, staleness_of
from tests.judging.driving import finish
from tests.releases.releasing import Team, read_the_answer
from tests.releases.watching import flow, watch_for
from tests.support import build
from tests.support.fake_llm import Response
from tests.transfer.archiving import moved

pytestmark = pytest.mark.django_db


def answer_as(llm, model):
    llm.respond = lambda request: Response(read_the_answer(request).body | {"model": model})


def test_another_model_in_a_watch_outdates_the_exam_and_all_replies_before_its_first(fake_llm):
    team = Team(fake_llm)
    watch, exam = watch_for(team.version), team.manifest.exam
    flow(watch, ["fine"] * 3)
    last_before = Verdict.objects.aggregate(last=Max("pk"))["last"]
    assert (staleness_of(exam), last_outdated_verdict(team.version)) == ([], 0)

    answer_as(fake_llm, "newer")
    flow(watch, ["fine"] * 3)

    [reason] = staleness_of(exam)
    assert "newer" in reason
    assert last_outdated_verdict(team.version) == last_before
    assert WatchModel.objects.count() == 2
    assert staleness_of(moved(team.project).project.exams.get()) == [reason]

    again = build.make_judge(team.project, json.dumps(team.settings | {"owner": "Someone else"}))
    finish(start_exam(version=again, override_reason="The model changed.").run)
    assert staleness_of(again.exams.get()) == []
    assert staleness_of(exam) == [reason]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite counts its steps.")
@pytest.mark.parametrize("later_model", [None, "newer"])
def test_more_traffic_takes_no_more_steps(fake_llm, later_model):
    team = Team(fake_llm)
    watch, counts = watch_for(team.version), []
    for answers in (2, 12):
        flow(watch, ["fine"] * answers)
        if later_model:
            answer_as(fake_llm, later_model)
            flow(watch, ["fine"] * answers)
        exam, steps = team.project.exams.get(), []
        # Later versions of SQLite also count the steps of planning a query that they have not kept.
        staleness_of(exam), last_outdated_verdict(exam.version)
        connection.connection.set_progress_handler(lambda steps=steps: steps.append(1), 1)
        found = staleness_of(exam), last_outdated_verdict(exam.version)
        connection.connection.set_progress_handler(None, 1)
        assert all(found) == bool(later_model)
        counts.append(len(steps))

    assert counts[1] <= counts[0]
