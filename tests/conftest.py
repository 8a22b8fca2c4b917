import gc
from datetime import datetime, timedelta

import pytest
from django.utils import timezone
from hypothesis import settings

from tests.support.fake_llm import FakeLLM
from tests.support.install import Install

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# As the `jurat` command sets it.
gc.set_threshold(50_000)

# pytest-django refuses a query from any other test, and a command gets its database from `install`.
WITH_A_DATABASE = {"db", "transactional_db", "django_db_setup", "live_server", "install"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"install", "browser"} & set(item.fixturenames):
            item.add_marker("slow")
        if WITH_A_DATABASE & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")


def pytest_collection_finish():
    """What has been imported stays to the end, so no search for garbage needs to go through it."""
    gc.freeze()


def pytest_sessionfinish():
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _celery_app():
    """Without it, tasks would go to Celery's default broker, which is on the network."""
    import jurat.celery  # noqa: F401


@pytest.fixture
def committed_db(transactional_db):
    """For tests whose threads must see each other's commits. Use it in place of `transactional_db`."""
    from labeling.db.triggers import drop_triggers

    yield
    # They would refuse the flush that follows, which installs them again.
    drop_triggers()


@pytest.fixture
def fake_llm(monkeypatch, tmp_path_factory):
    # It speaks plain HTTP, and reading every root certificate would take longer than most tests.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path_factory.getbasetemp()))
    with FakeLLM() as server:
        yield server


@pytest.fixture
def receiver(monkeypatch, tmp_path_factory):
    from tests.support.receiver import Receiver

    # As for `fake_llm`.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path_factory.getbasetemp()))
    with Receiver() as server:
        yield server


@pytest.fixture(scope="session")
def migrated_install(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("migrated")) as migrated:
        migrated.run("connection", "list")
        (migrated.home / "secret_key").unlink()
        yield migrated


@pytest.fixture
def install(tmp_path, request):
    with Install(tmp_path, migrated=lambda: request.getfixturevalue("migrated_install")) as fresh:
        yield fresh


@pytest.fixture
def move_clock(monkeypatch):
    """By so many minutes. It also moves for the fields whose default is `timezone.now`."""

    class Clock(type):
        def __instancecheck__(cls, value):
            return isinstance(value, datetime)

    def move(minutes):
        def now(tz=None):
            return datetime.now(tz) + timedelta(minutes=minutes)

        monkeypatch.setattr(timezone, "datetime", Clock("Moved", (), {"now": now}))

    return move
