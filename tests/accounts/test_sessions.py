from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from tests.support import build


def test_a_session_signs_in_until_it_ends(db):
    client = Client()
    client.force_login(build.member(build.make_project(), "owner").user)
    assert client.get("/projects/support/").status_code == 200

    Session.objects.update(expire_date=timezone.now())

    assert client.get("/projects/support/").url.startswith("/sign-in/")
