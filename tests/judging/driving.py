"""Runs judges in the test's own thread, against the fake endpoint, and skips their waits."""

import re

from django.utils import timezone

from judging.calls import claim_call, make_call, tidy_run
from judging.connections import save_connection
from judging.models import Call, Connection, Run
from judging.runs import start_run
from judging.versions import current_verdicts
from tests.support.build import make_judge, make_project

JUDGE = "name: judge\nconnection: local\nmodel: some-model\n"


def connected_judge(server, *, extra="", key_env=None, project=None, **options):
    save_connection(name="local", provider="openai", base_url=server.url, key_env=key_env)
    return make_judge(project or make_project(**{"cases": 3} | options), JUDGE + extra)


def step(run):
    make_call(claim_call(run.pk))


def skip_waits():
    Call.objects.filter(state=Call.State.WAITING, failures__gt=0).update(due_at=timezone.now())
    Connection.objects.update(paused_until=timezone.now())


def finish(run):
    for _turn in range(500):
        if call := claim_call(run.pk):
            make_call(call)
        elif (run := tidy_run(run.pk)).state != Run.State.RUNNING:
            return run
        else:
            skip_waits()
    raise AssertionError("the run never ends")


def run_judge(version):
    return finish(start_run(version=version))


def number_of(request):
    return int(re.search(r"Answer (\d+)\.", request.material)[1])


def asked(server):
    return [number_of(request) for request in server.requests]


def outcomes(version):
    """True, False or the fault of each case that has a verdict, in the order of the cases."""
    verdicts = current_verdicts(version, version.project.cases.all())
    return [verdict.fault or version.accepts(verdict) for _case, verdict in sorted(verdicts.items())]
