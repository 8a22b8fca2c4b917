"""The page that follows a run, and its buttons."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from judging.connections import set_price
from judging.models import Run
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from tests.judging.driving import answer, claim, connected_judge, finish, number_of, run_judge, step
from tests.support.build import member
from tests.support.fake_llm import completion, error, verdict

pytestmark = pytest.mark.django_db

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def judge(client, fake_llm, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", KEY)
    version = connected_judge(fake_llm, cases=20, key_env="JUDGE_KEY")
    client.force_login(member(version.project, "owner").user)
    return version


def page_of(client, run):
    return client.get(reverse("judging:run", args=["support", run.pk])).text


def press(client, button, run, **fields):
    return client.post(reverse(f"judging:{button}", args=["support", run.pk]), fields, follow=True).text


def test_it_refreshes_until_the_last_call_of_a_stopped_run_is_in(client, judge):
    client.post(reverse("judging:start", args=["support", "judge", 1]), {"concurrency": 2, "all": 1})
    run = Run.objects.get()
    assert "One call goes first" in page_of(client, run)
    under_way = claim(step(run))

    stopping = press(client, "stop", run)
    answer(run, under_way)

    assert all(text in stopping for text in ("stopped after 1 of 20", "still under way", "every 1s"))
    assert "stopped after 2 of 20" in page_of(client, run)
    assert "every 1s" not in page_of(client, run)
    assert "has given 2 of 20" in press(client, "resume", run)


def test_a_finished_run_does_not_count_failures_as_verdicts(client, judge, fake_llm):
    cut_off = completion("{", finish_reason="length")
    fake_llm.respond = lambda request: cut_off if number_of(request) <= 2 else verdict(correct="pass")

    page = page_of(client, run_judge(judge, concurrency=20))

    assert "could not give 2 of 20 verdicts" in page
    assert "Raise max_tokens" in page


def test_a_servers_message_is_shown_as_text_without_the_key(client, judge, fake_llm):
    fake_llm.respond = lambda request: error(401, f"<b>{KEY}</b> is wrong")

    assert "HTTP 401: &lt;b&gt;[key]&lt;/b&gt; is wrong" in page_of(client, run_judge(judge))


def test_a_server_without_the_key_says_that_it_cannot_go_on(client, judge, monkeypatch):
    run = start_run(Plan(judge))
    assert "has no key" not in page_of(client, run)

    monkeypatch.delenv("JUDGE_KEY")

    assert "has no key in JUDGE_KEY" in page_of(client, run)


def test_a_run_at_its_cap_resumes_under_a_higher_one(client, judge):
    set_price(name="local", model="some-model", input_price=1, output_price=1)
    run = run_judge(judge, spending_cap=0.001)

    assert "above zero" in press(client, "resume", run, spending_cap=0)
    assert "Enter a number" in press(client, "resume", run, spending_cap="much")
    press(client, "resume", run, spending_cap=5)

    assert "has given 20 of 20" in page_of(client, finish(run, lanes=4))


def test_the_time_left_goes_by_the_recent_pace(judge, monkeypatch):
    run = start_run(Plan(judge), concurrency=1)
    for _call in range(5):
        assert progress_of(run).minutes_left is None
        step(run)
    now = run.calls.earliest("pk").verdict.created_at + timedelta(seconds=90)
    monkeypatch.setattr(timezone, "now", lambda: now)

    assert progress_of(run).minutes_left == 5
