"""Runs judges in the test's own thread, against the fake endpoint, and skips their waits."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from django.utils import timezone

from judging.connections import save_connection
from judging.llm.call_requests import CONTROL_ANSWER
from judging.models import Call, Connection, Run
from judging.runs.claims import claim_calls, tend_leases
from judging.runs.lifecycle import start_run
from judging.runs.panel_runs import next_part
from judging.runs.plans import Plan
from judging.runs.store_replies import store_arrivals
from judging.runs.worker import send
from judging.verdicts.results import results_of
from tests.support.build import make_judge, make_project

JUDGE = "name: judge\nconnection: local\nmodel: some-model\n"
CONTROL = 0
either_sdk = pytest.mark.parametrize("provider", ["openai", "anthropic"])


def connected_judge(server, *, extra="", key_env=None, project=None, **options):
    save_connection(name="local", provider="openai", base_url=server.url, key_env=key_env)
    return make_judge(project or make_project(**{"cases": 3} | options), JUDGE + extra)


def judge_on(provider, server, *, parameters="max_tokens: 100", extra="", key_env=None, **options):
    """Like `connected_judge`, through either SDK."""
    save_connection(name="local", provider=provider, base_url=server.url, key_env=key_env)
    project = make_project(**{"cases": 3} | options)
    return make_judge(project, f"{JUDGE}parameters: {{{parameters}}}\n{extra}")


def second_judge(version):
    """On the same connection, with another model."""
    text = "name: other\nconnection: local\nmodel: other-model\nparameters: {max_tokens: 100}\n"
    return make_judge(version.project, text)


def together(work, items):
    """Each in a thread of its own, from the same moment. Needs `committed_db`."""
    barrier = threading.Barrier(len(items))

    def in_thread(item):
        try:
            barrier.wait()
            return work(item)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(in_thread, items))


def claim(run):
    """The next call that needs a request, or None."""
    return next(iter(claim_calls(run, wanted=1).claims), None)


def answer(run, claimed):
    return store_arrivals(run, [send(claimed)])


def step(run):
    return answer(run, claim(run))


def skip_waits():
    Call.objects.filter(state=Call.State.WAITING, due_at__gt=timezone.now()).update(due_at=timezone.now())
    Connection.objects.update(paused_until=timezone.now(), next_call_at=timezone.now())


def finish(run, *, lanes=1):
    if run.version.members:
        while part := next_part(run):
            finish(part, lanes=lanes)
        return Run.objects.get(pk=run.pk)
    for _turn in range(2000):
        turn = claim_calls(run, wanted=lanes)
        if turn.claims:
            store_arrivals(run, [send(claimed) for claimed in turn.claims])
        elif turn.run.state != Run.State.RUNNING:
            return turn.run
        elif not turn.settled:
            tend_leases(run)
            skip_waits()
    raise AssertionError("the run never ends")


def run_judge(version, purpose=Run.Purpose.DEV, size=None, **limits):
    """With a concurrency, calls are claimed and stored so many at a time, which is quicker."""
    return finish(start_run(Plan(version, purpose, size), **limits), lanes=limits.get("concurrency", 1))


def number_of(request):
    if CONTROL_ANSWER in request.material:
        return CONTROL
    return int(re.search(r"Answer (\d+)\.", request.material)[1])


def asked(server):
    return [number_of(request) for request in server.requests]


def outcomes(version):
    """True, False, deferred or the unscored cause of each case that has a verdict, in their order."""
    results = results_of(version, version.project.cases.all())
    return [
        "deferred" if result.deferred else result.unscored_cause or result.accepted
        for _case, result in sorted(results.items())
    ]
