"""A command may see several runs through, one after another."""

from unittest.mock import Mock

import pytest

from judging import tasks
from jurat import celery


def test_a_second_run_gets_the_same_worker_and_the_sweep(monkeypatch, request):
    request.addfinalizer(celery._start_threads.cache_clear)
    # Real threads would outlive the test, and take up the runs of later ones.
    for name in ("app", "threading"):
        monkeypatch.setattr(celery, name, Mock())
    monkeypatch.setattr(tasks, "sweep", Mock())
    monkeypatch.setattr(celery, "time", Mock(sleep=Mock(side_effect=SystemExit)))

    celery.start_embedded_worker(only_run=1)
    celery.start_embedded_worker(only_run=2)
    with pytest.raises(SystemExit):
        celery._keep_sweeping()

    assert [call.kwargs["name"] for call in celery.threading.Thread.call_args_list] == ["worker", "sweep"]
    tasks.sweep.assert_called_once_with(run_id=2)
