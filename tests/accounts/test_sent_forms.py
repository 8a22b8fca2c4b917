"""No form acts twice."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from knox.models import AuthToken

from accounts import sent_forms
from accounts.invitations import invite
from judging.models import Upload
from labeling.models import Invitation, Project, SentForm, User
from labeling.voting.queue import next_assignment
from tests.jurat.visitor import PASSWORD, Visitor, link_path
from tests.labeling.disputing import afresh
from tests.releases.releasing import Team, rows_of, verdicts_for
from tests.support import build
from tests.support.clients import words_of

PEOPLE, SETTINGS = "/projects/support/people/", "/projects/support/settings/"


@pytest.fixture
def owner(db):
    return build.member(build.make_project(cases=1), "owner", "owner", "expert")


@pytest.fixture
def client(owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner.user)
    return client


def token_in(page):
    return {"csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]}


def filled(client, path, action=None, **fields):
    """Each call of it sends the form of one drawing of the page."""
    return partial(client.post, action or path, fields | token_in(client.get(path)))


def double_click(client, send):
    """The browser drops the first answer, with its cookies."""
    cookies = deepcopy(client.cookies)
    send()
    client.cookies = cookies
    return client.get(send()["Location"])


@pytest.mark.parametrize(
    ("path", "fields", "model", "shown"),
    [
        ("/tokens/", {"name": "Nightly", "days": 30}, AuthToken, "secret"),
        (PEOPLE, {"name": "Ann", "roles": "expert"}, Invitation, "link"),
    ],
)
def test_a_reload_shows_the_same_secret_which_is_not_stored_readable(client, path, fields, model, shown):
    send = filled(client, path, **fields)
    first, again = send(), send()

    assert (again.text, model.objects.count()) == (first.text, 1)
    assert "no-store" in again["Cache-Control"]
    assert "default-src 'none'" in again["Content-Security-Policy"]
    row = SentForm.objects.values().get()
    secret = first.context[shown].rstrip("/").rpartition("/")[2]
    assert secret not in str(row) + str(bytes(row["answer"]))

    filled(client, path, **fields)()
    assert model.objects.count() == 2


def test_another_person_who_sends_the_same_form_is_not_shown_the_secret(client, owner):
    send = filled(client, "/tokens/", name="Nightly", days=30)
    secret = send().context["secret"]

    client.force_login(build.member(owner.project, "viewer").user)

    assert secret not in send().text


def test_a_double_click_on_join_ends_signed_in(owner):
    client = Client(enforce_csrf_checks=True)
    link = f"/join/{invite(owner=owner, roles=['viewer'])}/"

    page = double_click(client, filled(client, link, username="ann", password=PASSWORD, again=PASSWORD))

    assert (page.request["PATH_INFO"], page.status_code) == ("/projects/support/", 200)
    assert page.context["user"] == User.objects.get(username="ann")


def test_a_double_click_says_what_the_first_click_did(client, owner):
    viewer = build.member(owner.project, "viewer")

    page = double_click(client, filled(client, f"{PEOPLE}{viewer.pk}/remove/"))

    assert words_of(page).count("viewer is removed.") == 1


def test_a_file_is_taken_once_and_another_of_the_same_name_and_size_is_taken_too(client, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    path = "/projects/support/import/"
    form = token_in(client.get(path)) | {"kind": "cases"}
    contents = [b"answer\nOne", b"answer\nOne", b"answer\nTwo"]

    ends = [
        client.post(path, form | {"file": SimpleUploadedFile("a.csv", one)})["Location"] for one in contents
    ]

    assert ends[0] == ends[1] != ends[2]
    assert Upload.objects.count() == 2
    assert {file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == set(contents)


def test_a_form_refused_on_its_page_or_by_a_message_can_be_sent_again(client, owner):
    more_votes = filled(client, SETTINGS, name="Desk", votes_per_case=3)
    leave = filled(client, f"{PEOPLE}{owner.pk}/remove/")
    assert more_votes().status_code == 422
    assert "A project needs an owner." in words_of(leave(follow=True))
    for name in ("ann", "ben"):
        build.member(owner.project, name, "owner", "expert")

    more_votes()
    leave()

    assert (Project.objects.get().votes_per_case, afresh(owner).roles) == (3, [])


def test_an_old_form_is_not_said_to_be_saved_over_a_later_one(client):
    old = filled(client, SETTINGS, name="Old", votes_per_case=1)
    old()
    filled(client, SETTINGS, name="New", votes_per_case=1)()

    page = old()

    assert (page.status_code, Project.objects.get().name) == (409, "New")
    assert "You have already sent this form" in words_of(page)


def test_a_form_that_only_draws_a_page_draws_it_again_after_a_later_form(client):
    source = build.RUBRIC.replace("correct?", "right?")
    review = filled(
        client, "/projects/support/rubric/edit/", step="review", source=source, view="yaml", replaces=1
    )
    assert review().status_code == 200
    filled(client, SETTINGS, name="New", votes_per_case=1)()

    page = review()

    assert (page.status_code, "Is the answer right?" in page.text) == (200, True)


def test_a_reload_the_next_day_neither_acts_nor_shows_the_secret(client, move_clock):
    send = filled(client, "/tokens/", name="Nightly", days=30)
    send()
    move_clock(24 * 60)

    assert (send().status_code, AuthToken.objects.count()) == (409, 1)
    sent_forms.forget_old_forms()
    assert (SentForm.objects.get().answer, send().status_code) == (None, 409)
    move_clock(15 * 24 * 60)
    sent_forms.forget_old_forms()
    assert not SentForm.objects.exists()


def test_a_form_whose_first_send_never_ended_is_not_started_again(client, monkeypatch):
    monkeypatch.setattr(sent_forms, "PATIENCE_SECONDS", 0.3)
    send = filled(client, "/tokens/", name="Nightly", days=30)
    send()
    SentForm.objects.update(is_answered=False, answer=None)

    assert "has not finished with it" in words_of(send())
    assert AuthToken.objects.count() == 1


def test_a_vote_from_the_labeling_screen_stores_nothing_more(client, owner):
    page = "/projects/support/label/"
    send = filled(client, page, f"{page}{next_assignment(owner).pk}/", **{"answer-1": "pass"})

    send(headers={"HX-Request": "true"})

    assert (owner.votes.count(), SentForm.objects.count()) == (1, 0)


def test_sends_that_reach_two_processes_at_once_act_once_and_end_alike(install):
    servers = [install.serve(), install.serve()]
    first, second = map(Visitor, servers)
    second.opener = first.opener
    first.submit(link_path(servers[0].output, "setup"), username="ann", password=PASSWORD, again=PASSWORD)
    body = urlencode({"name": "Nightly", "days": 30} | token_in(second.get("/tokens/"))).encode()

    with ThreadPoolExecutor(6) as pool:
        pages = list(pool.map(lambda visitor: visitor._open("/tokens/", body), [first, second] * 3))

    assert len({page.text for page in pages}) == 1
    assert 'id="secret"' in pages[0].text
    assert "You have 1 API token" in first.get("/tokens/").text


def test_a_double_click_starts_one_evaluation(db):
    team, client, path = Team(), Client(enforce_csrf_checks=True), "/projects/support/releases/new/"
    client.force_login(team.olga.user)
    rows = rows_of(["fine", "muddle"])

    def send(token):
        tables = {"cases": rows, "verdicts": verdicts_for(rows)}
        files = {name: SimpleUploadedFile("a.jsonl", build.jsonl(one).source) for name, one in tables.items()}
        return client.post(path, {"judge": team.version.pk, "audit_size": 2} | files | token)

    page = double_click(client, partial(send, token_in(client.get(path))))

    assert [page.context["evaluation"]] == list(team.project.evaluations.all())
    assert send(token_in(client.get(path)))["Location"].endswith("/releases/2/")
