"""A connection's limits hold over all its runs, and only the operator's good input sets them."""

import itertools
import threading
import time

import pytest
from django.utils import timezone

from common.errors import Refused
from judging.connections import save_connection, set_limits, set_price
from judging.models import Connection, Run, Verdict
from judging.runs.claims import LATENESS, claim_calls
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.runs.worker import work_through
from judging.wording import pause_note
from tests.judging.driving import (
    answer,
    claim,
    connected_judge,
    either_sdk,
    judge_on,
    number_of,
    second_judge,
    skip_waits,
    step,
    together,
)
from tests.support.fake_llm import error, verdict

PASS = verdict(correct="pass")


def two_runs(version, **limits):
    return [start_run(Plan(judge), **limits) for judge in (version, second_judge(version))]


def test_two_runs_share_the_connections_lanes(db, fake_llm):
    first, second = map(step, two_runs(connected_judge(fake_llm, cases=10), concurrency=4))
    set_limits(name="local", concurrency=5)

    under_way = claim_calls(first, wanted=9).claims
    assert (len(under_way), len(claim_calls(second, wanted=9).claims)) == (4, 1)
    assert claim(second) is None
    answer(first, under_way[0])
    assert len(claim_calls(second, wanted=9).claims) == 1


def test_workers_of_two_runs_never_pass_the_connections_concurrency(committed_db, fake_llm):
    runs = two_runs(connected_judge(fake_llm, cases=12), concurrency=8)
    set_limits(name="local", concurrency=3)
    under_way, widths = set(), []

    def respond(request):
        under_way.add(id(request))
        widths.append(len(under_way))
        time.sleep(0.05)
        under_way.remove(id(request))
        return PASS

    fake_llm.respond = respond
    together(work_through, runs)

    assert max(widths) <= 3
    assert (len(widths), Verdict.objects.count()) == (24, 24)


@pytest.mark.parametrize(
    ("limit", "seconds"), [({"requests_per_minute": 2}, 30), ({"tokens_per_minute": 10}, 60)]
)
def test_a_rate_limit_holds_back_the_other_run_until_it_is_lifted(db, fake_llm, limit, seconds):
    first, second = two_runs(connected_judge(fake_llm))
    set_limits(name="local", **limit)
    before = timezone.now()

    step(first)

    allowed = Connection.objects.get().next_call_at
    assert (allowed - timezone.now()).total_seconds() <= seconds
    assert seconds <= (allowed + LATENESS - before).total_seconds()
    assert (claim(first), claim(second)) == (None, None)
    set_limits(name="local", **dict.fromkeys(limit, 0))
    assert claim(second)


def test_a_token_limit_counts_the_prompt_and_the_whole_cap(db, fake_llm):
    run = start_run(Plan(judge_on("openai", fake_llm, parameters="max_tokens: 1000")))
    before = set_limits(name="local", tokens_per_minute=6000).next_call_at

    tokens = len(claim(run).request.text) // 4 + 1000

    gap = Connection.objects.get().next_call_at - before
    assert tokens / 100 <= gap.total_seconds() <= tokens / 100 + (timezone.now() - before).total_seconds()


def test_workers_of_two_runs_keep_to_one_rate(committed_db, fake_llm):
    runs = two_runs(connected_judge(fake_llm, cases=8), concurrency=8)
    began = time.monotonic()
    set_limits(name="local", requests_per_minute=1200)

    together(work_through, runs)

    assert len(fake_llm.requests) == 16
    assert all(at - began >= 0.05 * turn for turn, at in enumerate(sorted(r.at for r in fake_llm.requests)))


@either_sdk
def test_every_worker_waits_out_a_retry_after_and_no_case_is_judged_twice(committed_db, fake_llm, provider):
    run = step(start_run(Plan(judge_on(provider, fake_llm, cases=8)), concurrency=3))
    arrivals, three_at_once, answered = itertools.count(1), threading.Barrier(3), []

    def respond(request):
        if next(arrivals) <= 3:
            three_at_once.wait(30)
            return error(429, "Slow down", retry_after=0.5)
        answered.append(number_of(request))
        return PASS

    fake_llm.respond = respond
    together(lambda _number: work_through(Run.objects.get(pk=run.pk)), range(2))

    assert fake_llm.requests[4].at - fake_llm.requests[3].at >= 0.5
    assert (sorted(answered), Verdict.objects.count()) == (list(range(2, 9)), 8)


def test_progress_says_how_long_a_pause_lasts(db, fake_llm):
    fake_llm.respond = lambda request: error(429, "Slow down", retry_after=300)
    run = step(start_run(Plan(connected_judge(fake_llm))))

    run.refresh_from_db()
    assert 200 < progress_of(run).pause_seconds <= 300
    skip_waits()
    run.refresh_from_db()
    assert pause_note(progress_of(run)) == ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: set_limits(name="local", concurrency=0), "between 1 and 256"),
        (lambda: set_limits(name="local", concurrency=2, requests_per_minute=-1), "from 0"),
        (lambda: set_limits(name="local", tokens_per_minute=10**12), "from 0"),
        (lambda: set_limits(name="lokal", concurrency=1), "no connection"),
        (lambda: set_price(name="local", model="m", input_price=float("nan"), output_price=1), "from 0 up"),
        (lambda: set_price(name="local", model="m", input_price=1, output_price=-1), "from 0 up"),
        (lambda: set_price(name="local", model=" ", input_price=1, output_price=1), "Name the model"),
    ],
)
def test_a_bad_limit_or_price_changes_nothing(db, fake_llm, change, cause):
    save_connection(name="local", provider="openai", base_url=fake_llm.url)
    before = list(Connection.objects.values())

    with pytest.raises(Refused, match=cause):
        change()

    assert list(Connection.objects.values()) == before


@pytest.mark.parametrize("key", ["gsk_" + "aB3" * 17, "hf_" + "xY" * 17, "f0" * 16, "AIza" + "Sy_4bQ9" * 5])
def test_a_key_given_in_place_of_its_variable_is_not_stored(db, fake_llm, key):
    with pytest.raises(Refused, match="not the key itself") as refusal:
        save_connection(name="local", provider="openai", base_url=fake_llm.url, key_env=key)

    assert key not in str(refusal.value)
    assert not Connection.objects.exists()


@pytest.mark.parametrize("name", ["K", "judge_key", "AZURE_OPENAI_GPT4O_PRODUCTION_EU2_API_KEY"])
def test_a_variable_need_not_be_set_where_the_connection_is_added(db, fake_llm, name):
    assert save_connection(name="a", provider="openai", base_url=fake_llm.url, key_env=name).key_env == name


@pytest.mark.parametrize("ending", ["", "/v1", "/v1/messages/"])
def test_anthropics_url_is_taken_as_people_paste_it(db, fake_llm, ending):
    root = fake_llm.url.removesuffix("/v1")

    connection = save_connection(name="a", provider="Anthropic", base_url=root + ending)

    assert (connection.base_url, connection.key_env) == (root, "")
