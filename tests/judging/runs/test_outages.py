"""The connection to the database breaks while a worker holds replies that are paid for."""

from datetime import timedelta

import pytest
from django.db import OperationalError, transaction
from django.utils import timezone

from judging.models import Call, Exchange, Verdict
from judging.runs import worker
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.runs.store_replies import store_arrivals
from tests.judging.driving import answer, asked, claim, connected_judge


@pytest.mark.parametrize("was_committed", [False, True])
def test_each_reply_is_stored_once_on_whichever_side_of_the_commit(
    committed_db, fake_llm, monkeypatch, was_committed
):
    run, stores = start_run(Plan(connected_judge(fake_llm)), concurrency=1), []

    def break_every_other(run, outcomes):
        stores.append(run)
        if len(stores) % 2 == 0:
            return store_arrivals(run, outcomes)
        with transaction.atomic():
            store_arrivals(run, outcomes)
            transaction.set_rollback(not was_committed)
        raise OperationalError

    monkeypatch.setattr(worker, "store_arrivals", break_every_other)
    monkeypatch.setattr(worker, "OUTAGE_SECONDS", 0)

    worker.work_through(run)

    assert (asked(fake_llm), Exchange.objects.count(), Verdict.objects.count()) == ([1, 2, 3], 3, 3)


def test_after_a_long_outage_another_workers_call_is_not_repeated(
    committed_db, fake_llm, monkeypatch, caplog
):
    run = start_run(Plan(connected_judge(fake_llm)), concurrency=2)
    answer(run, claim(run))
    others, stores = claim(run), []

    def break_once(run, outcomes):
        stores.append(run)
        if len(stores) == 1:
            Call.objects.filter(state="claimed").update(due_at=timezone.now() - timedelta(minutes=1))
            raise OperationalError
        store_arrivals(run, outcomes)
        return answer(run, others) if len(stores) == 2 else run

    monkeypatch.setattr(worker, "store_arrivals", break_once)
    monkeypatch.setattr(worker, "OUTAGE_SECONDS", 0)
    monkeypatch.setattr(worker, "TENDING_SECONDS", 0)

    worker.work_through(run)

    assert (sorted(asked(fake_llm)), Verdict.objects.count()) == ([1, 2, 3], 3)
    assert caplog.text.count("waits for the database, and keeps its replies\n") == 1
