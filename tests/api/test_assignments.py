from datetime import timedelta

import pytest
from django.utils import timezone

from labeling.models import Assignment, Vote
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import api_client

NEXT = "/api/v1/projects/support/next/"


def vote(api, assignment, body):
    return api.post(f"/api/v1/assignments/{assignment}/vote/", body, content_type="application/json")


def test_an_expert_labels_a_case_and_a_repeat_stores_nothing(db):
    api = api_client(build.member(build.make_project(cases=1), "expert"))

    handed = api.post(NEXT).json()
    assignment = Assignment.objects.get().pk
    assert handed == {
        "assignment": assignment,
        "case": {"input": "Question 1?", "answer": "Answer 1."},
        "criteria": {"correct": ["pass", "fail"]},
        "reserved": 0,
    }
    assert api.post(NEXT).json() == handed

    body = {"answers": PASS, "note": " Kept as typed.\r\n"}
    first, repeat = vote(api, assignment, body), vote(api, assignment, body)
    assert (first.status_code, first.json()) == (201, body | {"evidence": [], "tags": []})
    assert (repeat.status_code, repeat.json()) == (200, body | {"evidence": [], "tags": []})
    assert vote(api, assignment, {"answers": FAIL}).status_code == 409
    assert Vote.objects.count() == 1
    assert api.post(NEXT).json() == {"assignment": None, "case": None, "criteria": {}, "reserved": 0}


def test_a_slot_that_has_gone_to_someone_else_is_a_conflict(db):
    project = build.make_project(cases=1, votes_per_case=1)
    slow, quick = (api_client(build.member(project, name, "expert")) for name in ("slow", "quick"))
    lost = slow.post(NEXT).json()["assignment"]
    assert quick.post(NEXT).json() == {"assignment": None, "case": None, "criteria": {}, "reserved": 1}
    Assignment.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    quick.post(NEXT)

    response = vote(slow, lost, {"answers": PASS})

    assert response.status_code == 409
    assert "someone else" in response.json()["detail"]


def test_a_level_may_be_a_json_number_and_yes_a_json_true(db):
    rubric = """
    criteria:
      clear: {question: How clear?, scale: {1: Muddled, 2: Clear}, accept_from: 2}
      polite: {question: Is it polite?}
    """
    api = api_client(build.member(build.make_project(cases=1, rubric=rubric), "expert"))

    response = vote(api, api.post(NEXT).json()["assignment"], {"answers": {"clear": 2, "polite": True}})

    assert response.json()["answers"] == {"clear": "2", "polite": "yes"}


@pytest.mark.parametrize(
    "body",
    [
        "{",
        "[]",
        "[" * 100_000,
        {},
        {"answers": "pass"},
        {"answers": {"correct": None}},
        {"answers": {"correct": ["pass"]}},
        {"answers": {"correct": "maybe"}},
        {"answers": {"correct": "pass", "Correct": "fail"}},
        {"answers": PASS, "note": {"a": 1}},
        {"answers": PASS, "note": "a\x00"},
        '{"answers": {"correct": "pass"}, "note": "\\ud800"}',
        '{"answers": {"\\ud800": null}}',
    ],
    ids=lambda body: str(body)[:40],
)
def test_a_bad_body_gets_a_message_and_stores_nothing(db, body):
    api = api_client(build.member(build.make_project(cases=1), "expert"))

    response = vote(api, api.post(NEXT).json()["assignment"], body)

    assert response.status_code == 400
    assert response.json()["detail"]
    assert not Vote.objects.exists()


def test_an_assignment_number_past_any_integer_column_is_not_found(db):
    api = api_client(build.member(build.make_project(), "expert"))
    assert vote(api, 10**30, {"answers": PASS}).status_code == 404


def test_a_wrong_token_and_a_browser_session_are_both_turned_away(db, client):
    client.force_login(build.member(build.make_project(cases=1), "expert").user)

    assert client.post(NEXT).status_code == 401
    assert client.post(NEXT, headers={"Authorization": "Token " + "0" * 64}).status_code == 401
