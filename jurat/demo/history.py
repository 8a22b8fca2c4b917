"""The weeks that the demo's watch has behind it, played through the real workflows on an earlier clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, tzinfo
from unittest.mock import patch

from django.db import transaction

from judging.models import JudgeVersion
from judging.runs.worker import work_through
from jurat.demo import traffic
from labeling.models import Participant
from labeling.voting.queue import next_assignment, submit_vote
from releases.models import Watch
from releases.watches.alarm import check_alarms
from releases.watches.inbox import take_in
from releases.watches.lifecycle import Settings, add_watch
from releases.watches.rounds import latest_round, take_step

NAME = "production"
# The last day of each delivery of traffic. The audits of today's are left for the visitor.
DELIVERIES = (6, 13, 20, 27, 33, traffic.DAYS - 1)


@contextmanager
def days_ago(days: int) -> Iterator[None]:
    """History cannot be dated afterwards. Nothing else runs in this process while the demo loads."""

    class Earlier(datetime):
        @classmethod
        def now(cls, tz: tzinfo | None = None) -> datetime:  # type: ignore[override]
            return datetime.now(tz) - timedelta(days=days)

    with patch("django.utils.timezone.datetime", Earlier), transaction.atomic():
        yield


def play_watch(version: JudgeVersion, *, owner: Participant, expert: Participant) -> None:
    with days_ago(traffic.DAYS):
        watch = add_watch(
            version=version, limit=0.05, settings=Settings(NAME, audit=21, reviews=5), actor=owner
        )
        Watch.objects.filter(pk=watch.pk).update(seed=1)
    first = 0
    for last in DELIVERIES:
        with days_ago(age := traffic.DAYS - 1 - last):
            days = range(first, last + 1)
            take_in(watch, [one for day in days for one in traffic.arrivals_of(day, days_ago=last - day)])
            _judge(watch)
            if age:
                _audit(expert)
                check_alarms(watch)
        first = last + 1


def _judge(watch: Watch) -> None:
    take_step(watch)
    begun = latest_round(watch)
    assert begun
    work_through(begun.run)
    take_step(watch)


def _audit(expert: Participant) -> None:
    while assignment := next_assignment(expert):
        answers, note = traffic.vote_on(assignment.case.content)
        submit_vote(assignment=assignment, answers=answers, note=note)
