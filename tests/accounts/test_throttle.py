"""Guessing passwords gets slow. The counts are rows, which every process sees."""

import pytest
from django.test import Client
from django.utils import timezone

from accounts import throttle
from accounts.users import find_or_create_user
from labeling.models import Attempt
from tests.judging.driving import together
from tests.jurat.visitor import PASSWORD

HERE, THERE = "192.0.2.1", "192.0.2.2"


@pytest.fixture
def ann(db):
    user = find_or_create_user("ann")
    user.set_password(PASSWORD)
    user.save()


def sign_in(name="ann", password="wrong", address=HERE, **headers):
    """The addresses are only words in a request that never leaves this process."""
    return Client(REMOTE_ADDR=address, headers=headers).post(
        "/sign-in/", {"username": name, "password": password}
    )


def statuses(times, **how):
    return [sign_in(**how).status_code for _ in range(times)]


def test_ten_wrong_passwords_shut_that_name_at_that_address_for_a_while(ann):
    assert statuses(5) + statuses(5, name=" ANN") == [200] * 10

    refused = sign_in(password=PASSWORD)

    assert (refused.status_code, "Try again in 15 minutes" in refused.text) == (429, True)
    assert sign_in(password=PASSWORD, address=THERE).status_code == 302
    assert sign_in("bob").status_code == 200
    Attempt.objects.update(expires_at=timezone.now())
    assert sign_in(password=PASSWORD).status_code == 302
    assert not Attempt.objects.exists()


def test_a_name_that_nobody_has_is_treated_the_same_and_is_not_stored(db):
    assert statuses(11, name=PASSWORD) == [200] * 10 + [429]
    assert PASSWORD not in str(list(Attempt.objects.values()))


def test_right_passwords_do_not_count_and_do_not_clear_the_wrong_ones(ann):
    assert statuses(9) + statuses(12, password=PASSWORD) + statuses(2) == [200] * 9 + [302] * 12 + [200, 429]


def test_many_names_from_one_address_and_one_name_from_many(ann, monkeypatch):
    monkeypatch.setattr(throttle, "GUESSES_AT_A_NAME", 3)
    monkeypatch.setattr(throttle, "GUESSES_FROM_AN_ADDRESS", 3)

    assert [sign_in(f"name{n}").status_code for n in range(4)] == [200, 200, 200, 429]
    assert [sign_in(address=f"192.0.2.{n}").status_code for n in range(10, 14)] == [200, 200, 200, 429]


def test_guesses_sent_at_once_cannot_pass_the_limit(committed_db):
    statuses(7)

    at_once = together(lambda _n: sign_in().status_code, range(8))

    assert at_once.count(200) <= 3
    assert (at_once + statuses(4)).count(200) == 3


@pytest.mark.parametrize(
    ("proxies", "forwarded", "expected"),
    [
        (0, THERE, HERE),
        (1, f"192.0.2.9, {THERE}", THERE),
        (2, f"192.0.2.9, {THERE}, 192.0.2.8", THERE),
        (1, "", HERE),
        (1, "nonsense", HERE),
        (1, "2001:db8:1:2:3::4", "2001:db8:1:2::/64"),
        (1, f"::ffff:{THERE}", THERE),
    ],
)
def test_only_what_the_operators_proxies_added_is_believed(rf, settings, proxies, forwarded, expected):
    settings.JURAT_PROXIES = proxies

    request = rf.get("/", REMOTE_ADDR=HERE, headers={"X-Forwarded-For": forwarded})

    assert throttle.client_address(request) == expected
