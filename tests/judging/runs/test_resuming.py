"""Resume takes up whatever has no verdict worth keeping."""

import re

import pytest

from judging.models import Run
from judging.runs.lifecycle import resume_run, start_run, stop_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.wording import pause_note
from tests.judging.driving import answer, claim, connected_judge, finish, number_of, outcomes, step
from tests.releases.releasing import Team
from tests.support.clients import signed_in
from tests.support.fake_llm import error, verdict

pytestmark = pytest.mark.django_db


def test_a_call_that_hangs_is_told_of_and_made_again_at_once(fake_llm, move_clock):
    version = connected_judge(fake_llm, cases=1)
    run = start_run(Plan(version))
    hanging = claim(run)
    move_clock(0.2)
    assert pause_note(progress_of(run)).startswith("A call has had no reply for 12 s.")

    stop_run(run=run)
    run = resume_run(run=run)

    answer(run, claim(run))
    assert finish(run).state == Run.State.FINISHED
    answer(run, hanging)
    assert (outcomes(version), progress_of(run).done) == ([True], 1)


def test_the_cases_that_met_a_400_are_asked_again(fake_llm):
    version = connected_judge(fake_llm, cases=30)
    run = step(start_run(Plan(version)))
    fake_llm.respond = lambda request: error(400, "Bad gateway setting")
    run = finish(run)
    assert run.state == Run.State.STOPPED

    fake_llm.respond = lambda request: verdict(correct="pass")
    fake_llm.requests.clear()
    run = finish(resume_run(run=run))

    assert outcomes(version) == [True] * 30
    assert sorted(map(number_of, fake_llm.requests)) == list(range(2, 31))
    progress = progress_of(run)
    assert (progress.done, progress.total, progress.causes) == (30, 30, {})


def test_a_stopped_evaluation_is_resumed_from_its_own_page(fake_llm):
    team = Team(fake_llm)
    run = team.start(["fine"]).run
    stop_run(run=run)
    owner = signed_in(team.olga)

    page = owner.get("/projects/support/releases/1/").text
    owner.post(re.search(r'action="([^"]+/resume/)"', page)[1])

    run.refresh_from_db()
    assert run.is_running
