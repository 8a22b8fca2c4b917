"""Changing a password, and getting a forgotten one by mail through a server on loopback."""

import re
import threading

import pytest
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.test import Client
from django.utils import translation

from accounts.invitations import invite
from accounts.passwords import LinkKind, password_link
from accounts.users import create_api_token, find_or_create_user
from jurat.settings.environment import settings_from
from tests.jurat.visitor import PASSWORD
from tests.support import build
from tests.support.mail_server import MailServer

pytestmark = pytest.mark.django_db

OTHER = "walnut-engine-meadow"
ADDRESS = "ann@example.com"
FORGOTTEN = "/sign-in/forgotten/"


def person(name="ann", email=""):
    user = find_or_create_user(name)
    user.email = email
    user.set_password(PASSWORD)
    user.save()
    return user


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def mails(settings):
    """Called, it gives what has been sent."""

    def sent():
        for thread in threading.enumerate():
            if thread.name == "mail":
                thread.join()
        return server.messages

    with MailServer() as server:
        variables = {"JURAT_URL": "http://jurat.example", "JURAT_MAIL_FROM": "jurat@example.com"}
        for name, value in settings_from(variables | {"JURAT_MAIL_URL": server.url}).items():
            setattr(settings, name, value)
        settings.ALLOWED_HOSTS = ["testserver"]
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        yield sent


def link_in(message):
    return re.search(r"http://jurat\.example(/\S+)", message.get_content())[1]


def change_password(client, current=PASSWORD, new=OTHER, again=OTHER, **more):
    fields = more | {"password-current": current, "password-new": new, "password-again": again}
    return client.post("/account/", {"change": "password", **fields})


def test_a_new_password_needs_the_old_one_and_signs_out_elsewhere():
    user = person()
    here, elsewhere = browser_of(user), browser_of(user)

    assert "That is not your password." in change_password(here, current="wrong").text
    assert "too short" in change_password(here, new="short", again="short").text
    assert "The two passwords differ." in change_password(here, again="another-one").text
    assert change_password(here).status_code == 302

    user.refresh_from_db()
    assert (user.check_password(OTHER), here.get("/").status_code, elsewhere.get("/").status_code) == (
        True,
        200,
        302,
    )


def test_the_page_is_no_place_to_guess_a_password():
    client = browser_of(person())
    for _ in range(10):
        change_password(client, current="wrong")

    assert "Too many attempts" in change_password(client).text


def test_an_address_counts_once_its_link_is_opened_by_the_same_account(mails):
    user = person()
    client = browser_of(user)
    client.post("/account/", {"change": "mail", "mail-address": ADDRESS, "mail-current": "wrong"})
    client.post("/account/", {"change": "mail", "mail-address": ADDRESS, "mail-current": PASSWORD})
    (message,) = mails()
    link = link_in(message)

    assert browser_of(person("bob")).post(link).status_code == 404
    assert ADDRESS in client.get(link).text
    user.refresh_from_db()
    assert (message["To"], user.email) == (ADDRESS, "")

    assert f"goes to {ADDRESS}" in client.post(link, follow=True).text
    assert client.post(link).status_code == 404


@pytest.mark.parametrize("who", ["Ann", " ANN@example.com "])
def test_a_forgotten_password_is_replaced_through_a_mailed_link(mails, who):
    user, client = person(email=ADDRESS), Client()

    client.post(FORGOTTEN, {"who": who})

    (message,) = mails()
    assert (message["From"], message["To"]) == ("jurat@example.com", ADDRESS)
    form = client.get(link_in(message)).url
    assert client.post(form, {"new_password1": OTHER, "new_password2": OTHER}).url == "/"
    user.refresh_from_db()
    assert user.check_password(OTHER)
    assert "This link no longer works" in Client().get(link_in(message)).text


def test_the_answer_is_the_same_whoever_is_named_and_mails_are_few(mails):
    person(email=ADDRESS), person("no-address")
    without_password = find_or_create_user("provided")
    without_password.email = "provided@example.com"
    without_password.save()
    names = ["nobody", "no-address", "provided", *["ann"] * 17]

    answers = {Client().post(FORGOTTEN, {"who": name}).url for name in names}

    assert (answers, [message["To"] for message in mails()]) == ({"/sign-in/"}, [ADDRESS] * 3)
    assert "Too many attempts" in Client().post(FORGOTTEN, {"who": "ann"}).text


