"""A real server and browser, and an OpenID Connect provider on loopback."""

import json
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.steps import expect_heading, press
from tests.jurat.visitor import PASSWORD
from tests.support.fake_provider import CLIENT_SECRET, FakeProvider
from tests.support.install import Install
from tests.support.needs import ROOT

CONTINUE = "Continue with Example ID"
TURNED_AWAY = "Signing in with Example ID did not work"
SET_UP = f"""
import json
from jurat.server.boot import boot
boot()
from accounts.invitations import invite
from tests.support import build
project = build.make_project(name="Support")
owner = build.member(project, "owner")
for user in (owner.user, build.member(project, "viewer").user):
    user.email = f"{{user.username}}@example.com"
    user.set_password({PASSWORD!r})
    user.save()
print(json.dumps([invite(owner=owner, roles=["expert"]) for _ in range(5)]))
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with FakeProvider() as provider, Install(tmp_path_factory.mktemp("sso")) as install:
        install.env |= provider.variables
        made = subprocess.check_output([sys.executable, "-c", SET_UP], env=install.env, cwd=ROOT)
        server = install.serve()
        server.provider, server.invitations = provider, json.loads(made)
        yield server


@pytest.fixture
def server(running):
    running.provider.claims, running.provider.is_down = {}, False
    running.provider.registered, running.provider.listed = "client_secret_post", None
    yield running
    assert not any(secret in running.output for secret in (CLIENT_SECRET, *running.invitations, "code="))


@pytest.fixture
def arrive(server, new_page):
    def through_the_provider(path, **person):
        server.provider.person = person
        page = new_page(server.url + path, failing="403|502")
        press(page, CONTINUE)
        return page

    return through_the_provider


def expect_refusal(page, cause):
    expect_heading(page, TURNED_AWAY)
    expect(page.get_by_text(cause)).to_be_visible()
    expect(page.get_by_role("button", name="Sign out")).to_have_count(0)


def expect_signed_in(page, name):
    expect(page.locator(".account").get_by_text(name, exact=True)).to_be_visible()


def test_an_invitation_makes_an_account_once_and_the_provider_then_signs_it_in(server, arrive, new_page):
    link = f"/join/{server.invitations[0]}/"
    late = new_page(server.url + link, failing="403")

    page = arrive(link, sub="1", preferred_username="new comer")

    expect_signed_in(page, "new-comer")
    assert page.url == f"{server.url}/projects/support/"
    server.provider.person = {"sub": "2"}
    press(late, CONTINUE)
    expect_refusal(late, "This link has been used")
    again = arrive("/account/", sub="1", preferred_username="renamed")
    expect_heading(again, "You sign in as new-comer")
    expect(again.get_by_text("Example ID vouches for you")).to_be_visible()


def test_a_name_or_an_address_gives_nobody_an_account_that_exists(server, arrive):
    like_the_owner = {"preferred_username": "Owner", "email": "owner@example.com"}

    for verified in (False, True):
        page = arrive("/", sub="3", email_verified=verified, **like_the_owner)
        expect_refusal(page, "No account here is connected")

    page = arrive(f"/join/{server.invitations[1]}/", sub="3", email_verified=True, **like_the_owner)
    expect_signed_in(page, "Owner-2")
    assert page.goto(f"{server.url}/projects/support/people/").status == 403


def test_someone_with_a_password_connects_and_disconnects(server, arrive, new_page):
    def change(page, button):
        page.locator("[name=sso-current]").fill(PASSWORD)
        page.get_by_role("button", name=button, exact=True).click()

    def signed_in_as(name):
        page = new_page(f"{server.url}/account/", failing="403")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in", exact=True).click()
        expect_heading(page, f"You sign in as {name}")
        return page

    server.provider.person = {"sub": "4"}
    owner, viewer = signed_in_as("owner"), signed_in_as("viewer")
    change(owner, "Connect")
    expect(owner.get_by_text("The two accounts are connected.")).to_be_visible()
    change(viewer, "Connect")
    expect(viewer.get_by_text("already connected to another one")).to_be_visible()

    expect_signed_in(arrive("/", sub="4"), "owner")
    change(owner, "Disconnect")
    expect(owner.get_by_text("no longer connected")).to_be_visible()
    expect_refusal(arrive("/", sub="4"), "No account here is connected")


def test_a_token_that_is_not_for_this_sign_in_is_not_believed(server, arrive):
    link = f"/join/{server.invitations[2]}/"
    unusable = "no answer that can be used"

    for claims in ({"aud": "another-client"}, {"iss": "another-issuer"}, {"exp": 1}):
        server.provider.claims = claims
        expect_refusal(arrive(link, sub="5"), unusable)
    server.provider.claims = {"sub": "6"}
    expect_refusal(arrive(link, sub="5"), "did not say clearly who you are")
    expect_refusal(arrive(link), "cancelled")
    server.provider.is_down = True
    page = arrive(link, sub="5")
    expect_refusal(page, unusable)

    page.goto(f"{server.url}/sign-in/sso/done/?code=made-up&state=made-up")
    expect_refusal(page, "began in another browser")
    assert page.goto(server.url + link).status == 200


def test_the_page_to_go_on_to_is_always_on_this_site(server, arrive):
    arrive(f"/join/{server.invitations[3]}/", sub="7").wait_for_url("**/projects/support/")
    server.provider.person = {"sub": "7"}
    page = arrive("/sign-in/", sub="7")
    expect_heading(page, "Your projects")
    press(page, "Sign out")

    page.get_by_role("button", name=CONTINUE).wait_for()
    elsewhere = server.provider.url.removeprefix("http:")
    page.locator("[name=next]").first.evaluate("(field, value) => field.value = value", elsewhere)
    press(page, CONTINUE)

    expect_heading(page, "Your projects")
    expect(page).to_have_url(re.compile(f"^{server.url}/$"))


def test_a_client_signs_in_however_it_was_registered_and_whatever_the_provider_lists(server, arrive):
    basic, post, provider = "client_secret_basic", "client_secret_post", server.provider
    expect_signed_in(arrive(f"/join/{server.invitations[4]}/", sub="8", name="eighth"), "eighth")

    for provider.listed in (None, [basic, post], [basic], [post]):
        for provider.registered in (basic, post, "basic, and not URL-decoded"):
            expect_signed_in(arrive("/", sub="8"), "eighth")

    provider.refusals = 0
    expect_signed_in(arrive("/", sub="8"), "eighth")
    assert provider.refusals == 0
