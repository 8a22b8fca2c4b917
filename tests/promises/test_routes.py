"""Every route, as every role, as a member of another project, and signed out."""

from copy import deepcopy
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.test import Client

from labeling.models import Event, Role
from tests.support import build
from tests.support.clients import signed_in
from tests.support.route import ANYONE, PROJECT
from tests.support.routes import ROUTES, make_scene, route_names

ROWS = {"assignment", "answered", "dispute", "run", "judge", "live", "exam", "person", "invitation"}
ROWS |= {"voter", "linked_voter", "watch"}


def refusal(route, visitor):
    if visitor == "anonymous":
        return 401 if route.name.startswith("api:") else 302
    if visitor in route.conflict_for:
        return 409
    return 404 if visitor == "outsider" or visitor in route.absent_for else 403


def test_every_route_is_in_the_table():
    assert set(route_names()) == {route.name for route in ROUTES}


@pytest.mark.slow
@pytest.mark.parametrize("visitor", sorted(ANYONE))
def test_each_route_admits_only_those_it_is_for(db, fake_llm, visitor):
    scene = make_scene(fake_llm)
    scene.people["outsider"] = build.member(build.make_project("other"), "outsider", *Role.values)
    events = Event.objects.count()
    # One client for all, since each new one loads the middleware and lists the static files again.
    client = Client() if visitor == "anonymous" else signed_in(scene.people[visitor])
    cookies = client.cookies

    for route in ROUTES:
        with transaction.atomic():
            client.cookies = deepcopy(cookies)
            response = route.request(client, scene)

            assert "default-src 'none'" in response["Content-Security-Policy"], route
            assert "unsafe" not in response["Content-Security-Policy"], route
            if visitor in route.allowed:
                assert response.status_code == route.status, route
                assert route.name == "sign_out" or "/sign-in/" not in response.get("Location", ""), route
            else:
                assert response.status_code == refusal(route, visitor), route
                assert response.status_code != 302 or response["Location"].startswith("/sign-in/"), route
                assert "Answer " not in response.text, route
                assert Event.objects.count() == events, route
            transaction.set_rollback(True)


@pytest.mark.parametrize("roles", [Role.values, ["viewer"], ["expert"]])
def test_every_page_of_an_empty_project_opens(db, roles):
    scene = SimpleNamespace(slug="empty")
    client = signed_in(build.member(build.make_project("empty"), "first", *roles))
    pages = [
        route
        for route in ROUTES
        if route.arguments == PROJECT and route.method == "get" and route.is_page and not route.data
        if route.allowed & set(roles) and not route.name.startswith("api:")
    ]

    assert {client.get(route.url(scene), follow=True).status_code for route in pages} == {200}


def test_a_row_of_another_project_cannot_be_reached_through_ones_own(db, fake_llm):
    scene = make_scene(fake_llm)
    client = signed_in(build.member(build.make_project("other"), "outsider", *Role.values))
    scene.slug = "other"
    naming_a_row = [route for route in ROUTES if ROWS & set(route.arguments)]

    assert {route.request(client, scene).status_code for route in naming_a_row} == {404}


def test_an_expert_cannot_answer_a_peers_assignment(db, fake_llm):
    scene = make_scene(fake_llm)
    client = signed_in(build.member(scene.project, "peer", "expert"))

    statuses = [
        route.request(client, scene).status_code
        for route in ROUTES
        if {"assignment", "answered"} & set(route.arguments)
    ]

    assert statuses == [404] * 7


def test_every_form_needs_its_csrf_token(db, fake_llm):
    scene = make_scene(fake_llm)
    client = Client(enforce_csrf_checks=True)
    client.force_login(build.member(scene.project, "all", *Role.values).user)
    forms = [route for route in ROUTES if route.method == "post" and not route.name.startswith("api:")]

    assert {route.request(client, scene).status_code for route in forms} == {403}