def test_without_a_mail_server_the_page_points_to_the_operator(mailoutbox):
    user = person(email=ADDRESS)

    assert "jurat user reset-password" in Client().post(FORGOTTEN, {"who": "ann"}).text
    assert (mailoutbox, "mail-address" in browser_of(user).get("/account/").text) == ([], False)


def ways_in(user):
    """Called, it gives those of the person's other ways in that still work."""
    owner = build.member(build.make_project(), user.username, "owner")
    token, invitation = create_api_token(user), invite(owner=owner, roles=["owner"])
    user.identities.create(issuer="https://id.example", subject=user.username)
    elsewhere = browser_of(user)
    user.refresh_from_db()
    link = password_link(user)

    def working():
        replies = {
            "token": Client().get("/api/v1/projects/", headers={"Authorization": f"Token {token}"}),
            "invitation": Client().get(f"/join/{invitation}/"),
            "session": elsewhere.get("/"),
        }
        found = {name: reply.status_code == 200 for name, reply in replies.items()}
        found |= {"link": Client().get(link).status_code == 302, "sign-in": user.identities.exists()}
        return {name for name, works in found.items() if works}

    assert working() == {"token", "invitation", "session", "link", "sign-in"}
    return working


def choose_through(link):
    client = Client()
    assert client.post(client.get(link).url, {"new_password1": OTHER, "new_password2": OTHER}).url == "/"
    assert client.get("/").status_code == 200


@pytest.mark.parametrize(("by_mail", "address"), [(True, ADDRESS), (False, "")])
def test_a_reset_ends_every_other_way_in_and_nobody_elses(mails, by_mail, address):
    user, other = person(email=ADDRESS), person("bob")
    create_api_token(other)
    working = ways_in(user)
    Client().post(FORGOTTEN, {"who": "ann"})

    choose_through(link_in(mails()[0]) if by_mail else password_link(user))

    user.refresh_from_db()
    assert (working(), user.email, other.auth_token_set.count()) == (set(), address, 1)


def test_a_first_password_keeps_the_token_that_came_with_the_account():
    user = find_or_create_user("ann")
    working = ways_in(user)

    choose_through(password_link(user, LinkKind.WELCOME))

    assert working() == {"token", "invitation", "sign-in"}


@pytest.mark.parametrize(
    ("ticks", "left"),
    [({"password-end_other_access": "on"}, set()), ({}, {"token", "invitation", "sign-in"})],
)
def test_a_change_offers_to_end_the_other_ways_in_ticked(ticks, left):
    client = browser_of(user := person())
    working = ways_in(user)
    assert re.search(r'name="password-end_other_access"[^>]* checked', client.get("/account/").text)

    change_password(client, **ticks)

    assert (working(), client.get("/").status_code) == (left, 200)


@pytest.mark.parametrize(("chosen", "expected"), [("", "ru"), ("zh-hans", "zh-hans"), ("en", "en")])
def test_a_mail_is_in_the_language_that_its_reader_chose_or_else_in_the_browsers(mails, chosen, expected):
    user = person(email=ADDRESS)
    user.language = chosen
    user.save()
    russian = {"Accept-Language": "ru"}

    Client().post(FORGOTTEN, {"who": "ann"}, headers=russian)
    mails()
    asked = {"change": "mail", "mail-address": "new@example.com", "mail-current": PASSWORD}
    browser_of(user).post("/account/", asked, headers=russian)

    with translation.override(expected):
        subjects = map(translation.gettext, ["Choose a new Jurat password", "Confirm your address for Jurat"])
        # A long subject begins on the header's second line, whose indent Python 3.11 reads as part of it.
        assert [mail["Subject"].lstrip() for mail in mails()] == list(subjects)
    assert [mail["Content-Language"] for mail in mails()] == [expected, expected]
    assert [link_in(mail).split("/")[1] for mail in mails()] == ["password", "account"]


@pytest.mark.parametrize("language", ["ru", "zh-hans"])
def test_every_fault_of_a_weak_password_is_told_in_the_readers_language(language):
    with translation.override(language), pytest.raises(ValidationError) as refusal:
        validate_password("123456")

    assert len(refusal.value.messages) == 3
    assert not re.search("[a-z]", " ".join(refusal.value.messages))
