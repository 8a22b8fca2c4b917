"""No case text, key or one-time link reaches the log. The tests of faults also read real servers' logs."""

import logging

import pytest
from celery import shared_task
from django.conf import settings
from django.db import IntegrityError, OperationalError
from django.test import Client

from accounts.users import make_setup_token
from accounts.views import sign_in

PRIVATE = "private-wording"


@pytest.fixture
def log(monkeypatch, tmp_path):
    """What the handler from the settings writes."""
    (handler,) = [one for one in logging.root.handlers if one.name in settings.LOGGING["handlers"]]
    with (tmp_path / "log").open("w") as file:
        monkeypatch.setattr(handler, "stream", file)
        yield (tmp_path / "log").read_text


def fail(*_arguments):
    try:
        raise IntegrityError(f"Failing row contains ({PRIVATE})")
    except IntegrityError as error:
        raise KeyError(PRIVATE) from error


def test_a_crash_is_told_by_its_route_its_types_and_its_frames(db, log, monkeypatch):
    monkeypatch.setattr(sign_in.invitations, "find_invitation", fail)

    assert Client(raise_request_exception=False).get(f"/join/{PRIVATE}/?q={PRIVATE}").status_code == 500

    assert "Status 500: GET /join/<slug:secret>/\nKeyError\n" in log()
    assert ("Caused by IntegrityError" in log(), "in fail" in log(), PRIVATE in log()) == (True, True, False)


def test_a_refused_request_is_told_without_its_link(db, log):
    token = make_setup_token()

    assert Client(enforce_csrf_checks=True).post(f"/setup/{token}/").status_code == 403
    assert Client(headers={"Host": "other.example"}).get(f"/setup/{token}/").status_code == 400

    assert "Forbidden (CSRF cookie not set.): POST /setup/<token>/" in log()
    assert ("DisallowedHost" in log(), token in log()) == (True, False)


def test_celerys_report_of_a_failed_task_leaves_out_the_message(log):
    shared_task(fail).apply()

    assert ("test_logs.fail" in log(), "KeyError" in log(), PRIVATE in log()) == (True, True, False)


def test_an_outage_keeps_its_cause(log):
    try:
        raise OperationalError(f"the database system is starting up\nDETAIL: {PRIVATE}")
    except OperationalError:
        logging.getLogger("jurat").exception("Failed")

    assert ("OperationalError: the database system is starting up" in log(), PRIVATE in log()) == (
        True,
        False,
    )


def test_an_sdk_that_is_told_to_log_its_requests_is_not_heard(log, caplog):
    with caplog.at_level(logging.DEBUG, "openai"):
        logging.getLogger("openai").debug("Request options: %s", PRIVATE)

    assert (PRIVATE in caplog.text, log()) == (True, "")
