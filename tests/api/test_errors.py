"""One shape for every error, and pages and filters that never guess."""

import pytest
from django.test import Client

from jurat.api.bodies import MAX_BATCH_BYTES, MAX_BODY_BYTES, MAX_BULK_BYTES
from tests.api.calling import Caller
from tests.support import build
from tests.support.clients import api_client

PROJECT = "/api/v1/projects/support/"
JSON = "application/json"
STALE_EDIT = '{"file": "criteria: {a: {question: A}}", "replaces": 2, "reason": "A."}'


@pytest.fixture
def owner(db):
    return Caller(build.member(build.make_project(cases=5), "owner"))


def test_every_kind_of_mistake_gets_the_same_shape(owner):
    def too_long(limit):
        return {"CONTENT_LENGTH": str(limit + 1)}

    mistakes = [
        (404, "not_found", "GET", "/api/", "", JSON, {}),
        (404, "not_found", "POST", "/api/v2/projects", "", JSON, {}),
        (404, "not_found", "GET", "/api/v1/projects/a%00b/", "", JSON, {}),
        (404, "not_found", "GET", "/api/v1/projects/other/", "", JSON, {}),
        (404, "not_found", "GET", f"cases/{10**30}/", "", JSON, {}),
        (404, "not_found", "GET", f"cases/{'9' * 5000}/", "", JSON, {}),
        (404, "not_found", "GET", "/api/schema/?format=xml", "", JSON, {}),
        (405, "method_not_allowed", "DELETE", "cases/", "", JSON, {}),
        (405, "method_not_allowed", "POST", "/api/schema/", "", JSON, {}),
        (405, "method_not_allowed", "POST", "/api/docs/", "", JSON, {}),
        (401, "not_authenticated", "GET", "cases/", "", JSON, {"HTTP_AUTHORIZATION": "Token \xff\x00"}),
        (403, "forbidden", "POST", "next/", "", JSON, {}),
        (415, "unsupported_media_type", "POST", "split/", "test=0.5", "text/plain", {}),
        (415, "unsupported_media_type", "POST", "cases/", "<rows/>", "text/xml", {}),
        (400, "unreadable", "POST", "split/", '{"test": ', JSON, {}),
        (400, "unreadable", "POST", "split/", b'{"by": ["\xff"]}', JSON, {}),
        (400, "unreadable", "POST", "split/", '{"test": NaN, "seed": 1}', JSON, {}),
        (400, "unreadable", "POST", "split/", f'{{"test": 0.5, "seed": {"9" * 5000}}}', JSON, {}),
        (400, "unreadable", "POST", "cases/", "rows", "multipart/form-data", {}),
        (400, "unreadable", "GET", "cases/?" + "&".join(f"a{n}=1" for n in range(2000)), "", JSON, {}),
        (400, "invalid", "POST", "split/", f'{{"test": 0.5, "seed": {10**30}}}', JSON, {}),
        (400, "invalid", "POST", "split/", f'{{"test": {10**400}, "seed": 1}}', JSON, {}),
        (400, "invalid", "POST", "split/", "null", JSON, {}),
        (400, "invalid", "PATCH", "", '{"name": "a\\u0000"}', JSON, {}),
        (400, "invalid", "PATCH", "", '{"\\ud800": 1}', JSON, {}),
        (400, "invalid", "PUT", "policy/", '{"pass_rate": "nan"}', JSON, {}),
        (400, "invalid", "GET", "cases/?id=%00", "", JSON, {}),
        (400, "invalid", "GET", f"cases/?page={10**30}", "", JSON, {}),
        (400, "refused", "POST", "locks/", "", JSON, {}),
        (400, "bad_file", "POST", "cases/", "[1]", JSON, {}),
        (409, "conflict", "POST", "rubrics/", STALE_EDIT, JSON, {}),
        (411, "length_required", "POST", "cases/", "", JSON, {"HTTP_TRANSFER_ENCODING": "chunked"}),
        (413, "too_large", "POST", "split/", "{}", JSON, too_long(MAX_BODY_BYTES)),
        (413, "too_large", "POST", "cases/", "[]", JSON, too_long(MAX_BULK_BYTES)),
        (413, "too_large", "POST", "evaluations/", "{}", JSON, too_long(MAX_BATCH_BYTES)),
    ]

    for status, code, method, path, body, kind, extra in mistakes:
        reply = owner.client.generic(method, owner.url(path), body, kind, **extra)

        assert (reply.status_code, reply["Content-Type"]) == (status, JSON), (method, path, body)
        error = reply.json()
        assert error.keys() - {"fields", "cause"} == {"code", "detail", "problems"}
        assert (error["code"], bool(error["detail"]), "fields" in error) == (code, True, code == "invalid"), (
            path
        )


def test_a_crash_is_logged_and_its_reply_has_the_shape_and_none_of_the_cause(owner, monkeypatch, caplog):
    monkeypatch.setattr("jurat.api.resources.splits.split_sizes", lambda project: {}["a secret"])
    owner.client.raise_request_exception = False

    error = owner.get("split/", 500)

    assert error == {
        "code": "server_error",
        "detail": "The server failed. Its log has the cause.",
        "problems": [],
    }
    assert "a secret" in caplog.text


def test_a_misspelt_filter_or_field_is_named_with_those_that_exist(owner):
    assert owner.get("cases/", 400, status_="open")["problems"] == [
        "status_: This name is unknown. The names here are: page, page_size, id, state, split, q, slice."
    ]
    assert owner.get("cases/", 400, state="opened")["problems"] == ['state: "opened" is not a valid choice.']
    assert owner.get("cases/", 400, id=["c1", "c2"])["problems"] == ["id: Give this once."]
    assert list(owner.post("split/", {"test": 0.5, "seed": 1, "reserv": 0.2}, 400)["fields"]) == ["reserv"]
    assert list(owner.post("locks/", {"force": True}, 400)["fields"]) == ["force"]
    assert owner.get("split/")["unplaced"] == 5


def test_following_next_gives_each_row_once_and_keeps_the_filter(owner):
    pages = [owner.get("cases/", state="open", page_size=2)]
    while address := pages[-1]["next"]:
        assert "state=open" in address
        pages.append(owner.client.get(address).json())

    assert [[row["id"] for row in page["results"]] for page in pages] == [["c1", "c2"], ["c3", "c4"], ["c5"]]
    assert [(page["count"], bool(page["previous"])) for page in pages] == [(5, False), (5, True), (5, True)]
    assert owner.rows("cases/", page=9) == []


def test_a_missing_slash_redirects_without_turning_a_post_into_a_get(db):
    reply = Client(enforce_csrf_checks=True).post(f"{PROJECT}cases?map=a%3Db")

    assert (reply.status_code, reply["Location"]) == (308, f"{PROJECT}cases/?map=a%3Db")


def test_a_refusal_names_its_rule_with_a_code(db):
    project = build.make_project(cases=1)

    reply = api_client(build.member(project, "owner")).post("/api/v1/projects/support/locks/")

    assert (reply.json()["code"], reply.json()["cause"]) == ("refused", "no_labels")
