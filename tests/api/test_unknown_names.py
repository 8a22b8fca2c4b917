"""No operation passes over a name that it does not know."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import resolve

from labeling.models import Role, Vote
from releases.models import Evaluation
from tests.api.calling import Caller
from tests.support.build import PASS, make_judge, make_project, member
from tests.support.clients import api_client
from tests.support.routes import ROUTES, make_scene

JSON = "application/json"


def file(name, text):
    return SimpleUploadedFile(name, text.encode())


@pytest.fixture
def owner(db):
    project = make_project(cases=1)
    make_judge(project, "name: judge")
    return Caller(member(project, "owner"))


def test_every_operation_of_the_schema_refuses_a_misspelt_name(db, client, fake_llm):
    scene = make_scene(fake_llm)
    paths = client.get("/api/schema/?format=json").json()["paths"]
    untried = {(path, method) for path, operations in paths.items() for method in operations}

    for route in (one for one in ROUTES if one.name.startswith("api:")):
        url = route.url(scene)
        path = "/" + re.sub(r"<\w+:(\w+)>", r"{\1}", resolve(url).route)
        untried.discard((path, route.method))
        if route.name == "api:watch_traces":
            # OTLP has a server pass over the names that it does not know.
            continue
        caller = api_client(
            scene.people[next(one for one in ("owner", *Role.values) if one in route.allowed)]
        )
        send = getattr(caller, route.method)
        query = route.sent(scene) if route.method == "get" else route.query or {}
        bodies = paths[path][route.method].get("requestBody", {}).get("content", {})

        replies = [send(url, query_params=query | {"misspelt": 1})]
        if route.method != "get" and bodies.get(JSON, {}).get("schema", {}).get("type") != "array":
            replies.append(send(url, route.sent(scene) | {"misspelt": 1}, JSON, query_params=query))
        if "multipart/form-data" in bodies:
            parts = {"file": file("rows.csv", "id\n1"), "misspelt": 1}
            refusal = send(url, parts, query_params=query)
            assert (refusal.status_code, refusal.json()["code"]) == (400, "invalid"), (path, refusal.text)
            assert re.search("misspelt|no other part", refusal.text), (path, refusal.text)
        for reply in replies:
            assert (reply.status_code, "misspelt" in reply.json()["fields"]) == (400, True), (
                path,
                reply.text,
            )
        if route.method != "get":
            as_form = send(url, "misspelt=1", "application/x-www-form-urlencoded", query_params=query)
            assert as_form.status_code == 415, (path, as_form.text)

    assert untried == set()


def test_a_misspelt_cap_starts_no_evaluation(owner):
    batch = {"judge": "judge", "cases": [{"answer": "New."}], "verdicts": [{"case": 1, **PASS}]}

    assert list(owner.post("evaluations/", batch | {"spending_cup": 1}, 400)["fields"]) == ["spending_cup"]
    assert not Evaluation.objects.exists()


def test_a_part_of_a_form_is_given_once(owner):
    files = [file("one.csv", "answer\nOne."), file("two.csv", "answer\nTwo.")]

    error = owner.upload("evaluations/", 400, judge="judge", cases=files)

    assert error["problems"] == ["cases: Give this once."]


@pytest.mark.parametrize(
    ("wrong", "place"),
    [
        (
            {"evidence": [{"criterion": "correct", "field": "answer", "start": 0, "end": 3, "prat": 1}]},
            "0.prat",
        ),
        ({"answers": PASS | {"corect": "fail"}}, "corect"),
    ],
)
def test_a_name_inside_another_is_checked_too(db, wrong, place):
    expert = Caller(member(make_project(cases=1), "expert"))
    assignment = expert.post("next/")["assignment"]

    error = expert.post(f"/api/v1/assignments/{assignment}/vote/", {"answers": PASS} | wrong, 400)

    assert place in error["detail"]
    assert not Vote.objects.exists()
