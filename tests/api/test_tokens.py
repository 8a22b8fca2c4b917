import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from knox.models import AuthToken

from accounts.users import create_api_token
from tests.support import build
from tests.support.clients import words_of


@pytest.fixture
def user(db, client):
    user = build.member(build.make_project(), "viewer").user
    client.force_login(user)
    return user


def make(client, **form):
    return re.search(r'id="secret"[^>]*value="(\w+)"', client.post("/tokens/", form).text)[1]


def works(secret):
    return Client().get("/api/v1/projects/", headers={"Authorization": f"Token {secret}"}).status_code == 200


def test_a_token_is_shown_once_stored_hashed_and_works_until_it_is_revoked(client, user):
    kept, secret = create_api_token(user), make(client, name="<b>Nightly</b>", days=0)

    page = client.get("/tokens/")
    assert works(secret)
    assert secret not in page.text + str(list(AuthToken.objects.values()))
    assert "&lt;b&gt;Nightly" in page.text
    assert "You have 2 API tokens" in words_of(page)
    assert "Made on the command line" in page.text

    revoked = client.post(re.search(r'action="(/tokens/\w+/revoke/)"', page.text)[1], follow=True)
    assert "You have 1 API token" in words_of(revoked)
    assert (works(secret), works(kept)) == (False, True)


def test_a_token_expires_when_it_was_made_to(client, user):
    secret = make(client, name="CI", days=30)
    assert round((AuthToken.objects.get().expiry - timezone.now()) / timedelta(days=1)) == 30

    AuthToken.objects.update(expiry=timezone.now() - timedelta(seconds=1))

    assert "You have no API token" in client.get("/tokens/").text
    assert not works(secret)


def test_nobody_sees_or_revokes_another_persons_token(client, user):
    secret = create_api_token(build.member(build.make_project("other"), "owner").user, name="Theirs")

    page = client.post(f"/tokens/{AuthToken.objects.get().token_key}/revoke/", follow=True)

    assert "Theirs" not in page.text
    assert "You have no such token" in page.text
    assert works(secret)


@pytest.mark.parametrize(
    "form", [{"name": " ", "days": 30}, {"name": "a\x00", "days": 30}, {"name": "a", "days": 7}]
)
def test_a_bad_form_makes_none(client, user, form):
    assert client.post("/tokens/", form).status_code == 422
    assert not AuthToken.objects.exists()
