import pytest
from hypothesis import settings

from tests.support.fake_llm import FakeLLM
from tests.support.install import Install

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _celery_app():
    """Without it, tasks would go to Celery's default broker, which is on the network."""
    import jurat.celery  # noqa: F401


@pytest.fixture
def committed_db(transactional_db):
    """For tests whose threads must see each other's commits. Use it in place of `transactional_db`."""
    from labeling.triggers import drop_triggers

    yield
    # They would refuse the flush that follows, which installs them again.
    drop_triggers()


@pytest.fixture
def fake_llm():
    with FakeLLM() as server:
        yield server


@pytest.fixture
def install(tmp_path):
    with Install(tmp_path) as fresh:
        yield fresh
