"""Waking and sweeping. Real workers and a real Redis are in tests/deployment."""

import threading
from types import SimpleNamespace

import pytest
from django.db import transaction

from common import background
from common.background import sweep_once, wake

pytestmark = pytest.mark.usefixtures("committed_db")


class Task:
    """Notes how it was reached, and then waits for `may_end`."""

    name = "task"

    def __init__(self, broker="redis://127.0.0.1", error=None):
        self.app = SimpleNamespace(conf=SimpleNamespace(broker_url=broker))
        self.seen, self.may_end, self.error = [], threading.Event(), error

    def __call__(self, *arguments, how="run"):
        self.seen.append((how, *arguments))
        assert self.may_end.wait(60)
        if self.error:
            raise self.error

    def apply_async(self, arguments, retry):
        self(*arguments, how="sent")

    def delay(self, *arguments):
        self.seen.append(("queued", *arguments))

    def finish(self):
        self.may_end.set()
        for thread in threading.enumerate():
            if thread.name == "task":
                thread.join()
        return sorted(self.seen)


def test_a_task_is_woken_at_the_commit_and_not_after_a_rollback():
    task = Task("memory://")

    with transaction.atomic():
        wake(task, 1)
        transaction.set_rollback(True)
    with transaction.atomic():
        wake(task, 2)
        assert task.seen == []

    assert task.seen == [("queued", 2)]


def test_waking_neither_waits_for_redis_nor_fails_with_it(caplog):
    task = Task(error=ConnectionError())

    wake(task, 1)

    assert (task.finish(), "A sweep will find it" in caplog.text) == ([("sent", 1)], True)


def test_a_sweep_does_what_it_finds_itself_once_and_again_after_a_failure():
    task = Task(error=ValueError())
    sweeps = [lambda: wake(task, 1), lambda: wake(task, 2)]

    sweep_once(sweeps)
    sweep_once(sweeps)

    assert background.is_busy()
    assert (task.finish(), background.is_busy()) == ([("run", 1), ("run", 2)], False)
    sweep_once(sweeps[:1])
    assert task.finish().count(("run", 1)) == 2


def test_a_worker_takes_no_more_than_it_has_room_for_and_nothing_once_it_is_leaving(monkeypatch):
    task = Task()
    monkeypatch.setattr(background, "TASKS_AT_A_TIME", 2)
    sweeps = [lambda: [wake(task, number) for number in range(5)]]

    sweep_once(sweeps)
    assert len(task.finish()) == 2

    monkeypatch.setattr(background, "leaving", task.may_end)
    sweep_once(sweeps)
    assert len(task.finish()) == 2


def test_a_failing_sweep_holds_up_no_other_and_is_logged_once_for_each_outage(caplog):
    divisors, others = iter([0, 0, 1, 0]), []
    sweeps = [lambda: 1 / next(divisors), lambda: others.append(1)]

    for _ in range(4):
        sweep_once(sweeps)

    assert (len(others), len(caplog.records)) == (4, 2)
