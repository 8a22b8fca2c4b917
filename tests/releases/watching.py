"""Drives a watch in the test's own thread, and skips its pauses."""

from datetime import timedelta

from django.db.models import F

from releases.models import Arrival, Round, Watch
from releases.watches.inbox import take_in
from releases.watches.lifecycle import Settings, add_watch
from releases.watches.report import watch_report
from releases.watches.rounds import PAUSE, latest_round, take_step
from tests.judging.driving import finish


def watch_for(version, *, limit=0.05, **settings):
    return add_watch(
        version=version, limit=limit, settings=Settings(**{"name": "live", "audit": 0} | settings)
    )


def afresh(watch):
    return Watch.objects.get(pk=watch.pk)


def send(watch, answers, *, group="", metadata=None, **columns):
    """Each under a new id, from t1 on, and with an input of its own."""
    first = afresh(watch).received + 1
    arrivals = [
        Arrival(
            external_id=f"t{n}",
            content={"input": f"Ticket {n}?", "answer": answer},
            group=group,
            metadata=metadata or {},
            **columns,
        )
        for n, answer in enumerate(answers, first)
    ]
    take_in(watch, arrivals)


def work(watch, *, waited=PAUSE):
    """Until the judge has read all that it will for now."""
    while True:
        Round.objects.update(tried_at=F("tried_at") - waited)
        take_step(afresh(watch))
        if not ((latest := latest_round(watch)) and latest.run.is_running):
            return
        finish(latest.run, lanes=4)
        waited = PAUSE


def flow(watch, answers, **options):
    send(watch, answers, **options)
    work(watch)


def let_pass(watch, days):
    """As far as its audits are concerned."""
    span = timedelta(days=days)
    Watch.objects.filter(pk=watch.pk).update(audits_due_at=F("audits_due_at") - span)
    watch.watched.update(received_at=F("received_at") - span)


def report_of(watch):
    return watch_report(afresh(watch), with_trouble=True)
