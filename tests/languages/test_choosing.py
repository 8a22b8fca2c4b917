import re
from datetime import UTC, datetime

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone, translation

from common.language.formats import day, moment, numeral
from common.text import listed
from labeling.models import Event, User
from tests.support import build
from tests.support.clients import signed_in

EVENING = datetime(2030, 3, 1, 21, 5, tzinfo=UTC)


def language_of(response):
    return re.search(r'<html lang="([^"]+)"', response.text)[1]


@pytest.fixture
def owner(db):
    return build.member(build.make_project("support"), "owner", "owner")


@pytest.mark.parametrize(
    ("asked", "given"),
    [("ru-RU,ru;q=0.9,en;q=0.8", "ru"), ("zh-CN,zh;q=0.9", "zh-hans"), ("de,en;q=0.5", "en"), ("de", "en")],
)
def test_the_browser_s_language_is_the_default(owner, asked, given):
    for client, path in ((Client(), "/sign-in/"), (signed_in(owner), "/"), (signed_in(owner), "/nowhere/")):
        assert language_of(client.get(path, headers={"Accept-Language": asked})) == given
    assert translation.get_language() == "en"


def test_a_choice_goes_with_the_account_and_stays_in_the_browser(owner):
    client = signed_in(owner)

    chosen = client.post("/language/", {"language": "ru", "next": "/projects/support/cases/?q=a"})

    assert chosen["Location"] == "/projects/support/cases/?q=a"
    assert language_of(signed_in(owner).get("/", headers={"Accept-Language": "zh-CN"})) == "ru"
    client.post("/sign-out/")
    assert language_of(client.get("/sign-in/")) == "ru"


def test_a_language_that_jurat_lacks_and_another_site_are_ignored(owner):
    client = signed_in(owner)

    chosen = client.post("/language/", {"language": "de", "next": "https://other.invalid/"})

    assert (chosen["Location"], User.objects.get().language) == ("/", "")
    assert language_of(client.get("/")) == "en"


def test_the_api_ignores_the_choice(owner):
    User.objects.update(language="ru")
    headers = {"Accept-Language": "ru"}

    assert signed_in(owner).get("/api/v1/projects/nothing/", headers=headers).text.isascii()


@pytest.mark.parametrize(
    ("zone", "named"),
    [
        ("Asia/Shanghai", "CST"),
        ("Europe/Moscow", "MSK"),
        *((odd, "UTC") for odd in ("", "Asia", "../x", "undefined")),
    ],
)
def test_times_are_in_the_browser_s_zone(owner, zone, named):
    client = signed_in(owner)
    client.cookies["jurat_zone"] = zone

    page = client.get("/projects/support/log/").text

    with timezone.override(zone if named != "UTC" else UTC):
        assert f"{timezone.localtime(Event.objects.latest('pk').created_at):%H:%M} {named}" in page


@pytest.mark.parametrize(
    ("language", "written"),
    [
        ("en", ["1,234,567", "13.3%", "0.695", "a, b", "2 Mar 2030", "2 Mar 2030, 00:05 MSK"]),
        ("ru", ["1\xa0234\xa0567", "13,3\xa0%", "0,695", "a, b", "2 марта 2030", "2 марта 2030, 00:05 MSK"]),
        ("zh-hans", ["1,234,567", "13.3%", "0.695", "a、b", "2030年3月2日", "2030年3月2日 00:05 MSK"]),
    ],
)
def test_numbers_lists_and_dates_follow_the_language(language, written):
    with translation.override(language), timezone.override("Europe/Moscow"):
        numbers = [numeral(1234567), numeral(0.1326, ".1%"), numeral(0.695, ".3f")]

        assert [*numbers, listed("ab"), day(EVENING), moment(EVENING)] == written


@pytest.mark.parametrize("removed", ["de", "xx"])
def test_a_choice_that_the_server_no_longer_has_counts_as_none(owner, removed):
    User.objects.update(language=removed)

    page = signed_in(owner).get("/projects/support/", headers={"Accept-Language": "ru"})

    assert language_of(page) == "ru"


def test_no_choice_is_offered_on_a_page_that_cannot_be_loaded_again(owner):
    client = signed_in(owner)

    shown_once = client.post(reverse("tokens"), {"name": "CI", "days": 30}).text

    assert 'id="secret"' in shown_once
    assert "/language/" not in shown_once
    assert "/language/" in client.get(reverse("tokens")).text
