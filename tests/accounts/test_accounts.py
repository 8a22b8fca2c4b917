"""There is no default password, and each link to choose one works once."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from accounts import tasks, users
from accounts.passwords import password_link
from common.errors import Refused
from labeling.models import Role, User
from tests.jurat.visitor import NEW_PASSWORD, PASSWORD
from tests.support import build

pytestmark = pytest.mark.django_db


def setup_link():
    return f"/setup/{users.make_setup_token()}/"


def create_account(link, name="operator", password=PASSWORD, again=PASSWORD):
    return Client().post(link, {"username": name, "password": password, "again": again})


def signs_in(name, password):
    return Client().post("/sign-in/", {"username": name, "password": password}).status_code == 302


def test_nobody_has_a_password_until_they_choose_one():
    assert not User.objects.exists()

    user = build.member(build.make_project(), "owner").user

    assert not user.has_usable_password()
    assert not any(signs_in("owner", password) for password in ("", "owner", user.password))


def test_first_account_uses_up_every_setup_link_and_owns_the_projects_without_an_owner():
    ownerless, owned = build.make_project("ownerless"), build.make_project("owned")
    build.member(owned, "owner")
    link = setup_link()

    assert create_account(link).status_code == 302

    assert [create_account(used, "second").status_code for used in (link, setup_link())] == [404, 404]
    operator = User.objects.get(is_operator=True)
    assert [(one.project, one.roles) for one in operator.participations.all()] == [(ownerless, [Role.OWNER])]
    assert users.find_user("second") is None


def test_setup_link_cannot_claim_the_account_of_someone_who_has_only_single_sign_on():
    user = users.find_or_create_user("operator")
    user.identities.create(issuer="https://login.example.com", subject="1")

    assert create_account(setup_link()).status_code == 404
    assert not signs_in("operator", PASSWORD)


def test_ended_sessions_are_cleared_and_not_at_every_sweep(monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(tasks, "_clear_at", 0)
    for key, days in (("ended", -1), ("live", 1)):
        Session.objects.create(session_key=key, expire_date=timezone.now() + timedelta(days))

    tasks.clear_ended_sessions()

    assert Session.objects.get().pk == "live"
    with django_assert_num_queries(0):
        tasks.clear_ended_sessions()


def test_setup_link_of_another_install_or_of_long_ago_is_dead(settings, monkeypatch):
    foreign = setup_link()
    settings.SECRET_KEY = "the key of another install"
    assert create_account(foreign).status_code == 404

    monkeypatch.setattr(users, "SETUP_LINK_LIFETIME", timedelta(seconds=-1))
    assert create_account(setup_link()).status_code == 404
    assert not User.objects.exists()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"password": "short", "again": "short"}, "too short"),
        ({"password": "password1", "again": "password1"}, "too common"),
        ({"again": "another-password"}, "The two passwords differ."),
        ({"name": "two words"}, "with no spaces"),
    ],
)
def test_mistake_in_the_first_account_is_named_and_the_link_still_works(fields, message):
    link = setup_link()

    assert message in create_account(link, **fields).text

    assert not User.objects.exists()
    assert create_account(link).status_code == 302


def test_password_link_works_once_even_for_someone_who_had_it_open():
    link = password_link(build.member(build.make_project(), "expert").user)
    first, second = Client(), Client()
    forms = [visitor.get(link).url for visitor in (first, second)]

    assert first.post(forms[0], NEW_PASSWORD).url == "/"

    late = second.post(forms[1], dict.fromkeys(NEW_PASSWORD, "a-latecomers-password"))
    assert "This link no longer works" in late.text
    assert "This link no longer works" in Client().get(link).text
    assert signs_in("expert", PASSWORD)


def test_name_signs_in_whatever_its_letter_case():
    create_account(setup_link(), "Эксперт")

    assert signs_in(" эКСПЕРТ ", PASSWORD)
    assert users.find_or_create_user("ЭКСПЕРТ") == User.objects.get()


@pytest.mark.parametrize("name", ["", " ", "two words", "a\x00b", "a\udcffb", "n" * 151])
def test_unusable_name_is_refused(name):
    with pytest.raises(Refused, match="A user name is up to 150"):
        users.find_or_create_user(name)
