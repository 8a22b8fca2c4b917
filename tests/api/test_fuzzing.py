"""Schemathesis against every operation, in this process. FUZZ_EXAMPLES and FUZZ_SEED make a longer run."""

import os
import re
from collections import Counter, defaultdict

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from django.urls import resolve
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

from accounts.users import create_api_token
from labeling.models import Role
from tests.support.routes import ROUTES, make_scene

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 6))
SEED = int(os.environ.get("FUZZ_SEED", 1))


@pytest.fixture
def application(db):
    """As under Django's own test client, a request leaves the test's connection open."""
    signals = (request_started, request_finished)
    for signal in signals:
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in signals:
        signal.connect(close_old_connections)


def blend(data, generated, sound):
    """Some names keep the table's values, so that the others get past the checks on those."""
    if isinstance(generated, list) and isinstance(sound, list):
        return [blend(data, row, sound[0]) for row in generated]
    if not (isinstance(generated, dict) and isinstance(sound, dict)):
        return generated
    kept = {name: value for name, value in sound.items() if data.draw(st.integers(0, 3)) < 3}
    return generated | kept


@pytest.mark.slow
def test_no_request_causes_a_server_error_or_a_reply_outside_the_schema(application, fake_llm):
    # It takes seconds to import, which the other tests should not pay.
    import schemathesis
    from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

    scene = make_scene(fake_llm)
    tokens = {role: create_api_token(person.user) for role, person in scene.people.items()}
    schema = schemathesis.openapi.from_wsgi("/api/schema/?format=json", application)
    checks = [schemathesis.checks.not_a_server_error, status_code_conformance, response_schema_conformance]
    statuses = defaultdict(list)

    def fuzz(route):
        found = resolve(route.url(scene))
        operation = schema["/" + re.sub(r"<\w+:(\w+)>", r"{\1}", found.route)][route.method]
        token = tokens[next(role for role in ("owner", *Role.values) if role in route.allowed)]
        sound = {"path_parameters": found.kwargs, "query": route.query or {}}
        if route.method == "get":
            sound["query"] = route.sent(scene)
        elif operation.body:
            sound |= {"body": route.sent(scene), "media_type": "application/json"}

        def send(case):
            with transaction.atomic():
                reply = case.call_and_validate(headers={"Authorization": f"Token {token}"}, checks=checks)
                transaction.set_rollback(True)
            statuses[operation.label].append(reply.status_code)
            return reply.status_code

        @seed(SEED)
        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.data())
        def vary(data):
            mode = data.draw(st.sampled_from(schemathesis.GenerationMode))
            case = data.draw(operation.as_strategy(mode, path_parameters=found.kwargs))
            # The test client cannot send any other value as a form.
            assume(case.media_type != "multipart/form-data" or isinstance(case.body, dict))
            case.query = blend(data, case.query, sound["query"])
            if case.media_type == "application/json":
                case.body = blend(data, case.body, sound.get("body"))
            send(case)

        assert send(operation.Case(**sound)) == route.status, route
        if operation.body or operation.query:
            vary()

    for route in ROUTES:
        if route.name.startswith("api:"):
            fuzz(route)

    assert set(statuses) == {result.ok().label for result in schema.get_all_operations()}
    tally = Counter(status for found in statuses.values() for status in found)
    print(f"{tally.total()} requests to {len(statuses)} operations: {sorted(tally.items())}")
    assert tally[404] < tally.total() / 20
