"""Every route in a made-up language with no Latin letters. What is not translated shows, and so does
whatever is translated and should not be.
"""

import re
from contextlib import contextmanager
from copy import deepcopy
from io import BytesIO
from zipfile import ZipFile, is_zipfile

import pytest
from django.apps import apps
from django.db import transaction
from django.test import Client

from accounts.languages import ZONE_COOKIE
from tests.languages.catalogues import IN_PSEUDO, PSEUDO, write_pseudo_catalogue
from tests.languages.test_marking import NAMES, Words
from tests.support.clients import signed_in
from tests.support.routes import ROUTES, make_scene

pytestmark = pytest.mark.slow

OPEN_ROUTES = [route for route in ROUTES if route.allowed - {"outsider"}]
# What the people of the scene wrote or named. Whole texts, so that a raw `pass` or `owner` still shows.
SCENE_TEXTS = re.compile(
    r"""\b(Answer|Question|Released|Ticket|Rater|Image)\ \d | support(-\w+)? | secret-model | team-chat
    | Is\ the\ answer\ \w+\? | Looks\ like\ pass\. | The\ wrong\ file\. | A\ slip\. | Why\? | topic:\ refunds
    | (Because|Plainer|Watched)\. | “Judge” | '\w+' | A=accept,\ B=reject | labels:\ \[pass,\ fail\]
    | \{name:.*\} | \b(criteria|correct|question):
    # A name to type, after its translation.
    | \([a-z_]+\)""",
    re.VERBOSE,
)
SCENE_NAMES = {"Ann", "CI", "New", "Renamed", "Yes", "another", "chat", "correct", "fake", "judge", "listed"}
SCENE_NAMES |= {"live", "local", "newcomer", "other", "rude", "spare", "topic", "traffic", "rows"}
# Columns, as the uploaded sheet and the manual name them.
SCENE_NAMES |= {"Judge", "answer", "input", "model", "question", "response"}
NUMBER_ATTRIBUTE = re.compile(
    r' (?:c?[xy][12]?|r|width|height|value|min|max|step|href)="[^"]*\d[,\xa0]\d[^"]*"'
)


@pytest.fixture
def scene(db, fake_llm, settings, tmp_path):
    write_pseudo_catalogue(tmp_path)
    settings.LOCALE_PATHS = [tmp_path]
    settings.LANGUAGES = [*settings.LANGUAGES, (PSEUDO, "Псевдо")]
    scene = make_scene(fake_llm)
    scene.clients = {role: signed_in(person) for role, person in scene.people.items()}
    scene.clients["anonymous"] = Client()
    return scene


@contextmanager
def answer_to(route, scene, language):
    """By the first who may ask. What it stored is undone afterwards."""
    order = ("anonymous", "owner", "reviewer", "adjudicator", "expert", "viewer")
    client = scene.clients[next(role for role in order if role in route.allowed)]
    cookies = client.cookies
    client.cookies = deepcopy(cookies)
    client.cookies[ZONE_COOKIE] = "Asia/Kathmandu" if language == PSEUDO else "UTC"
    client.defaults["HTTP_ACCEPT_LANGUAGE"] = language
    with transaction.atomic():
        yield route.request(client, scene), client
        transaction.set_rollback(True)
    client.cookies = cookies


def is_html(response):
    return response.get("Content-Type", "").startswith("text/html")


def contents(response):
    body = response.getvalue()
    if not is_zipfile(BytesIO(body)):
        return body.decode(errors="replace")
    with ZipFile(BytesIO(body)) as archive:
        return "".join(archive.read(name).decode(errors="replace") for name in archive.namelist())


def stored_rows():
    """But for the sessions, which carry a message to the reader's next page."""
    models = [model for model in apps.get_models() if model._meta.app_label != "sessions"]
    return [(model.__name__, row) for model in models for row in model._base_manager.values_list()]


def test_every_word_of_every_page_is_translated_and_no_number_in_its_markup(scene):
    untranslated, numbers, pages = {}, {}, 0
    for route in OPEN_ROUTES:
        if route.name.startswith("api") or route.name in ("health", "schema", "choose_language"):
            continue
        with answer_to(route, scene, PSEUDO) as (response, client):
            assert response.status_code == route.status, route
            if response.get("Location", "").startswith("/"):
                response = client.get(response["Location"], follow=True)
            if not is_html(response) or not (html := contents(response)):
                continue
        pages += 1
        for word, text in (
            Words(SCENE_TEXTS.sub("", html.replace("&#x27;", "'"))).but_for(NAMES | SCENE_NAMES).items()
        ):
            untranslated.setdefault(word, (route.name, text))
        numbers |= dict.fromkeys(NUMBER_ATTRIBUTE.findall(html), route.name)

    assert pages > 150
    assert (untranslated, numbers) == ({}, {})


def test_nothing_that_a_form_stores_or_sends_to_a_judge_is_translated(scene, fake_llm):
    translated = []
    for route in OPEN_ROUTES:
        if route.method != "get" and not route.name.startswith("api:"):
            with answer_to(route, scene, PSEUDO):
                translated += [(route.name, row) for row in stored_rows() if IN_PSEUDO.search(str(row))]

    assert translated == []
    assert not IN_PSEUDO.search(str([request.body for request in fake_llm.requests]))


def test_downloads_and_the_api_are_the_same_as_in_english(scene):
    now = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)")
    compared = []
    for route in OPEN_ROUTES:
        with answer_to(route, scene, PSEUDO) as (response, _client):
            if is_html(response) or route.name == "schema":
                continue
            other = contents(response)
        assert not IN_PSEUDO.search(other), route
        if route.method == "get":
            with answer_to(route, scene, "en") as (response, _client):
                assert now.sub("", other) == now.sub("", contents(response)), route
            compared.append(route.name)

    assert {"reports:manifest", "reports:download", "transfer:table", "api:export"} <= set(compared)
